"""Solving a run of lams on one working set, without returning to Python."""

from typing import NamedTuple

from cvxpen.solvers.working_set.cholesky import Factor
from cvxpen.solvers.working_set.forecast import extrapolate
from cvxpen.solvers.working_set.room import Room
from cvxpen.solvers.working_set.rounds import MOST_TURNS, Task, solve_lam
from cvxpen.terms.compiled import bare_kernel, inner
from cvxpen.terms.points import LOSS, Point, predict
from cvxpen.terms.regression import Restricted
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
    """Solve the unsolved lams in turn. Start none past `budget` rounds, and give none more."""
    extra_turns, spent, brisk, warm = 0, 0, False, False
    for k in range(len(run.lams)):
        if run.stages[k] == SOLVED:
            continue
        if spent >= budget:
            return
        guessed = run.stages[k] == BLANK and k > 0 and not problem.loss.quadratic()
        if guessed and not warm:
            _place(problem, run.points[k - 1], point)
        if run.stages[k] == BLANK:
            extrapolate(problem.penalty, run.lams, run.points, k)
        before, warm = point.sizes[LOSS], True
        _place(problem, run.points[k], point)
        if guessed and not point.sizes[LOSS] <= 2 * before:  # a wild row can even make it overflow
            _place(problem, run.points[k - 1], point)
        rounds = min(run.rounds[k], budget)
        task = Task(run.lams[k], run.tols[k], rounds, guessed, brisk, extra_turns)
        done, finished, runaway, brisk = solve_lam(problem, point, room, factors, task)
        copy(point.x, run.points[k])
        spent, run.rounds[k] = spent + done, 0 if runaway else run.rounds[k] - done
        run.stages[k] = SOLVED if finished or run.rounds[k] == 0 else STARTED
        if run.stages[k] == STARTED:
            return
        extra_turns = 0 if brisk else min(max(extra_turns + done - 3, 0), MOST_TURNS)


@inner
def _place(problem: Restricted, x: Array, point: Point) -> None:
    copy(x, point.x)
    predict(problem, point)
