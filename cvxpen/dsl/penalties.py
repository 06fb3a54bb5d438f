"""Penalties as CVXPY expressions. β_j is an entry of a vector, or a row of a matrix."""

from collections.abc import Callable
from dataclasses import replace

import cvxpy as cp
import numpy as np

from cvxpen.data.groups import Groups
from cvxpen.dsl.atoms import GroupNorms
from cvxpen.dsl.trees import constant, total
from cvxpen.terms.vectors import Array, ranges


def scaled(factors: Array, x: cp.Expression, name: str) -> cp.Expression:
    """Each f_j x_j."""
    if (factors == 1).all():
        return x
    by_row = factors.ndim < x.ndim
    factors = factors[:, None].repeat(x.shape[1], axis=1) if by_row else factors
    return cp.multiply(constant(factors, name), x)


def mixture(*parts: tuple[float, Callable[[], cp.Expression]]) -> cp.Expression:
    """Σ share * part(). A part that has no share is never built."""
    return total([part() if share == 1 else share * part() for share, part in parts if share])


def l1_norm(beta: cp.Expression, factors: Array, grouped: bool = False) -> cp.Expression:
    """Σ_j f_j ‖β_j‖₁, or if each row is grouped, Σ_j f_j ‖β_j‖₂."""
    if grouped and beta.ndim == 2:
        return constant(factors, "f") @ cp.norm(beta, 2, axis=1)
    return cp.norm1(scaled(factors, beta, "f"))


def ridge(beta: cp.Expression, factors: Array) -> cp.Expression:
    """Σ_j f_j ‖β_j‖²."""
    return cp.sum_squares(scaled(np.sqrt(factors), beta, "sqrt(f)"))


def group_norm(beta: cp.Expression, groups: Groups) -> cp.Expression:
    """Σ_g ω_g ‖β_g‖₂, over all the entries of a group's rows."""
    if beta.ndim == 2:
        beta, groups = cp.vec(beta, order="C"), widened(groups, beta.shape[1])
    return constant(groups.weights, "omega") @ GroupNorms(beta, groups.members, groups.starts)


def widened(groups: Groups, width: int) -> Groups:
    """Groups of the rows of a matrix with this many columns, as groups of its entries."""
    members = ranges(width * groups.members, np.full(len(groups.members), width))
    return replace(groups, members=members, starts=width * groups.starts)
