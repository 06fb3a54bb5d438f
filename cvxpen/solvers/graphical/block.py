"""One block of the graphical lasso, solved until its certificate holds."""

import math
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from cvxpen.certificates.log_det import Evidence, assess_block
from cvxpen.solvers.graphical import pace, start
from cvxpen.solvers.graphical.ascent import Ascent, Breakdown, OutOfBudget
from cvxpen.terms.blocks import inverse
from cvxpen.terms.graphical import Graphical
from cvxpen.terms.packed import Packed

_HASTY_SWEEPS = 25  # Sweeps can circle on an indefinite W, so it is tested this often.
_PATIENCE = 200  # Sweeps without a new least change, after which rounding is taken to have won.


class Answer(NamedTuple):
    """A positive definite Θ, the dual point that goes with it, and what they prove."""

    precision: Packed
    W: np.ndarray
    evidence: Evidence
    sweeps: int


def solve_block(ascent: Ascent, warm: start.Warm | None) -> Answer:
    """Solve from a nearby problem's optimum, or from nothing."""
    if not ascent.problem.is_penalised:
        return _invert(ascent.problem)
    try:
        # Most problems need neither a start that is known to be definite nor exact columns.
        try:
            start.begin(ascent, warm)
            step = (warm.share, warm.stride) if warm else (1.0, 0.0)
            return _converge(ascent, pace.first_tolerance(*step), hasty=True)
        except Breakdown:
            start.make_definite(ascent)
            return _converge(ascent, 1e-12, hasty=False)
    except (Breakdown, OutOfBudget):
        return _salvage(ascent)


def _converge(ascent: Ascent, column_tol: float, hasty: bool) -> Answer:
    """Sweep until certified. A check costs about a sweep, so it waits until it should pass."""
    problem, tol = ascent.problem, ascent.settings.tol
    due, least, stalled = pace.first_due(tol, len(problem)), math.inf, 0
    certified = False
    while stalled < _PATIENCE:
        ascent.step(column_tol)
        least, stalled = min(least, ascent.change), 0 if ascent.change < least else stalled + 1
        column_tol, likely_gap = pace.forecast(column_tol, ascent.change, ascent.rate)
        if likely_gap <= due or stalled % 20 == 19:
            answer = _judge(ascent, ascent.precision())
            evidence, goal = answer.evidence, pace.goal_of(answer.evidence, tol)
            if evidence.certificate(tol).ok:
                if evidence.gap <= goal or certified:  # Once certified, the goal gets one more try.
                    return answer
                certified = True
            excess = min(evidence.gap / goal, 1e3)
            due, column_tol = min(due, 1.4 * likely_gap / excess), column_tol / math.sqrt(excess)
        if (
            hasty
            and ascent.sweeps % _HASTY_SWEEPS == 0
            and not start.is_definite(problem, ascent.W)
        ):
            break
    raise Breakdown


def _judge(ascent: Ascent, precision: Packed) -> Answer:
    evidence = assess_block(ascent.problem, precision, ascent.rows)
    return Answer(precision, ascent.rows, evidence, ascent.sweeps)


def _salvage(ascent: Ascent) -> Answer:
    """The best positive definite Θ at hand, for a solve that could not go on."""
    diagonal = Packed.of(sp.diags_array(1 / ascent.problem.variances))
    answers = (_judge(ascent, precision) for precision in (diagonal, ascent.precision()))
    return min(answers, key=lambda answer: answer.evidence.objective)


def _invert(problem: Graphical) -> Answer:
    """With no penalty off the diagonal, W is fixed."""
    W = problem.clip(problem.S, problem.variances)
    precision = inverse(W)
    if precision is None or np.max(precision.diagonal() * problem.variances) > 1e13:
        semidefinite = start.is_definite(problem, W, start.SINGULAR)
        raise start.singular(problem, W) if semidefinite else start.indefinite(problem, W)
    sparse = Packed.of(precision)
    return Answer(sparse, W, assess_block(problem, sparse, W), 0)
