"""Finding a free constant column. With one, the other columns and the response can be centred."""

from typing import NamedTuple

import numpy as np

from cvxpen.terms.design import Design
from cvxpen.terms.losses import Loss
from cvxpen.terms.losses.squared import Squared
from cvxpen.terms.matrices import dense
from cvxpen.terms.separable import Separable
from cvxpen.terms.vectors import Array, Indices

_LOOKED_AT = 8  # free columns at each end: that is where people put a column of ones


class Intercept(NamedTuple):
    """The intercept's column holds `unit` throughout; `level` was taken off the response."""

    design: Design
    unit: float
    level: float

    def uncentred(self, coordinates: Indices, points: Array) -> Array:
        """Points for the data as given, from points for the centred data."""
        return self._moved(coordinates, points, 1.0)

    def centred(self, coordinates: Indices, points: Array) -> Array:
        """Points for the centred data, from points for the data as given."""
        return self._moved(coordinates, points, -1.0)

    def _moved(self, coordinates: Indices, points: Array, sign: float) -> Array:
        assert self.design.intercepts is not None
        shifts = self.level - self.design.intercept_shifts(coordinates, points)
        moved = points.copy()
        moved[:, coordinates.searchsorted(self.design.intercepts)] += sign * shifts / self.unit
        return moved


def find_intercept(design: Design, penalty: Separable, loss: Loss) -> tuple[Intercept | None, Loss]:
    """Tell the design of its intercept, if it has one, and centre a squared loss's target."""
    free = penalty.unpenalised(1.0) & (penalty.lower == -np.inf) & (penalty.upper == np.inf)
    free = np.flatnonzero(free & (design.scale != 0))
    total = loss.weights.sum()
    for j in (*free[: -_LOOKED_AT - 1 : -1], *free[:_LOOKED_AT]) if total > 0 else ():
        column = dense(design.fetch(design.source[j])).ravel()
        shared = np.count_nonzero(design.scale[design.source == design.source[j]]) > 1
        if column[0] and (column == column[0]).all() and not (shared or penalty.tilt[j].any()):
            design.intercepts, design.weights = np.array([j]), loss.weights / total
            level = 0.0
            if isinstance(loss, Squared):
                reference = loss.target[design.weights.argmax()]
                level = reference + design.weights @ (loss.target - reference)
                loss = Squared(loss.weights, loss.target - level)
            return Intercept(design, column[0] * design.scale[j], level), loss
    return None, loss
