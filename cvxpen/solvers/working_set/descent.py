"""Solving a run of lams on one working set, without returning to Python."""

from typing import NamedTuple

from cvxpen.solvers.working_set.cholesky import Factor
from cvxpen.solvers.working_set.room import Room
from cvxpen.solvers.working_set.rounds import MOST_TURNS, Task, solve_lam
from cvxpen.terms.compiled import bare_kernel, inner
from cvxpen.terms.points import Point
from cvxpen.terms.regression import Restricted
from cvxpen.terms.separable import Separable, at
from cvxpen.terms.vectors import Array, Indices, copy

# What is known of a point: nothing, a place to start from, or all that this working set can give.
BLANK, STARTED, SOLVED = range(3)


class Run(NamedTuple):
    """Consecutive lams, with a row of each array for each."""

    lams: Array
    points: Array
    stages: Indices
    rounds: Indices  # iterations that each lam may still use
    tols: Array


@bare_kernel
def descend(
    problem: Restricted,
    run: Run,
    point: Point,
    room: Room,
    factors: tuple[Factor, ...],
    budget: int,
) -> None:
    """Solve each unsolved lam in turn, and return early once `budget` rounds are used."""
    extra_turns = 0
    for k in range(len(run.lams)):
        if run.stages[k] == SOLVED:
            continue
        guessed = run.stages[k] == BLANK and k > 0 and not problem.loss.quadratic()
        if run.stages[k] == BLANK:
            _extrapolate(problem.penalty, run.lams, run.points, k)
        copy(run.points[k], point.x)
        task = Task(run.lams[k], run.tols[k], min(run.rounds[k], budget), guessed, extra_turns)
        done, finished, runaway = solve_lam(problem, point, room, factors, task)
        copy(point.x, run.points[k])
        budget, run.rounds[k] = budget - done, 0 if runaway else run.rounds[k] - done
        run.stages[k] = SOLVED if finished or run.rounds[k] == 0 else STARTED
        if run.stages[k] == STARTED:
            return
        extra_turns = min(max(extra_turns + done - 2, 0), MOST_TURNS)


@inner
def _extrapolate(penalty: Separable, lams: Array, points: Array, k: int) -> None:
    """Start on the line through the last two solutions, which for the lasso is the path itself."""
    x, last, before = points[k], points[max(k - 1, 0)], points[max(k - 2, 0)]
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
