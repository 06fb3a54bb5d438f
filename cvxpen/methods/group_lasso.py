"""The group lasso, and its sparse and overlapping forms."""

from dataclasses import replace
from functools import partial
from typing import Any, Unpack

import cvxpy as cp
import numpy as np

from cvxpen.data.arrays import read_number
from cvxpen.data.groups import Groups, read_groups
from cvxpen.dsl.penalties import group_norm, l1_norm, mixture, ridge, scaled
from cvxpen.methods.sample import Options, read_sample
from cvxpen.results.linear_model import LinearModel
from cvxpen.results.model import redeclarable
from cvxpen.terms.vectors import Array


@redeclarable
def group_lasso(
    X: Any,
    y: Any,
    *,
    groups: Any = None,
    lam: float | None = None,
    l1_ratio: float = 1.0,
    group_weights: Any = None,
    **options: Unpack[Options],
) -> LinearModel:
    """Select whole groups (Yuan and Lin, 2006). With r = l1_ratio, minimise

        F(η) + lam Σ_g ω_g [r ‖β_g‖₂ + (1 - r)/2 ‖β_g‖²].

    Args:
        groups: A label for each column, a list of column lists, or a mapping from names to
            columns. Left out, each column is a group, and so is each categorical column of a frame.
        group_weights: ω, which is 1 by default. A list follows the sorted labels or the order of
            the lists; a mapping goes by name; "sqrt" is the root of each group's size.

    Penalty factors make it r ‖f_g β_g‖₂ + (1 - r)/2 Σ f_j β_j², so that groups of one give
    `elastic_net`. With several responses or classes, a group holds its features' coefficients for
    all of them. See `regression` for F and the other options.
    """
    sample = read_sample(X, y, **options)
    found = read_groups(groups, group_weights, sample.schema, "group_lasso")
    mix = read_number(l1_ratio, "l1_ratio", high=1)
    penalty = partial(_group_penalty, groups=found, factors=sample.limits.factor, l1_ratio=mix)
    return LinearModel("group_lasso", sample, penalty, lam, found)


def _group_penalty(
    beta: cp.Expression, groups: Groups, factors: Array, l1_ratio: float
) -> cp.Expression:
    return mixture(
        (l1_ratio, lambda: group_norm(scaled(factors, beta, "f"), groups)),
        ((1 - l1_ratio) / 2, lambda: ridge(beta, factors * groups.by_member(groups.weights))),
    )


@redeclarable
def sparse_group_lasso(
    X: Any,
    y: Any,
    *,
    groups: Any = None,
    lam: float | None = None,
    l1_ratio: float = 0.5,
    group_weights: Any = None,
    **options: Unpack[Options],
) -> LinearModel:
    """Select groups, and features within them (Simon et al., 2013). With r = l1_ratio, minimise

        F(η) + lam [(1 - r) Σ_g ω_g ‖β_g‖₂ + r Σ_j f_j |β_j|].

    See `group_lasso` for the groups, and `regression` for F and the other options.
    """
    sample = read_sample(X, y, **options)
    found = read_groups(groups, group_weights, sample.schema, "sparse_group_lasso")
    mix = read_number(l1_ratio, "l1_ratio", high=1)
    penalty = partial(
        _sparse_group_penalty,
        groups=found,
        factors=sample.limits.factor,
        l1_ratio=mix,
        grouped=sample.grouped,
    )
    return LinearModel("sparse_group_lasso", sample, penalty, lam, found)


def _sparse_group_penalty(
    beta: cp.Expression, groups: Groups, factors: Array, l1_ratio: float, grouped: bool
) -> cp.Expression:
    return mixture(
        (1 - l1_ratio, lambda: group_norm(beta, groups)),
        (l1_ratio, lambda: l1_norm(beta, factors, grouped)),
    )


@redeclarable
def overlapping_group_lasso(
    X: Any,
    y: Any,
    *,
    groups: Any = None,
    lam: float | None = None,
    group_weights: Any = None,
    **options: Unpack[Options],
) -> LinearModel:
    """Select a union of overlapping groups (Jacob, Obozinski and Vert, 2009). Minimise

        F(η) + lam Σ_g ω_g ‖f_g v_g‖₂,  where β = Σ_g v_g and v_g is zero outside group g.

    This is the latent form. The sum of norms Σ_g ‖β_g‖₂ is another penalty, which `regression`
    takes. See `group_lasso` for the groups, and `regression` for F and the other options.
    """
    sample, method = read_sample(X, y, **options), "overlapping_group_lasso"
    found = read_groups(groups, group_weights, sample.schema, method, overlap=True)
    copies = replace(found, members=np.arange(len(found.members)))
    penalty = partial(_latent_penalty, groups=copies, factors=sample.limits.factor[found.members])
    return LinearModel(method, sample, penalty, lam, copies, latent=found.members)


def _latent_penalty(parts: cp.Expression, groups: Groups, factors: Array) -> cp.Expression:
    return group_norm(scaled(factors, parts, "f"), groups)
