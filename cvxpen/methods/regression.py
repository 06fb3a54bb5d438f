"""Regression with any convex penalty."""

from collections.abc import Callable
from functools import partial
from typing import Any, Unpack

import cvxpy as cp

from cvxpen.dsl.penalties import scaled
from cvxpen.methods.sample import Options, read_sample
from cvxpen.results.coefficient_model import Constraints, Penalise
from cvxpen.results.linear_model import LinearModel
from cvxpen.results.model import redeclarable
from cvxpen.terms.vectors import Array


@redeclarable
def regression(
    X: Any,
    y: Any,
    *,
    penalty: Penalise | None = None,
    constraints: Constraints | None = None,
    lam: float | None = None,
    **options: Unpack[Options],
) -> LinearModel:
    """Minimise F(offset + b0 + Xβ) + lam · penalty(β), subject to constraints(β).

    Args:
        X: An array, a sparse matrix or a data frame. A categorical column becomes indicators.
        y: The response.
        penalty: A function from the coefficients to a convex, scalar CVXPY expression, or a
            `Penalty`.
        constraints: A function from the coefficients to a list of CVXPY constraints.
        lam: The penalty's weight. It may be left out for `path` and `cv`.
        **options: The keywords below, which every regression method takes.

    Keyword Args:
        family: "gaussian" for F = ½ Σ w_i (y_i - η_i)², or "binomial", "poisson", "huber",
            "multinomial" or "cox". With several responses or classes, β has a column for each.
        sample_weight: The row weights w, which are scaled to sum to one.
        offset: A fixed term of the linear predictor.
        penalty_factor: f_j for each column, used as given: 0 leaves it unpenalised, and inf leaves
            it out. Here the penalty acts on f_j β_j.
        lower: A lower bound on the coefficients, or one for each.
        upper: An upper bound likewise.
        standardize: Let the penalty act on s_j β_j, where s_j is the column's standard deviation.
            Coefficients, bounds and constraints stay on the original scale.
        fit_intercept: Whether there is an unpenalised b0.
        grouped: In the lasso family, select a feature for all columns of β or for none.
        ties: For "cox", the rule for tied times: "efron" or "breslow".
        strata: For "cox", a label for each row. Each stratum has its own baseline hazard.
        huber_delta: For "huber", the residual beyond which the loss is linear.
    """
    for name, function in ("penalty", penalty), ("constraints", constraints):
        if function is not None and not callable(function):
            raise TypeError(f"{name} must be a function of the coefficients, such as lambda b: ...")
    sample = read_sample(X, y, **options)
    if penalty is None:
        penalty, lam = _nothing, 0.0 if lam is None else lam
    weighted = partial(_with_factors, penalty=penalty, factors=sample.limits.factor)
    return LinearModel("regression", sample, weighted, lam, constraints=constraints)


def _with_factors(
    beta: cp.Expression, penalty: Callable[..., Any], factors: Array
) -> cp.Expression:
    return penalty(scaled(factors, beta, "f"))


def _nothing(beta: cp.Expression) -> cp.Expression:
    return cp.Constant(0.0)
