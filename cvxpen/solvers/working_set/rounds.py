"""Solving one lam on a working set, in rounds of sweeps and Newton steps until the gap is small."""

import math
from typing import NamedTuple

from cvxpen.certificates.gap import Measure, measure
from cvxpen.solvers.working_set.cholesky import SIZE, WAITED, Factor
from cvxpen.solvers.working_set.face import COORDINATES, LENGTHS, UNPENALISED
from cvxpen.solvers.working_set.line_search import advance
from cvxpen.solvers.working_set.newton import Demand, newton
from cvxpen.solvers.working_set.room import SCORES, Room
from cvxpen.solvers.working_set.subspace import follow, mark
from cvxpen.solvers.working_set.sweeps import Aim, Manner, sweep
from cvxpen.terms.columns import Columns, correlate
from cvxpen.terms.compiled import inner
from cvxpen.terms.losses import RESIDUAL
from cvxpen.terms.points import LOSS, Point, predict
from cvxpen.terms.regression import Restricted
from cvxpen.terms.separable import Separable, at
from cvxpen.terms.vectors import Array, add, copy

MOST_TURNS = 10  # sweeps that turn the groups before their lengths are solved for again
_PATIENCE = 30  # rounds without progress before giving up
_SMALL_FACE = 64  # coordinates for which a full Newton step costs no more than a few sweeps
_MOST_SLOW = 20  # rounds; a face so large goes without a factor, and costs no more
_USUAL_SLOW = 4  # rounds of one lam, which say nothing of the next
_FEW_ROWS = 12  # of a factor; adding more costs as much as solving by brisk sweeps
_LONE_ROUNDS = 5
_FORCING = 0.003  # where the model is not exact, solving it more closely than this is wasted
_FAR = 0.1  # a KKT residual from which one round will hardly reach the end
_WELL_OUT = 0.9  # a gauge
_RUNAWAY = 1e6  # an objective so many losses below zero is taken to be unbounded


class Task(NamedTuple):
    """One lam to solve, and what the path knows of it."""

    lam: float
    tol: float
    rounds: int  # the most that may be used
    guessed: bool  # whether the start is sure not to pass, and need not be made fit to be judged
    brisk: bool  # whether sweeps alone solved the last lam
    extra_turns: int  # what the last lams suggest


class Report(NamedTuple):
    """How the work on a lam ended."""

    rounds: int
    finished: bool  # whether the point can get no better
    runaway: bool
    brisk: bool


