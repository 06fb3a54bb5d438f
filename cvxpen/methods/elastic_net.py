"""The lasso and the elastic net."""

import math
from functools import partial
from typing import Any, Unpack

import cvxpy as cp

from cvxpen.data.arrays import read_number
from cvxpen.dsl.penalties import l1_norm, mixture, ridge
from cvxpen.methods.sample import Options, read_sample
from cvxpen.results.linear_model import LinearModel
from cvxpen.results.model import redeclarable
from cvxpen.terms.vectors import Array


@redeclarable
def lasso(X: Any, y: Any, *, lam: float | None = None, **options: Unpack[Options]) -> LinearModel:
    """Minimise F(η) + lam Σ_j f_j |β_j| (Tibshirani, 1996).

    For several gaussian responses or a grouped multinomial, |β_j| is the length of row j. See
    `regression` for F and the options.
    """
    sample = read_sample(X, y, **options)
    penalty = partial(l1_norm, factors=sample.limits.factor, grouped=sample.selects_rows)
    return LinearModel("lasso", sample, penalty, lam)


@redeclarable
def elastic_net(
    X: Any, y: Any, *, lam: float | None = None, l1_ratio: float = 0.5, **options: Unpack[Options]
) -> LinearModel:
    """Minimise F(η) + lam Σ_j f_j [r |β_j| + (1 - r)/2 β_j²] with r = l1_ratio.

    From Zou and Hastie (2005). Rows are as in `lasso`. See `regression` for F and the options.
    """
    sample, mix = read_sample(X, y, **options), read_number(l1_ratio, "l1_ratio", high=1)
    penalty = partial(
        elastic_penalty, factors=sample.limits.factor, l1_ratio=mix, grouped=sample.selects_rows
    )
    return LinearModel("elastic_net", sample, penalty, lam)


def elastic_penalty(
    beta: cp.Expression, factors: Array, l1_ratio: float, grouped: bool = False
) -> cp.Expression:
    """Σ_j f_j [r |β_j| + (1 - r)/2 β_j²]."""
    return mixture(
        (l1_ratio, lambda: l1_norm(beta, factors, grouped)),
        ((1 - l1_ratio) / 2, lambda: ridge(beta, factors)),
    )


def grouping_bound(
    correlation: float, residual_norm: float, n: int, lam: float, l1_ratio: float
) -> float:
    """How far apart the elastic net can put two non-zero coefficients of the same sign:

        |β_j - β_k| <= sqrt(2 (1 - correlation)) · ‖y - η‖ / (sqrt(n) · lam · (1 - l1_ratio))

    It holds for a gaussian fit whose columns have squared length n, with penalty factors of one
    and no active bounds. Without a ridge part there is no bound, and the result is infinite.
    """
    apart = math.sqrt(2 * (1 - read_number(correlation, "correlation", -1, 1)))
    residual = read_number(residual_norm, "residual_norm") / math.sqrt(read_number(n, "n", 1))
    curvature = read_number(lam, "lam") * (1 - read_number(l1_ratio, "l1_ratio", high=1))
    return apart * residual / curvature if curvature else math.inf
