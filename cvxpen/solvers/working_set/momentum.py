"""Momentum between sweeps, which are slow along directions that the columns hardly feel."""

from cvxpen.solvers.working_set.quadratic import Quadratic, look, settle
from cvxpen.solvers.working_set.room import LAST_SHIFT, SEARCH, Room
from cvxpen.terms.compiled import inner
from cvxpen.terms.separable import Separable, at
from cvxpen.terms.vectors import Array

_MOST = 0.8


@inner
def coast(model: Quadratic, penalty: Separable, room: Room, lam: float, rate: float) -> None:
    """Go on in the direction taken since the last call, but stop at kinks and bounds.

    `rate` is the share of the error that the last sweep left, and must be zero at the first call.
    Nesterov's best momentum for a linear iteration is rate / (2 - rate).
    """
    x, reached = model.x, room.by_coordinate[SEARCH]
    share = min(rate / (2 - rate), _MOST) if rate < 1 else _MOST
    _extrapolate(model.change, room.second, share)
    _extrapolate(model.shifts, room.levels[LAST_SHIFT], share)
    _extrapolate(x, reached, share)
    for j in range(len(x) if share else 0):
        kinked = reached[j] == 0 or (x[j] * reached[j] < 0 and at(penalty.l1, j, lam) > 0)
        new = min(max(0.0 if kinked else x[j], penalty.lower[j]), penalty.upper[j])
        if new != x[j]:
            settle(model, j, model.move(j, new, look(model, j)[2]))


@inner
def _extrapolate(values: Array, last: Array, share: float) -> None:
    for i in range(len(values)):
        ahead = share * (values[i] - last[i]) if share else 0.0
        values[i], last[i] = values[i] + ahead, values[i]
