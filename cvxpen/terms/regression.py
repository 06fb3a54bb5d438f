"""A smooth loss of a linear predictor, plus a separable penalty."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from cvxpen.terms.columns import Columns, correlate
from cvxpen.terms.compiled import bare_kernel, inlined, inner
from cvxpen.terms.design import Design
from cvxpen.terms.envelope import envelope, is_mostly_sparse
from cvxpen.terms.losses import LOCAL_ROWS, Loss
from cvxpen.terms.screening import Products
from cvxpen.terms.separable import UNRESISTED, Separable
from cvxpen.terms.sparse_products import LANES
from cvxpen.terms.vectors import Array, Indices

_FAINT = 0.85  # a group pulled less than this is neither a violator nor about to become one


class Scan(NamedTuple):
    """How hard some residuals pull on the groups. One at zero stays if its gauge is at most 1."""

    outside: Array  # at each residual, a bound on the gauges outside the working set, if over 1
    groups: Indices  # the groups that are pulled hardest, in no order
    gauges: Array  # the largest gauge of each of those; inside, only an estimate


class Features(Protocol):
    """Penalised groups of columns. There may be too many to list, so they are only searched."""

    @property
    def count(self) -> int:
        """The number of groups."""

    @property
    def size(self) -> int:
        """The number of coordinates. Those of a group are consecutive, and groups are in order."""

    @property
    def density(self) -> float:
        """What a column costs to fetch and to read, next to a dense one."""

    def required(self, lam: float) -> Indices:
        """The groups that nothing holds at zero, in order."""

    def restrict(self, groups: Indices) -> tuple[Indices, Columns, Separable]:
        """The coordinates, the columns and the penalty of some groups, given in order."""

    def scan(self, residuals: Array, lams: Array, inside: Indices, wanted: int) -> Scan:
        """Search every group at each residual and its lam. Name the hardest pulled, to `wanted`."""


class Restricted(NamedTuple):
    """A regression on a working set, as kernels take it."""

    loss: Loss
    offset: Array
    columns: Columns
    penalty: Separable


@dataclass(frozen=True)
class Regression:
    """Minimise loss(offset + A x) + penalty(x), where `features` holds A and the penalty."""

    loss: Loss
    offset: Array
    features: Features

    def restrict(self, groups: Indices) -> tuple[Indices, Restricted]:
        """The coordinates of some groups, and the problem with all others held at zero."""
        coordinates, columns, penalty = self.features.restrict(groups)
        return coordinates, Restricted(self.loss, self.offset, columns, penalty)

    def loss_at(self, eta: Array) -> float:
        """The loss of a linear predictor."""
        return expand(self.loss, eta)[0]


def expand(loss: Loss, eta: Array) -> tuple[float, Array]:
    """A loss's value, and the array that `Loss.expand` fills."""
    local = np.empty((LOCAL_ROWS, len(eta)))
    return _expand(loss, eta, local), local


@bare_kernel
def _expand(loss: Loss, eta: Array, local: Array) -> float:
    return loss.expand(eta, local)


@dataclass(frozen=True)
class ListedFeatures:
    """Features that are few enough to have a weight stored for each."""

    design: Design
    penalty: Separable

    @property
    def count(self) -> int:
        return len(self.penalty.weight)

    @property
    def size(self) -> int:
        return len(self.penalty.l1)

    @property
    def density(self) -> float:
        return self.design.density

    def required(self, lam: float) -> Indices:
        penalty = self.penalty
        loose = ~penalty.kinked(lam) & (penalty.lower < 0) & (penalty.upper > 0)
        return penalty.groups_of(np.flatnonzero(loose | (penalty.lower > 0) | (penalty.upper < 0)))

    def restrict(self, groups: Indices) -> tuple[Indices, Columns, Separable]:
        whole = len(groups) == self.count
        coordinates, penalty = (
            (np.arange(self.size), self.penalty) if whole else self.penalty.part(groups)
        )
        return coordinates, self.design.columns(coordinates), penalty

    def scan(self, residuals: Array, lams: Array, inside: Indices, wanted: int) -> Scan:
        is_inside = np.zeros(self.count, bool)
        is_inside[inside] = True
        if len(lams) > LANES and is_mostly_sparse(self.design):
            outside, gauges = self._gauge_doubtful(residuals, lams, is_inside)
        else:
            products = self.design.screen(residuals)
            outside, gauges = _gauge_products(self.penalty, products, lams, is_inside)
        # With several lams, faint gauges are only bounds.
        groups = (gauges > (_FAINT if len(lams) > 1 else min(outside[0], 1.0) / 2)).nonzero()[0]
        if len(groups) > wanted:
            groups = groups[gauges[groups].argpartition(-wanted)[-wanted:]]
        return Scan(outside, groups, gauges[groups])

    def _gauge_doubtful(
        self, residuals: Array, lams: Array, inside: NDArray[np.bool_]
    ) -> tuple[Array, Array]:
        """Only the groups that the run's envelope leaves in doubt meet every residual."""
        bounds = envelope(self.design, residuals, lams)
        gauges = _gauge_products(self.penalty, bounds, lams[[0, -1]], inside)[1]
        if not len(doubtful := np.flatnonzero(~((gauges < _FAINT) | inside))):
            return np.zeros(len(lams)), gauges
        coordinates, penalty = self.penalty.part(doubtful)
        scores = self.design.correlate_some(residuals, coordinates)
        outside, gauges[doubtful] = gauge_groups(penalty, scores, lams, inside[doubtful])
        return outside, gauges


