"""Moving a point along a step, as far as lowers the true objective."""

from cvxpen.certificates.gap import Point, noise
from cvxpen.solvers.working_set.room import HIGH, LOW, STEP, TRIAL, Room
from cvxpen.terms.compiled import inner
from cvxpen.terms.regression import Restricted
from cvxpen.terms.vectors import EPS, Array, add, copy


@inner
def first_breakpoint(x: Array, vectors: Array) -> float:
    """The share of the step at which a coordinate first meets the box, or 1."""
    share, step = 1.0, vectors[STEP]
    for j in range(len(x)):
        room = vectors[HIGH if step[j] > 0 else LOW, j] - x[j]
        if step[j] != 0 and abs(room) < share * abs(step[j]):
            share = room / step[j]
    return share


@inner
def advance(problem: Restricted, point: Point, room: Room, lam: float) -> float:
    """Backtrack along the clipped step, and return the share of it that was taken."""
    vectors, x, eta = room.by_coordinate, room.by_coordinate[TRIAL], room.first
    value, tilt = problem.penalty.sums(point.x, lam)
    level, size = noise(problem.columns.norm, point)
    before = point.loss[0] + value + tilt
    # Rounding must not veto a step too small to show, and equal terms all round the same way.
    before += (8 + len(eta) / 2) * EPS * (point.loss[0] + value + abs(tilt)) + level * size
    # Stepping just past the breakpoint lands the coordinate exactly on its limit.
    share, breakpoint = 1.0, first_breakpoint(point.x, vectors) * (1 + 1e-12)
    while share > 1e-12 * breakpoint + 1e-30:
        copy(point.eta, eta)
        add(share, room.change, eta)
        for j in range(len(x)):
            x[j] = free = point.x[j] + share * vectors[STEP, j]
            if free != point.x[j] and not vectors[LOW, j] <= free <= vectors[HIGH, j]:
                x[j] = min(max(free, vectors[LOW, j]), vectors[HIGH, j])
                problem.columns.add(j, x[j] - free, eta)
        loss = problem.loss.expand(eta, room.local)
        value, tilt = problem.penalty.sums(x, lam)
        if loss + value + tilt <= before:
            point.loss[0] = loss
            copy(x, point.x)
            copy(eta, point.eta)
            for row in range(len(point.local)):
                copy(room.local[row], point.local[row])
            return share
        share = (
            breakpoint
            if share > breakpoint and (share < 0.2 or share < 2 * breakpoint)
            else share / 2
        )
    return 0.0
