"""A positive definite W with |W - S| ≤ Λ, or the reason why there is none.

An optimum exists exactly when such a W does. Inflating the variances by a factor 1 + τ always
gives one, so the search follows the optimal W as τ falls to zero. If it cannot get there, Θ grows
along a direction in which the objective falls without end, and that direction is the proof.
"""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import eigh

from cvxpen.errors import NoOptimumError
from cvxpen.solvers.graphical.ascent import Ascent, Breakdown
from cvxpen.solvers.graphical.regressions import load
from cvxpen.solvers.graphical.sweep import Fields, Iterate
from cvxpen.terms.blocks import dense_log_det, log_det
from cvxpen.terms.compiled import bare_kernel
from cvxpen.terms.graphical import Graphical
from cvxpen.terms.packed import Packed
from cvxpen.terms.vectors import Array, Indices, soft

SINGULAR = 1e-9  # On the scale of correlations, no smaller eigenvalue is sought.
_WEAK = 0.3  # A variable's squared correlations with the others, summed, on average.
_CENTRED = 1e-3
_MARGIN = 1.25  # A step is taken only if one this much longer would also stay positive definite.


# The fields of Θ at an optimum, and then W, which may have columns to spare.
Pair = tuple[Indices, np.ndarray, Array, Array]


class Warm(NamedTuple):
    """A nearby optimum, and the share of its Λ that the present problem allows.

    On a path, the present problem is `stride` times as far beyond it as it is from an earlier one.
    """

    last: Pair
    share: float
    earlier: Pair
    stride: float


def begin(ascent: Ascent, warm: Warm | None) -> None:
    """Start from a feasible W that is likely to be definite.

    A point on the way from S to a definite matrix is, if S is semidefinite. Where correlations are
    weak, S soft-thresholded is nearer to the optimum.
    """
    problem = ascent.problem
    if warm:
        resume(
            problem.S, problem.penalty, problem.variances, tuple(warm), ascent.rows, ascent.fields
        )
        return
    ascent.forget()
    if not _threshold(problem.S, problem.penalty, problem.variances**-0.5, ascent.rows):
        _shrink(problem, ascent.W)
    np.fill_diagonal(ascent.W, problem.variances)


@bare_kernel
def resume(
    S: Array,
    penalty: Array,
    variances: Array,
    warm: tuple[Any, ...],
    W: Array,
    room: Fields,
) -> None:
    """Carry on along the path's line or, without a stride, draw the last W towards S.

    `warm` holds the fields of a `Warm`.
    """
    last, share, earlier, stride = warm
    ahead = 1 + stride if stride else share
    for i in range(len(S)):
        s, limits, row = S[i], penalty[i if len(penalty) > 1 else 0], W[i]
        new, old = last[3][i], earlier[3][i]
        for j in range(len(S)):
            pull = ahead * (new[j] - s[j]) - stride * (old[j] - s[j])
            row[j] = s[j] + max(-limits[j], min(pull, limits[j]))
        row[i] = variances[i]
    load(Packed(*last[:3]), Packed(*earlier[:3]), stride, Iterate(*room[0]))


def _shrink(problem: Graphical, W: np.ndarray) -> None:
    """Go from S towards its diagonal as far as Λ allows."""
    np.multiply(problem.S, 1 - 1 / max(problem.saturation, 1), out=W)
    np.fill_diagonal(W, problem.variances)


@bare_kernel
def _threshold(S: np.ndarray, penalty: np.ndarray, units: np.ndarray, W: np.ndarray) -> bool:
    """Soft-threshold S into W, but give up unless the correlations that are left are weak."""
    total = 0.0
    for i in range(len(S)):
        s, limits, row = S[i], penalty[i % len(penalty)], W[i]
        for j in range(len(S)):
            row[j] = soft(s[j], limits[j])
            total += (row[j] * units[j] * units[i]) ** 2
        total -= (row[i] * units[i] * units[i]) ** 2
        if total > _WEAK * len(S):
            return False
    return True


def is_definite(problem: Graphical, W: np.ndarray, inflation: float = -1e-12) -> bool:
    """Whether the nearest feasible W is definite, with its diagonal times 1 + inflation."""
    return dense_log_det(problem.clip(W, problem.variances * (1 + inflation))) > -math.inf


def make_definite(ascent: Ascent) -> None:
    """Move the ascent to a feasible, positive definite W."""
    problem, W = ascent.problem, ascent.W
    definite = partial(is_definite, problem)
    ascent.forget()
    _shrink(problem, W)
    inflation, last_centre, drop = 0.05, None, 0.0
    if definite(W):
        return
    while not definite(W, inflation / 2):
        inflation *= 2
    np.fill_diagonal(W, problem.variances * (1 + inflation))
    while True:
        try:
            _centre(ascent)
        except Breakdown:
            if inflation > SINGULAR:
                raise
            raise singular(problem, W) from None
        if definite(W, -inflation / 10):
            W[:] = problem.clip(W, problem.variances)
            return
        _refuse_if_unbounded(problem, ascent.precision(), W)
        slope = 0.0 if last_centre is None else (W - last_centre) / drop
        last_centre, drop = W.copy(), 0.78 * inflation
        while not definite(W + _MARGIN * drop * slope, inflation - _MARGIN * drop):
            drop /= 2
            if drop < 1e-15 * inflation:
                raise Breakdown
        inflation -= drop
        W[:] = problem.clip(W + drop * slope, problem.variances * (1 + inflation))


def _centre(ascent: Ascent) -> None:
    ascent.step(1e-6)
    while ascent.change * len(ascent.W) > _CENTRED:
        ascent.step(1e-6)


def _refuse_if_unbounded(problem: Graphical, direction: Packed, W: np.ndarray) -> None:
    """For Z ≻ 0, no feasible W has an eigenvalue above (tr SZ + Σ Λ|Z|) / tr Z."""
    trace = direction.tocsr().diagonal() @ problem.variances
    ceiling = problem.cost(direction)[0] / trace
    # Once Z is this large, rounding hides whether it is definite, and W is as good as singular.
    if ceiling <= SINGULAR and (trace > 1 / SINGULAR or log_det(direction) > -math.inf):
        raise indefinite(problem, W) if ceiling < -SINGULAR else singular(problem, W)


def indefinite(problem: Graphical, W: np.ndarray) -> NoOptimumError:
    """The error for an S that no change within Λ makes semidefinite."""
    return NoOptimumError(
        "The objective is unbounded: S is not positive semidefinite, and the penalty is too small "
        f"to make up for it. The fault lies mostly among {_culprits(problem, W)}. "
        "Raise lam, or replace S by a positive semidefinite estimate."
    )


def singular(problem: Graphical, W: np.ndarray) -> NoOptimumError:
    """The error for an S that no change within Λ makes definite."""
    return NoOptimumError(
        "There is no optimum: S is singular to working precision, and the penalty does not make "
        "up for it, so the precision matrix grows without bound. The dependence lies mostly among "
        f"{_culprits(problem, W)}. Raise lam, or drop redundant variables."
    )


def _culprits(problem: Graphical, W: np.ndarray) -> str:
    """The variables that weigh most in the direction of least variance."""
    scale = problem.variances**-0.5
    weights = np.abs(eigh(W * scale * scale[:, None], subset_by_index=(0, 0))[1][:, 0])
    heavy = np.argsort(-weights)[: np.count_nonzero(weights > 0.1 * weights.max())]
    named = ", ".join(repr(label) for label in problem.labels[np.sort(heavy[:6])].tolist())
    return f"variables {named}" + (f" and {len(heavy) - 6} more" if len(heavy) > 6 else "")
