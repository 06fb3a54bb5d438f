"""The least lam at which nothing penalised has entered."""

from typing import NamedTuple

import numpy as np

from cvxpen.solvers.working_set.path import Start, solve_restricted
from cvxpen.terms.points import evaluate
from cvxpen.terms.regression import Regression, gauge_groups, scores_of
from cvxpen.terms.separable import UNRESISTED, Separable
from cvxpen.terms.vectors import Indices

_RIDGE_AS_LASSO = 1e-3  # a ridge path starts where a lasso part this small would empty the model
_RECHECKED = 8


class Onset(NamedTuple):
    """lam_max, a finite lam to start a path from, and the fit with nothing penalised in it."""

    lam_max: float
    start: float
    null: Start


def find_onset(problem: Regression, loose: Indices) -> Onset:
    """The onset of a penalty. `loose` has the groups that are partly free, or have a fixed l1."""
    features, one = problem.features, np.ones(1)
    held = np.union1d(features.required(1.0), loose)
    restricted = problem.restrict(held)[1]
    penalty = restricted.penalty
    free, rest = _moving(penalty).unpenalised(1.0), penalty.resting_point()
    lower, upper = np.where(free, penalty.lower, rest), np.where(free, penalty.upper, rest)
    pinned = restricted._replace(penalty=penalty._replace(lower=lower, upper=upper))
    null = Start(held, solve_restricted(pinned, 0.0, 1e-12))
    residual = evaluate(pinned, null.values[None]).residuals

    # The scan only names the candidates: centred columns give their gauges to the last digit.
    groups = np.union1d(held, features.scan(residual, one, held, _RECHECKED + len(held)).groups)
    restricted = problem.restrict(groups)[1]
    penalty, fixed = _moving(restricted.penalty), restricted.penalty.l1[:, 0]
    scores = scores_of(restricted, residual[0]) - restricted.penalty.tilt[:, 0]
    scores -= scores.clip(-fixed, fixed)
    rest, free = penalty.resting_point(), penalty.unpenalised(1.0)
    scores[free | (penalty.lower == penalty.upper)] = 0.0
    # Away from zero, a coordinate leaves its bound when the pull beats the penalty's slope there.
    scores = np.where(rest == 0, scores, np.maximum(scores * np.sign(rest), 0.0) * np.sign(rest))
    l1 = penalty.l1 + penalty.ridge * np.abs(rest)[:, None]
    lower, upper = penalty.lower - rest, penalty.upper - rest
    shifted = penalty._replace(l1=l1, lower=lower, upper=upper)
    softened = shifted._replace(
        l1=l1 + _RIDGE_AS_LASSO * penalty.ridge * ~penalty.kinked(1.0)[:, None]
    )
    nowhere = np.zeros(len(groups), bool)
    lam_max, start = (
        gauge_groups(p, scores[None], one, nowhere)[0].item() for p in (shifted, softened)
    )
    bent = (np.repeat(penalty.weight[:, 1], penalty.sizes()) * rest).any()
    return Onset(np.inf if bent or lam_max > np.sqrt(UNRESISTED) else lam_max, start, null)


def _moving(penalty: Separable) -> Separable:
    """The penalty without the linear terms and absolute values that lam does not weight."""
    return penalty._replace(l1=penalty.l1 * (0, 1), tilt=penalty.tilt * (0, 1))
