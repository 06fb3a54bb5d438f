"""The quadratic model that sweeps descend, with a diagonal for the loss's curvature."""

from typing import NamedTuple

from cvxpen.solvers.working_set.room import LIGHTNESS, SCORES, SHIFT, TRIAL, UNIT, Room
from cvxpen.terms.columns import Columns
from cvxpen.terms.compiled import compiled, inlined, inner
from cvxpen.terms.losses import CURVATURE
from cvxpen.terms.points import Point
from cvxpen.terms.vectors import Array, Three, clear, copy

_LEAST_SPREAD = 1e-4  # of a column's curvature, the part that centring must leave


@inlined
def centred_square(square: float, total: float, mean: float) -> float:
    """A column's weighted sum of squares about its mean, from those about zero."""
    return max(square - total * mean, _LEAST_SPREAD * square)


@compiled
class Quadratic(NamedTuple):
    """The model at a trial point, in which the intercepts follow every move at no cost.

    That centres each column under the curvature. Sparse columns cannot be stored centred, and
    would otherwise all be tied together through the intercept.
    """

    columns: Columns
    weights: Array
    scores: Array  # A'u at the start
    x: Array
    change: Array  # A times the moves so far, without the intercepts'
    shifts: Array  # for each run of rows, what its intercept has yet to add to η
    inverses: Array  # one over each run's weight, or zero if it has no intercept

    def follows(self, j: int) -> bool:
        """Whether coordinate j is an intercept, which need not be swept."""
        return (
            self.inverses[self.columns.run_of(j)] > 0
            and self.columns.intercepts[self.columns.run_of(j)] == j
        )

    def meet(self, j: int, last: int, owed: float) -> Three:
        """Add `owed` times column `last`. Give column j's score, curvature and mean."""
        cross, square, total = self.columns.add_then_dots(last, owed, j, self.weights, self.change)
        run = self.columns.run_of(j)
        score, mean = self.scores[j] - cross - total * self.shifts[run], total * self.inverses[run]
        return score, centred_square(square, total, mean), mean

    def move(self, j: int, new: float, mean: float) -> float:
        """Set x_j. The multiple of its column that is returned is owed to `change`."""
        owed, self.x[j] = new - self.x[j], new
        self.shifts[self.columns.run_of(j)] -= mean * owed
        return owed

    def pay(self, j: int, owed: float) -> None:
        """Add what is owed of column j."""
        self.columns.add(j, owed, self.change)


# Methods are written out wherever they are called. These two spare the rarer calls that compiling.


@inner
def look(model: Quadratic, j: int) -> Three:
    """`Quadratic.meet`, with nothing owed."""
    return model.meet(j, j, 0.0)


@inner
def settle(model: Quadratic, j: int, owed: float) -> None:
    """`Quadratic.pay`."""
    model.pay(j, owed)


@inner
def open_model(columns: Columns, point: Point, room: Room) -> Quadratic:
    """The model around a point whose scores have been taken."""
    weights, vectors = point.local[CURVATURE], room.by_coordinate
    scores, x = vectors[SCORES], vectors[TRIAL]
    shifts, (inverses, units) = room.levels[SHIFT], weigh_intercepts(columns, weights, room)
    copy(point.x, x)
    clear(room.change)
    for run, j in enumerate(columns.intercepts):
        shifts[run] = scores[j] * inverses[run] / units[run]
    return Quadratic(columns, weights, scores, x, room.change, shifts, inverses)


@inner
def weigh_intercepts(columns: Columns, weights: Array, room: Room) -> tuple[Array, Array]:
    """For each run: one over its weight or else zero, and what its intercept's column holds."""
    inverses, units = room.levels[LIGHTNESS], room.levels[UNIT]
    for run, j in enumerate(columns.intercepts):
        _, square, total = columns.weighted_dots(j, weights, weights)
        known = square > 1e-200
        units[run] = square / total if known else 1.0
        inverses[run] = units[run] / total if known else 0.0
    return inverses, units


@inner
def close_model(model: Quadratic, room: Room) -> None:
    """Give the intercepts their moves."""
    for run, j in enumerate(model.columns.intercepts):
        new = model.x[j] + model.shifts[run] / room.levels[UNIT, run]
        settle(model, j, model.move(j, new, 0.0))
