"""Penalties as CVXPY expressions."""

import cvxpy as cp
import numpy as np

from cvxpen.data.groups import Groups
from cvxpen.dsl.atoms import GroupNorms
from cvxpen.dsl.trees import constant
from cvxpen.terms.vectors import Array


def scaled(factors: Array, x: cp.Expression, name: str) -> cp.Expression:
    """factors * x, entry by entry."""
    return x if (factors == 1).all() else cp.multiply(constant(factors, name), x)


def mixture(*parts: tuple[float, cp.Expression]) -> cp.Expression:
    """Σ share * part, leaving out the parts that have no share."""
    terms = [part if share == 1 else share * part for share, part in parts if share]
    return sum(terms[1:], terms[0])


def l1_norm(beta: cp.Expression, factors: Array) -> cp.Expression:
    """Σ_j f_j |β_j|."""
    return cp.norm1(scaled(factors, beta, "f"))


def ridge(beta: cp.Expression, factors: Array) -> cp.Expression:
    """Σ_j f_j β_j²."""
    return cp.sum_squares(scaled(np.sqrt(factors), beta, "sqrt(f)"))


def group_norm(beta: cp.Expression, groups: Groups) -> cp.Expression:
    """Σ_g ω_g ‖β_g‖₂."""
    return constant(groups.weights, "omega") @ GroupNorms(beta, groups.members, groups.starts)
