"""Moving a point along a step, as far as lowers the true objective."""

import math

from cvxpen.solvers.working_set.room import HIGH, LOW, STEP, TRIAL, Room
from cvxpen.terms.compiled import inner
from cvxpen.terms.points import LEVEL, LOSS, TERMS, Point, survey
from cvxpen.terms.regression import Restricted
from cvxpen.terms.vectors import EPS, Array, copy


@inner
def first_breakpoint(x: Array, vectors: Array) -> float:
    """The share of the step at which a coordinate first meets the box, or 1."""
    share, step, low, high = 1.0, vectors[STEP], vectors[LOW], vectors[HIGH]
    for j in range(len(x)):
        room = (high[j] if step[j] > 0 else low[j]) - x[j]
        if abs(room) < share * abs(step[j]):
            share = room / step[j]
    return share


@inner
def advance(problem: Restricted, point: Point, room: Room, lam: float, kink: float) -> float:
    """Backtrack along the clipped step, and return the share of it that was taken.

    `kink` is the step's `first_breakpoint`.
    """
    vectors, x, eta, sizes = room.by_coordinate, room.by_coordinate[TRIAL], room.first, point.sizes
    value, tilt = problem.penalty.sums(point.x, lam)
    before = sizes[LOSS] + value + tilt + sizes[LEVEL] * sizes[TERMS]
    # Rounding must not veto a step too small to show, and equal terms all round the same way.
    before += (8 + len(eta) / 2) * EPS * (sizes[LOSS] + value + abs(tilt))
    # Stepping just past the breakpoint lands the coordinate exactly on its limit.
    share, kink = 1.0, kink * (1 + 1e-12)
    while share > 1e-12 * kink + 1e-30:
        for i in range(len(eta)):
            eta[i] = point.eta[i] + share * room.change[i]
        for j in range(len(x)):
            x[j] = point.x[j] + share * vectors[STEP, j]
        for j in range(len(x)):
            if not vectors[LOW, j] <= x[j] <= vectors[HIGH, j] and x[j] != point.x[j]:
                free, x[j] = x[j], min(max(x[j], vectors[LOW, j]), vectors[HIGH, j])
                problem.columns.add(j, x[j] - free, eta)
        wild = _leaps(point.eta, eta, problem.loss.widest())
        loss = math.inf if wild else problem.loss.expand(eta, point.local)
        value, tilt = problem.penalty.sums(x, lam)
        if loss + value + tilt <= before:
            sizes[LOSS] = loss
            copy(x, point.x)
            copy(eta, point.eta)
            survey(problem, point)
            return share
        share = kink if share > kink and (share < 0.2 or share < 2 * kink) else share / 2
    problem.loss.expand(point.eta, point.local)
    return 0.0


@inner
def _leaps(before: Array, after: Array, widest: float) -> bool:
    """Whether η runs off in more rows than outliers would account for.

    A long step along dependent columns, once clipped, can shift it in a way that the loss ignores.
    """
    count = 0
    for i in range(len(after) if widest < math.inf else 0):
        count += abs(after[i]) > widest + 2 * abs(before[i])
    return 8 * count > len(after)
