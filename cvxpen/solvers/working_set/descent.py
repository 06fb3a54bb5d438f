"""Solving a run of lams on one working set, without returning to Python."""

import math
from typing import Any, NamedTuple

import numpy as np

from cvxpen.certificates.gap import Point, measure
from cvxpen.solvers.working_set.cholesky import Factor
from cvxpen.solvers.working_set.face import COORDINATES, LENGTHS, UNPENALISED
from cvxpen.solvers.working_set.line_search import Move
from cvxpen.solvers.working_set.newton import newton
from cvxpen.solvers.working_set.sweeps import sweep
from cvxpen.terms.compiled import inner, kernel, routine
from cvxpen.terms.losses import LOCAL_ROWS, RESIDUAL
from cvxpen.terms.regression import Restricted, predict
from cvxpen.terms.separable import Separable, at
from cvxpen.terms.vectors import Array, Indices, copy

# What is known of a point: nothing, a place to start from, or all that this working set can give.
BLANK, STARTED, SOLVED = range(3)

_PATIENCE = 30  # rounds without progress before giving up
_SMALL_FACE = 100  # coordinates for which a full Newton step costs no more than a few sweeps
_SLOW_ROUNDS = 6  # after so many rounds, sweeps alone are not turning the groups fast enough


class Run(NamedTuple):
    """Consecutive lams, with a row of each array for each."""

    lams: Array
    points: Array
    stages: Indices
    rounds: Indices  # iterations that each lam may still use
    tols: Array


@kernel
def descend(problem: Restricted, run: Run, factors: tuple[Factor, ...], budget: int) -> None:
    """Solve each unsolved lam in turn, and return early once `budget` rounds are used."""
    size = run.points.shape[1]
    point, trial = _new_point(problem, size), _new_point(problem, size)
    move = Move(np.empty(size), np.empty(len(point.eta)), np.empty(size), np.empty(size), trial)
    scores = np.empty(size)
    for k in range(len(run.lams)):
        if run.stages[k] == SOLVED:
            continue
        if run.stages[k] == BLANK:
            _extrapolate(problem.penalty, run, k)
        copy(run.points[k], point.x)
        lam, tol = run.lams[k], run.tols[k]
        lowest = least_missed = math.inf
        done = idle = 0
        while True:
            predict(problem, point.x, point.eta)
            point.loss[0] = problem.loss.expand(point.eta, point.local)
            # The dual point is feasible only if these are optimal to rounding.
            kind: Any = np.intp(UNPENALISED)  # not a literal, which would be compiled apart
            newton(problem, point, move, factors[kind], kind, lam, 0.0)
            for j in range(size):
                scores[j] = point.pull[j] = problem.columns.dot(j, point.local[RESIDUAL])
            found = measure(problem, point, lam, 0.0)
            progress = found.objective < lowest - found.rounding
            idle = 0 if progress or found.kkt_residual < 0.9 * least_missed else idle + 1
            lowest, least_missed = found.objective, min(least_missed, found.kkt_residual)
            finished = found.gap <= 0.9 * tol * found.scale + found.rounding / 2
            # A small gap alone would let a coefficient that should be zero linger near it.
            finished &= found.kkt_residual <= 10 * math.sqrt(tol)
            finished |= run.rounds[k] == 0 or idle > _PATIENCE
            if finished or budget <= 0:
                break
            sweep(problem, point, scores, move, lam)
            closeness = 0.0 if found.gap == math.inf else 0.3 * tol
            turning = _turning(problem.penalty, point.x, lam)
            thorough = turning > 0 and (turning <= _SMALL_FACE or done >= _SLOW_ROUNDS)
            for kind in range(LENGTHS, COORDINATES + thorough):
                newton(problem, point, move, factors[kind], kind, lam, closeness)
            done, budget = done + 1, budget - 1
            run.rounds[k] -= 1
        copy(point.x, run.points[k])
        run.stages[k] = SOLVED if finished else STARTED
        if not finished:
            return


@routine
def _new_point(problem: Restricted, size: int) -> Point:
    rows, groups = len(problem.offset), len(problem.penalty.weight)
    local = np.zeros((LOCAL_ROWS, rows))
    return Point(
        np.empty(size), np.empty(rows), local, np.empty(1), np.empty(size), np.empty(groups)
    )


@inner
def _turning(penalty: Separable, x: Array, lam: float) -> int:
    """The number of non-zero coordinates, or zero if none of them is in a group."""
    count, grouped = 0, False
    for g in range(len(penalty.weight)):
        for j in range(penalty.starts[g], penalty.starts[g + 1]):
            count += x[j] != 0
            grouped |= x[j] != 0 and at(penalty.weight, g, lam) > 0
    return count * grouped


@inner
def _extrapolate(penalty: Separable, run: Run, k: int) -> None:
    """Start on the line through the last two solutions, which for the lasso is the path itself."""
    lams, x = run.lams, run.points[k]
    last, before = run.points[max(k - 1, 0)], run.points[max(k - 2, 0)]
    ahead = (lams[k] - lams[k - 1]) / (lams[k - 1] - lams[k - 2]) if k >= 2 else 0.0
    ahead = ahead if 0 < ahead <= 2 else 0.0
    for g in range(len(penalty.weight)):
        start, stop, along = penalty.starts[g], penalty.starts[g + 1], 0.0
        for j in range(start, stop):
            x[j] = last[j] + ahead * (last[j] - before[j])
            along += x[j] * last[j]
        vanished = along <= 0 and at(penalty.weight, g, lams[k]) > 0
        for j in range(start, stop):
            if vanished or (x[j] * last[j] <= 0 and at(penalty.l1, j, lams[k]) > 0):
                x[j] = 0.0
            x[j] = min(max(x[j], penalty.lower[j]), penalty.upper[j])
