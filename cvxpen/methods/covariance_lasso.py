"""The lasso and the elastic net from summary statistics."""

from functools import partial
from typing import Any

import cvxpy as cp
import numpy as np

from cvxpen.data.arrays import read_flag, read_number, read_symmetric, read_vector
from cvxpen.data.limits import read_limits
from cvxpen.data.row_labels import rows_as_columns
from cvxpen.data.schema import read_continuous
from cvxpen.dsl.trees import constant
from cvxpen.families.gaussian import Gaussian
from cvxpen.methods.elastic_net import elastic_penalty
from cvxpen.results.coefficient_model import CoefficientModel, Coefficients
from cvxpen.results.fit import Layout
from cvxpen.terms.matrices import dense


def covariance_lasso(
    G: Any,
    c: Any,
    *,
    lam: float | None = None,
    l1_ratio: float = 1.0,
    penalty_factor: Any = None,
    lower: Any = None,
    upper: Any = None,
    standardize: bool = False,
) -> CoefficientModel:
    """Minimise β'Gβ/2 - c'β + lam Σ_j f_j [r |β_j| + (1 - r)/2 β_j²], with r = l1_ratio.

    With G = X'X/n and c = X'y/n for centred data, the coefficients are those of `elastic_net`.
    G must be positive semidefinite. With `standardize`, the penalty acts on sqrt(G_jj) β_j.
    """
    matrix, schema = read_continuous(G, "G", "G must be a square matrix of numbers.")
    gram = read_symmetric(rows_as_columns(dense(matrix), G), "G")
    if gram.diagonal().min() < 0:
        column = schema.describe(gram.diagonal().argmin())
        raise ValueError(f"G is not positive semidefinite: {column} has a negative variance.")
    if (named := schema.by_name(c, "c")) is not None:
        c = schema.read_per_feature(named, "c", np.nan)
    cross, limits = (
        read_vector(c, "c", len(gram)),
        read_limits(schema, penalty_factor, lower, upper),
    )
    mix = read_number(l1_ratio, "l1_ratio", high=1)
    spreads = (
        np.sqrt(gram.diagonal()) if read_flag(standardize, "standardize") else np.ones(len(gram))
    )

    coefficients = Coefficients(Layout("covariance_lasso", schema, Gaussian()), limits, spreads)
    beta = coefficients.variable
    loss = (
        cp.quad_form(beta, constant(gram, "G"), assume_PSD=True) / 2 - constant(cross, "c") @ beta
    )
    penalty = partial(elastic_penalty, factors=limits.factor, l1_ratio=mix)
    return CoefficientModel(coefficients, loss, penalty, lam)
