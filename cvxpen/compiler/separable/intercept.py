"""Finding a free constant column. With one, the other columns and the response can be centred."""

from typing import NamedTuple

import numpy as np

from cvxpen.terms.design import Design
from cvxpen.terms.losses import Loss
from cvxpen.terms.losses.coupled import Coupled
from cvxpen.terms.losses.cox import Cox
from cvxpen.terms.losses.huber import Huber
from cvxpen.terms.losses.logistic import Logistic
from cvxpen.terms.losses.poisson import Poisson
from cvxpen.terms.losses.softmax import Softmax
from cvxpen.terms.losses.squared import Squared
from cvxpen.terms.matrices import dense
from cvxpen.terms.separable import Separable
from cvxpen.terms.vectors import Array, Indices

_LOOKED_AT = 8  # free columns at each end: that is where people put a column of ones


class Intercept(NamedTuple):
    """Each block's intercept has a column that holds `units`; `levels` came off the predictor."""

    design: Design
    units: Array
    levels: Array

    @property
    def level(self) -> Array:
        """What came off each entry of the predictor."""
        return self.levels.repeat(self.design.n)

    def uncentred(self, coordinates: Indices, points: Array) -> Array:
        """Points for the data as given, from points for the centred data."""
        return self._moved(coordinates, points, 1.0)

    def centred(self, coordinates: Indices, points: Array) -> Array:
        """Points for the centred data, from points for the data as given."""
        return self._moved(coordinates, points, -1.0)

    def _moved(self, coordinates: Indices, points: Array, sign: float) -> Array:
        assert self.design.intercepts is not None
        shifts = self.levels - self.design.intercept_shifts(coordinates, points)
        moved = points.copy()
        moved[:, coordinates.searchsorted(self.design.intercepts)] += sign * shifts / self.units
        return moved


def find_intercept(
    design: Design, penalty: Separable, loss: Loss, offset: Array
) -> tuple[Intercept | None, Loss, Array]:
    """Tell the design of its weights and intercepts, and make zero a good start for those.

    The response's level moves from the intercepts to the loss, or else to the offset.
    """
    weights = loss.weights
    if isinstance(loss, Coupled):
        weights = weights + np.tile(loss.loss.weights, len(loss.gram))
    weights = weights.reshape(design.blocks, -1).sum(axis=0)
    if not (total := weights.sum()) > 0:
        return None, loss, offset
    # On a log scale, a row can be so far out that the loss no longer feels it.
    design.weights, design.robust = weights / total, loss.widest() < np.inf
    if isinstance(loss, Cox) and design.blocks == 1:  # no constant changes it
        design.intercepts = np.empty(0, np.intp)
    elif found := constant_columns(design, _free(penalty)):
        design.intercepts, units = found
        if isinstance(loss, Logistic | Softmax):
            levels = _log_odds(loss, design.blocks)
            offset = offset + levels.repeat(design.n)
        else:
            levels, loss = _levelled(loss, design.blocks)
        return Intercept(design, units, levels), loss, offset
    return None, loss, offset


def _free(penalty: Separable) -> Array:
    unbounded = (penalty.lower == -np.inf) & (penalty.upper == np.inf)
    return (
        penalty.unpenalised(1.0) & unbounded & (penalty.tilt[:, 0] == 0) & (penalty.tilt[:, 1] == 0)
    )


def constant_columns(design: Design, free: Array) -> tuple[Indices, Array] | None:
    """A free coordinate with a constant column for every block, and those constants."""
    used, few = design.scale != 0, _LOOKED_AT * design.blocks
    sources = design.source[free & used].tolist()
    intercepts, units = np.zeros(design.blocks, np.intp), np.zeros(design.blocks)
    for source in dict.fromkeys(sources[: -few - 1 : -1] + sources[:few]):
        column = dense(design.fetch(source)).ravel()
        users = np.flatnonzero((design.source == source) & used)
        constant = column[0] and (column == column[0]).all()
        if constant and free[users].all():
            blocks = design.block[users]
            intercepts[blocks], units[blocks] = users, column[0] * design.scale[users]
            if units.all():
                return intercepts, units
    return None


def _levelled(loss: Loss, blocks: int) -> tuple[Array, Loss]:
    """A typical predictor for each block, and the loss of the predictor less that."""
    if isinstance(loss, Squared | Huber):
        weights, target = loss.weights.reshape(blocks, -1), loss.target.reshape(blocks, -1)
        levels = np.array([_centre(loss, *run) for run in zip(weights, target)])
        return levels, loss._replace(target=(target - levels[:, None]).ravel())
    if isinstance(loss, Poisson) and (mean := loss.weights @ loss.target / loss.weights.sum()) > 0:
        level = np.log(mean)
        rescaled = Poisson(loss.weights * mean, loss.target / mean, loss.log_target - level)
        return np.full(blocks, level), rescaled
    if isinstance(loss, Coupled) and len(loss.gram) == blocks and _ignores_shifts(loss.contrasts):
        levels, inner = _levelled(loss.loss, 1)
        return levels.repeat(blocks) / blocks, loss._replace(loss=inner)
    return np.zeros(blocks), loss


def _log_odds(loss: Logistic | Softmax, blocks: int) -> Array:
    """The predictor that gives each class its share, if every class has one."""
    weights, target = loss.weights.reshape(blocks, -1), loss.target.reshape(blocks, -1)
    seen = np.vecdot(weights, target)
    others = np.vecdot(weights, 1 - target) if isinstance(loss, Logistic) else seen.mean()
    return np.log(seen) - np.log(others) if np.all((seen > 0) & (others > 0)) else np.zeros(blocks)


def _ignores_shifts(contrasts: Array) -> bool:
    return np.abs(contrasts.sum(axis=1)).max() <= 1e-14 * np.abs(contrasts).max()


def _centre(loss: Loss, weights: Array, target: Array) -> float:
    if not weights.any():
        return 0.0
    if isinstance(loss, Huber):
        return float(np.median(target[weights > 0]))
    reference = target[weights.argmax()]  # which leaves a constant response exactly zero
    return reference + weights @ (target - reference) / weights.sum()
