"""A smooth loss of a linear predictor, plus a separable penalty."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from cvxpen.terms.columns import Columns
from cvxpen.terms.compiled import inner, kernel
from cvxpen.terms.design import Design
from cvxpen.terms.losses import Loss
from cvxpen.terms.separable import Separable
from cvxpen.terms.vectors import Array, Indices, copy


class Scan(NamedTuple):
    """How hard some residuals pull on the groups, as gauges: a group at zero stays if its is <= 1."""

    outside: Array  # for each residual, a bound on the largest gauge outside the working set
    groups: Indices  # the groups that are pulled hardest, in no order
    gauges: Array  # the largest gauge of each of those


class Features(Protocol):
    """Penalised groups of columns. There may be too many to list, so they are only searched."""

    @property
    def count(self) -> int:
        """The number of groups."""

    @property
    def size(self) -> int:
        """The number of coordinates. Those of a group are consecutive, and groups are in order."""

    def required(self, lam: float) -> Indices:
        """The groups that nothing holds at zero, in order."""

    def restrict(self, groups: Indices) -> tuple[Indices, Columns, Separable]:
        """The coordinates, the columns and the penalty of some groups, given in order."""

    def scan(self, residuals: Array, lams: Array, inside: Indices, wanted: int) -> Scan:
        """Search every group at each residual and its lam, and name the `wanted` hardest pulled."""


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

    def required(self, lam: float) -> Indices:
        penalty = self.penalty
        loose = ~penalty.kinked(lam) & (penalty.lower < 0) & (penalty.upper > 0)
        return self.groups_of(np.flatnonzero(loose | (penalty.lower > 0) | (penalty.upper < 0)))

    def groups_of(self, coordinates: Indices) -> Indices:
        """The groups that hold these coordinates, in order."""
        return np.unique(self.penalty.starts.searchsorted(coordinates, side="right") - 1)

    def restrict(self, groups: Indices) -> tuple[Indices, Columns, Separable]:
        coordinates, penalty = self.penalty.part(groups)
        return coordinates, self.design.columns(coordinates), penalty

    def scan(self, residuals: Array, lams: Array, inside: Indices, wanted: int) -> Scan:
        outside, gauges = np.zeros(len(lams)), np.zeros(self.count)
        is_inside = np.zeros(self.count, bool)
        is_inside[inside] = True
        scores = self.design.correlate(residuals)
        _gauge_groups(self.penalty, scores, lams, is_inside, outside, gauges)
        skipped = max(self.count - wanted, 0)
        groups = gauges.argpartition(skipped)[skipped:]
        return Scan(outside, groups, gauges[groups])


@kernel
def _gauge_groups(
    penalty: Separable, scores: Array, lams: Array, inside: Array, outside: Array, gauges: Array
) -> None:
    for k in range(len(lams)):
        pull, lam, largest = scores[k], lams[k], 0.0
        for g in range(len(gauges)):
            for j in range(penalty.starts[g], penalty.starts[g + 1]):
                pull[j] = penalty.pull(g, j, 0.0, 0.0, pull[j], lam)
            gauge = penalty.gauge(g, pull, lam)
            gauges[g] = max(gauges[g], gauge)
            if not (inside[g] or gauge <= largest):
                largest = gauge
        outside[k] = largest


@inner
def predict(problem: Restricted, x: Array, eta: Array) -> None:
    """eta = offset + A x."""
    copy(problem.offset, eta)
    for j in range(len(x)):
        if x[j] != 0:
            problem.columns.add(j, x[j], eta)