@inner
def solve_lam(
    problem: Restricted, point: Point, room: Room, factors: tuple[Factor, ...], task: Task
) -> Report:
    """Move a predicted point until it passes, stalls or has used its rounds."""
    (loss, _, columns, penalty), lam, tol, brisk = problem, task.lam, task.tol, task.brisk
    lowest = least_missed = last_gap = math.inf
    done = idle = slow = 0
    losses = slight = closeness = forcing = 0.0
    # For a literal, Numba would compile what it is passed to twice.
    thorough = close = scored = turned = bool(0)
    first_kind, hopeful = UNPENALISED + task.guessed, True
    while True:
        if done % 8 == 0 < done:  # steps update η, and this keeps their rounding from adding up
            predict(problem, point)
        # The dual point is feasible only if the unpenalised are optimal to rounding. A round that
        # is not `hopeful` of passing goes without.
        for kind in range(first_kind, UNPENALISED + hopeful):
            if kind != COORDINATES or thorough:
                loose, still = kind != UNPENALISED, slight * (kind == COORDINATES)
                demand = Demand(kind, closeness * loose, forcing * loose, still, scored)
                newton(problem, point, room, factors[kind], lam, demand)
                scored = False
        # Near the end, what was well out stays out. If not, the certificate will say so.
        faint = _WELL_OUT if close else 0.0
        _score(columns, penalty, point, room.by_coordinate, faint)
        found = measure(problem, point, lam, 0.0)
        if not (hopeful or _passes(found, tol)) and found.kkt_residual < 30 * tol:
            hopeful, first_kind = True, UNPENALISED
            continue
        close = (found.gap < 0.05 * found.scale or found.kkt_residual < 0.1) and done < 4
        progress = found.objective < lowest - found.rounding
        idle = 0 if progress or found.kkt_residual < 0.9 * least_missed else idle + 1
        slow += hopeful and found.gap > last_gap / 5
        lowest, last_gap = found.objective, found.gap
        least_missed, losses = min(least_missed, found.kkt_residual), max(losses, point.sizes[LOSS])
        runaway = found.gap == math.inf and -found.objective > _RUNAWAY * losses > 0
        finished = _passes(found, tol) or idle > _PATIENCE
        if finished or runaway or done >= task.rounds:
            return Report(done, finished, runaway, brisk)

        missed = 0.0 if loss.quadratic() or task.guessed else min(found.kkt_residual, 1.0)
        forcing = max(missed / 10, _FORCING)
        hopeful = missed < _FAR or done >= min(3, task.rounds - 1)
        active, entering, turning = _census(penalty, point, lam)
        waited = _waited(factors[COORDINATES], turning, slow)
        thorough = turning > 0 and _is_worth_it(problem, turning, done, waited)
        # A group next to its kink can cut every such step short, so some go without those.
        slight = 1e-3 * (found.scale - point.sizes[LOSS]) * (slow > _PATIENCE // 3) * (done % 2)
        closeness = 0.3 * tol * (_leniency(problem, point, found, tol) if done < 2 else 1.0)
        closeness *= found.gap < math.inf
        # Where no factor is nearly ready, sweeps may try to do without Newton's step.
        held = factors[LENGTHS].state[SIZE]
        alone = (turning > 0 or active + entering > held + _FEW_ROWS) and loss.diagonal()
        alone &= done < _LONE_ROUNDS
        factored = held > 0 and not (turning or alone)
        scored, first_kind = factored and done <= 1 and not entering, LENGTHS
        if not scored:
            marked, turned = turned, turning > 0 and not thorough
            if marked and turned:
                follow(problem, point, room, lam)
                _score(columns, penalty, point, room.by_coordinate, faint)
            if turned:
                mark(point, room, marked)
            turns = min(2 + task.extra_turns + max(done - 1, 0), MOST_TURNS) if turned else 1
            aim = Aim(closeness * alone, _FORCING * (not loss.quadratic()), brisk and alone)
            guessing = done < 3 and not close
            manner = Manner(active, entering, turns, factored, guessing, done >= 3, aim)
            brisk = sweep(columns, penalty, point, room, lam, manner)
            if advance(problem, point, room, lam, 1.0) == 1 and brisk:
                first_kind = UNPENALISED
        done += 1


@inner
def _waited(factor: Factor, turning: int, slow: int) -> int:
    """This lam's slow rounds. With a factor at hand, those of earlier lams count too."""
    factor.state[WAITED] += slow > _USUAL_SLOW
    ready = slow > 0 and 2 * factor.state[SIZE] > turning
    return max(slow, factor.state[WAITED] * ready)


@inner
def _is_worth_it(problem: Restricted, turning: int, done: int, slow: int) -> bool:
    """Whether to step in all coordinates: once slow rounds have cost as much as that would."""
    if done > 0 and not problem.loss.diagonal() and 8 * turning < len(problem.offset):
        return True  # sweeps turn groups badly without the true curvature, and tall steps are quick
    return turning <= _SMALL_FACE or slow >= min((turning / _SMALL_FACE) ** 1.5 / 3, _MOST_SLOW)


@inner
def _passes(found: Measure, tol: float) -> bool:
    """A small gap alone would let a coefficient that should be zero linger near it."""
    small = found.gap <= 0.9 * tol * found.scale + found.rounding / 2
    return small and found.kkt_residual <= 10 * math.sqrt(tol)


@inner
def _leniency(problem: Restricted, point: Point, found: Measure, tol: float) -> float:
    """The error relative to the thresholds that a relative gap of one allows, near this `tol`."""
    most = 0.1 * math.sqrt(tol)
    slope = problem.loss.fenchel_gap(point.eta, point.sizes[LOSS], 1 - most) / most
    leniency = found.scale / (found.scale - point.sizes[LOSS] + slope)
    return min(leniency, most / tol) if leniency > 1 else 1.0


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
def _census(penalty: Separable, point: Point, lam: float) -> tuple[int, int, int]:
    """The groups that are in; those at zero that are pulled in; and the coordinates that turn.

    Those are all that are not zero, if any of them is in a group.
    """
    active = entering = coordinates = 0
    grouped = False
    for g in range(len(point.gauges)):
        count = 0
        for j in range(penalty.starts[g], penalty.starts[g + 1]):
            count += point.x[j] != 0
        active, entering = active + (count > 0), entering + (point.gauges[g] > 1 and count == 0)
        coordinates += count
        grouped |= count > 0 and at(penalty.weight, g, lam) > 0
    return active, entering, coordinates * grouped
