"""Solving a run of lams on one working set, without returning to Python."""

import math
from typing import NamedTuple

from cvxpen.certificates.gap import Measure, measure
from cvxpen.solvers.working_set.cholesky import SIZE, Factor
from cvxpen.solvers.working_set.face import COORDINATES, LENGTHS, UNPENALISED, Face, find_face
from cvxpen.solvers.working_set.line_search import advance, first_breakpoint
from cvxpen.solvers.working_set.newton import excess, find_step, keep_free, linearise
from cvxpen.solvers.working_set.preconditioner import extend, plan
from cvxpen.solvers.working_set.room import HIGH, LOW, SCALED, SCORES, Room
from cvxpen.solvers.working_set.sweeps import sweep
from cvxpen.terms.columns import Columns, correlate
from cvxpen.terms.compiled import bare_kernel, inner
from cvxpen.terms.losses import RESIDUAL
from cvxpen.terms.points import LOSS, Point, predict
from cvxpen.terms.regression import Restricted
from cvxpen.terms.separable import Separable, at
from cvxpen.terms.vectors import Array, Indices, add, copy

# What is known of a point: nothing, a place to start from, or all that this working set can give.
BLANK, STARTED, SOLVED = range(3)

_PATIENCE = 30  # rounds without progress before giving up
_SMALL_FACE = 64  # coordinates for which a full Newton step costs no more than a few sweeps
_MOST_SLOW = 20  # rounds; a face so large goes without a factor, and costs no more
_MOST_TURNS = 10  # sweeps that turn the groups before their lengths are solved for again
_WELL_OUT = 0.9  # a gauge
_MOST_STEPS = 100
_FUTILE_STEPS = 5
_RUNAWAY = 1e6  # an objective so many losses below zero is taken to be unbounded
_WHOLE_STEPS = 5  # in all coordinates, not counting those that only make one leave
_FORCING = 0.003  # where the model is not exact, solving it more closely than this is wasted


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
    face: Face,
    room: Room,
    factors: tuple[Factor, ...],
    budget: int,
) -> None:
    """Solve each unsolved lam in turn, and return early once `budget` rounds are used."""
    columns, penalty, vectors = problem.columns, problem.penalty, room.by_coordinate
    extra_turns = 0  # what the last lams suggest
    for k in range(len(run.lams)):
        if run.stages[k] == SOLVED:
            continue
        # Unless the path is a line, a guess will not pass, and need not be made fit to be judged.
        guessed = run.stages[k] == BLANK and k > 0 and not problem.loss.quadratic()
        if run.stages[k] == BLANK:
            _extrapolate(penalty, run.lams, run.points, k)
        copy(run.points[k], point.x)
        lam, tol = run.lams[k], run.tols[k]
        lowest = least_missed = last_gap = math.inf
        done = idle = slow = 0
        losses = slight = 0.0
        closeness, thorough, close, scored = 0.0, False, False, False
        while True:
            if done % 8 == 0:  # steps update η, and this keeps their rounding from adding up
                predict(problem, point)
            # The dual point is feasible only if the unpenalised are optimal to rounding.
            for kind in range(LENGTHS if done else UNPENALISED + guessed, UNPENALISED + 1):
                if kind != COORDINATES or thorough:
                    within = 0.0 if kind == UNPENALISED else closeness
                    _newton(
                        problem,
                        point,
                        face,
                        room,
                        factors[kind],
                        kind,
                        lam,
                        within,
                        scored,
                        slight * (kind == COORDINATES),
                    )
                    scored = False
            # Near the end, what was well out stays out. If not, the certificate will say so.
            _score(columns, penalty, point, vectors, _WELL_OUT if close else 0.0)
            found = measure(problem, point, lam, 0.0)
            close = (found.gap < 0.05 * found.scale or found.kkt_residual < 0.1) and done < 4
            progress = found.objective < lowest - found.rounding
            idle = 0 if progress or found.kkt_residual < 0.9 * least_missed else idle + 1
            slow += found.gap > last_gap / 5
            lowest, last_gap = found.objective, found.gap
            least_missed = min(least_missed, found.kkt_residual)
            finished = found.gap <= 0.9 * tol * found.scale + found.rounding / 2
            # A small gap alone would let a coefficient that should be zero linger near it.
            finished &= found.kkt_residual <= 10 * math.sqrt(tol)
            losses = max(losses, point.sizes[LOSS])
            if found.gap == math.inf and -found.objective > _RUNAWAY * losses > 0:
                run.rounds[k] = 0
            finished |= run.rounds[k] == 0 or idle > _PATIENCE
            if finished or budget <= 0:
                break
            turning = _turning(penalty, point.x, lam)
            # A step in all coordinates is taken once slow rounds have cost as much as it would.
            price = min((turning / _SMALL_FACE) ** 1.5 / 3, _MOST_SLOW) * (turning > _SMALL_FACE)
            thorough = turning > 0 and slow >= price
            # A group next to its kink can cut every such step short, so some go without those.
            slight = 1e-3 * (found.scale - point.sizes[LOSS]) * (slow > _PATIENCE // 3) * (done % 2)
            turns = min(2 + extra_turns + 2 * max(done - 1, 0), _MOST_TURNS)
            factored = factors[LENGTHS].state[SIZE] > 0 and not turning
            scored = factored and done <= 1 and not _entering(penalty, point)
            if not scored:
                sweeps = turns if turning and not thorough else 1
                guessing = done < 3 and not close
                sweep(
                    columns,
                    penalty,
                    point,
                    room,
                    face.keys,
                    lam,
                    sweeps,
                    factored,
                    guessing,
                    done >= 3,
                )
                advance(problem, point, room, lam, 1.0)
            closeness = 0.3 * tol * (_leniency(problem, point, found, tol) if done < 2 else 1.0)
            closeness *= found.gap < math.inf
            done, budget = done + 1, budget - 1
            run.rounds[k] -= 1
        copy(point.x, run.points[k])
        run.stages[k] = SOLVED if finished else STARTED
        extra_turns = min(max(extra_turns + done - 2, 0), _MOST_TURNS)
        if not finished:
            return


@inner
def _newton(
    problem: Restricted,
    point: Point,
    face: Face,
    room: Room,
    factor: Factor,
    kind: int,
    lam: float,
    tol: float,
    scored: bool,
    slight: float,
) -> None:
    """Step until the gradient on a face is within `tol` of the thresholds, or of rounding."""
    loss, columns, penalty, vectors = (
        problem.loss,
        problem.columns,
        problem.penalty,
        room.by_coordinate,
    )
    count = find_face(
        face, columns, penalty, point.x, vectors[LOW], vectors[HIGH], kind, lam, slight
    )
    exact = loss.quadratic() and kind != COORDINATES
    whole_steps, futile, least = 0, 0, math.inf
    for steps in range(_MOST_STEPS):
        count, work = keep_free(face, columns, count, point.x, vectors)
        keys = face.keys[:count]
        linearise(face, columns, penalty, keys, point, vectors, lam, tol, scored and steps == 0)
        before = excess(keys, vectors)
        futile, least = futile + (before > 0.9 * least), min(least, before)
        if before <= 1 or futile > _FUTILE_STEPS:
            return
        factored = plan(factor, face, keys, work, vectors[SCALED])
        if factored:
            extend(factor, loss, columns, face, point.local, room, count)
        goal = 0.5 if exact else max(0.5, _FORCING * before)
        solved = find_step(loss, columns, face, keys, point, room, factor, factored, work, goal)
        kink = first_breakpoint(point.x, vectors)
        share, unclipped = advance(problem, point, room, lam, kink), kink == 1
        landed = solved and goal == 0.5 and share == 1 and unclipped and kind != COORDINATES
        if share == 0 or (landed and tol > 0):
            return
        whole_steps, least = whole_steps + unclipped, least if unclipped else math.inf
        if kind == COORDINATES and ((unclipped and share < 1) or whole_steps > _WHOLE_STEPS):
            return  # a group is near its kink, which a step on the lengths handles better


@inner
def _leniency(problem: Restricted, point: Point, found: Measure, tol: float) -> float:
    """The error relative to the thresholds that a relative gap of one allows, near this `tol`."""
    most = 0.1 * math.sqrt(tol)
    slope = problem.loss.fenchel_gap(point.eta, point.sizes[LOSS], 1 - most) / most
    leniency = found.scale / (found.scale - point.sizes[LOSS] + slope)
    return min(leniency, most / tol) if leniency > 1 else 1.0


@inner
def _entering(penalty: Separable, point: Point) -> bool:
    """Whether a group at zero is pulled in."""
    entering = False
    for g in range(len(point.gauges)):
        entering |= point.gauges[g] > 1 and penalty.length(g, point.x) == 0
    return entering


@inner
def _score(
    columns: Columns, penalty: Separable, point: Point, vectors: Array, faint: float
) -> None:
    """A'u, into the scores and the pull. Groups at zero with a gauge under `faint` keep theirs."""
    scores, pull = vectors[SCORES], point.pull
    for g in range(len(point.gauges)):
        wanted = not (0 < point.gauges[g] < faint and penalty.length(g, point.x) == 0)
        for j in range(penalty.starts[g], penalty.starts[g + 1]):
            pull[j] = 1.0 if wanted else 0.0
            scores[j] = 0.0 if wanted else scores[j]
    correlate(columns, point.local[RESIDUAL], pull)
    add(1.0, scores, pull)
    copy(pull, scores)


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
