"""Sparse inverse covariance."""

from functools import partial
from typing import Any

import cvxpy as cp
import numpy as np

from cvxpen.data.arrays import read_flag, read_floats
from cvxpen.data.covariance import Covariance, read_covariance, read_pair_weights, read_zeros
from cvxpen.dsl.declaration import Declaration
from cvxpen.dsl.log_det import TraceProduct, WeightedNorm1
from cvxpen.results.graphical.model import GraphicalModel
from cvxpen.results.model import redeclarable
from cvxpen.terms.vectors import Array, Indices


@redeclarable
def graphical_lasso(
    S: Any = None,
    *,
    data: Any = None,
    lam: Any = None,
    penalize_diagonal: bool = True,
    zeros: Any = None,
    penalty_factor: Any = None,
    standardize: bool = False,
    sample_weight: Any = None,
    n_samples: float | None = None,
) -> GraphicalModel:
    """Estimate a sparse precision matrix Θ (Friedman, Hastie and Tibshirani, 2008).

    Minimise -log det Θ + tr(SΘ) + lam Σ_ij f_ij |Θ_ij|. The sum counts each edge twice.

    Args:
        S: A symmetric matrix or frame, used as given. It need not be positive semidefinite.
        data: Rows of observations instead. S is then their covariance, divided by n.
        lam: A number. A symmetric matrix is short for ``lam=1`` with it as `penalty_factor`.
        penalize_diagonal: If False, f_ii = 0, as in scikit-learn.
        zeros: Pairs of variables, by position or name, between which there is to be no edge;
            or a boolean mask of them.
        penalty_factor: The symmetric matrix f. By default, all ones.
        standardize: Replace S by its correlation matrix, so Θ is that of standardised variables.
        sample_weight: A weight for each row of `data`.
        n_samples: The number of observations, for `ebic`. By default, the rows of `data`.
    """
    standardize = read_flag(standardize, "standardize")
    covariance = read_covariance(S, data, standardize, sample_weight, n_samples)
    schema, p = covariance.schema, covariance.schema.size
    factors = np.ones((1, p))
    if penalty_factor is not None:
        factors = read_pair_weights(penalty_factor, "penalty_factor", schema)
    if not np.isscalar(lam) and read_floats(lam, "lam").shape not in ((), (1,)):
        lam, factors = 1.0, factors * read_pair_weights(lam, "lam", schema)
    penalised = read_flag(penalize_diagonal, "penalize_diagonal")
    diagonal = penalised * np.broadcast_to(factors, (p, p)).diagonal()
    declare = partial(_problem, factors, diagonal, read_zeros(zeros, schema))
    return GraphicalModel(covariance, declare, lam)


def _problem(
    factors: Array,
    diagonal: Array,
    zeros: Indices,
    theta: cp.Variable,
    covariance: Covariance,
    lam: cp.Parameter,
) -> cp.Problem:
    loss = TraceProduct(theta, covariance.S, covariance.labels) - cp.log_det(theta)
    penalty = WeightedNorm1(theta, factors, diagonal)
    constraints = [theta[tuple(zeros)] == 0] if zeros.size else []
    return Declaration(cp.Minimize(loss + lam * penalty), constraints)
