"""Moving a point along a direction, as far as lowers the true objective."""

from typing import NamedTuple

from cvxpen.certificates.gap import Point, noise
from cvxpen.terms.compiled import inner
from cvxpen.terms.regression import Restricted
from cvxpen.terms.vectors import EPS, Array, copy


class Move(NamedTuple):
    """A proposed step, the box that it is clipped to, and room to try it out."""

    step: Array
    change: Array  # A step
    low: Array
    high: Array
    trial: Point


@inner
def first_breakpoint(x: Array, move: Move) -> float:
    """The share of the step at which a coordinate first meets the box, or 1."""
    share = 1.0
    for j in range(len(x)):
        if move.step[j] != 0:
            limit = move.high[j] if move.step[j] > 0 else move.low[j]
            share = min(share, (limit - x[j]) / move.step[j])
    return share


@inner
def advance(problem: Restricted, point: Point, move: Move, lam: float) -> float:
    """Backtrack along the clipped step, and return the share of it that was taken."""
    trial = move.trial
    value, tilt = problem.penalty.sums(point.x, lam)
    level, size = noise(problem, point)
    before = point.loss[0] + value + tilt
    before += 8 * EPS * (point.loss[0] + value + abs(tilt)) + level * size
    # Stepping just past the breakpoint lands the coordinate exactly on its limit.
    share, breakpoint = 1.0, first_breakpoint(point.x, move) * (1 + 1e-12)
    for _ in range(60):
        for i in range(len(point.eta)):
            trial.eta[i] = point.eta[i] + share * move.change[i]
        for j in range(len(point.x)):
            free = point.x[j] + share * move.step[j]
            trial.x[j] = min(max(free, move.low[j]), move.high[j]) if move.step[j] else free
            if trial.x[j] != free:
                problem.columns.add(j, trial.x[j] - free, trial.eta)
        loss = problem.loss.expand(trial.eta, trial.local)
        value, tilt = problem.penalty.sums(trial.x, lam)
        if loss + value + tilt <= before:
            point.loss[0] = loss
            copy(trial.x, point.x)
            copy(trial.eta, point.eta)
            for row in range(len(point.local)):
                copy(trial.local[row], point.local[row])
            return share
        if share <= breakpoint:
            share /= 2
        else:
            share = max(share / 2, breakpoint) if share > 0.2 else breakpoint
    return 0.0