def gauge_groups(
    penalty: Separable, scores: Array, lams: Array, inside: NDArray[np.bool_]
) -> tuple[Array, Array]:
    """At zero: the largest gauge outside for each row of scores, and the largest of each group."""
    size = scores.shape[1]
    products = Products(scores, np.arange(size), np.ones(size), np.zeros(size), np.zeros(len(lams)))
    return _gauge_products(penalty, products, lams, inside)


def _gauge_products(
    penalty: Separable, products: Products, lams: Array, inside: NDArray[np.bool_]
) -> tuple[Array, Array]:
    outside, gauges = np.zeros(len(lams)), np.empty(len(inside))
    room = np.empty(len(penalty.l1)), np.zeros(products.values.shape[1] * (len(lams) > 1))
    _gauge(penalty, products, lams, inside, outside, gauges, *room)
    return outside, gauges


@bare_kernel
def _gauge(
    penalty: Separable,
    products: Products,
    lams: Array,
    inside: Array,
    outside: Array,
    gauges: Array,
    pull: Array,
    peaks: Array,
) -> None:
    if len(lams) == 1:
        for j in range(len(pull)):
            pull[j] = _hardest_pull(penalty, products, 0, j, lams[0], products.lengths[0])
    else:
        _bound_pulls(penalty, products, lams, pull, peaks)
    for g in range(len(gauges)):
        gauges[g] = penalty.gauge(g, pull, lams[0])
    for g in range(len(gauges)):
        if len(lams) == 1:
            if not (inside[g] or gauges[g] <= outside[0]):
                outside[0] = gauges[g]
        elif not gauges[g] < _FAINT:
            gauges[g] = 0.0
            for k in range(len(lams) - 2 if inside[g] else 0, len(lams)):
                margin = 0.0 if inside[g] else products.lengths[k]  # inside, an estimate will do
                for j in range(penalty.starts[g], penalty.starts[g + 1]):
                    pull[j] = _hardest_pull(penalty, products, k, j, lams[k], margin)
                gauge = penalty.gauge(g, pull, lams[k])
                gauges[g] = gauges[g] if gauge <= gauges[g] else gauge
                if not (inside[g] or gauge <= outside[k]):
                    outside[k] = gauge


@inlined
def _hardest_pull(
    penalty: Separable, products: Products, k: int, j: int, lam: float, margin: float
) -> float:
    """The most that residual k can pull on a coordinate at zero, given its product's error."""
    position, scale = np.uintp(products.position[j]), products.scale[j]
    score = scale * products.values[k, position]
    error = abs(scale) * products.errors[position] * margin
    above = penalty.pull(0, j, 0.0, 0.0, score + error, lam)
    return max(above, -penalty.pull(0, j, 0.0, 0.0, score - error, lam))


@inner
def _bound_pulls(
    penalty: Separable, products: Products, lams: Array, pull: Array, peaks: Array
) -> None:
    """Pulls whose gauges at the first lam bound those at all: thresholds fall no faster than it."""
    longest = 0.0
    for k in range(len(lams)):
        row = products.values[k]
        stretch = min(lams[0] / lams[k], UNRESISTED) if lams[k] < lams[0] else 1.0
        longest = max(longest, products.lengths[k] * stretch)
        for i in range(len(row)):
            peaks[i] = max(peaks[i], abs(row[i]) * stretch)
    for j in range(len(pull)):
        position = np.uintp(products.position[j])
        pull[j] = abs(products.scale[j]) * (peaks[position] + products.errors[position] * longest)
        if penalty.tilt[j, 0] or penalty.tilt[j, 1]:
            pull[j] = UNRESISTED


def scores_of(problem: Restricted, residual: Array) -> Array:
    """a_j'residual for each column of a working set."""
    columns, scores = problem.columns, np.ones(len(problem.columns.slot))
    _correlate(columns, residual, scores)
    return scores


@bare_kernel
def _correlate(columns: Columns, residual: Array, scores: Array) -> None:
    correlate(columns, residual, scores)
