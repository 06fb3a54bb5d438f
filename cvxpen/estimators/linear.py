"""The estimators of the penalties on a linear predictor. F is the family's mean loss."""

from typing import Any

import cvxpy as cp

from cvxpen.estimators.base import CrossValidated, Fixed, parameters
from cvxpen.estimators.supervised import (
    Classifier,
    Light,
    LinearClassifier,
    LinearRegressor,
    Supervised,
)
from cvxpen.methods.elastic_net import elastic_net, lasso
from cvxpen.methods.group_lasso import group_lasso, overlapping_group_lasso, sparse_group_lasso
from cvxpen.methods.regression import regression
from cvxpen.methods.unilasso import unilasso


@parameters
class Linear(Supervised):
    """The options that `cvxpen.regression` describes."""

    fit_intercept: bool = True
    standardize: bool = False
    penalty_factor: Any = None
    lower: Any = None
    upper: Any = None


@parameters
class _Lasso(Linear):
    _method = lasso


@parameters
class Lasso(_Lasso, LinearRegressor, Fixed):
    """Minimise F + alpha Σ_j |β_j|. See `cvxpen.lasso`."""


@parameters
class LassoCV(_Lasso, LinearRegressor, CrossValidated):
    """`Lasso`, with alpha chosen by cross-validation."""


@parameters
class LassoClassifier(_Lasso, LinearClassifier, Light):
    """`Lasso` with the logistic loss."""


@parameters
class LassoClassifierCV(_Lasso, LinearClassifier, CrossValidated):
    """`LassoClassifier`, with alpha chosen by cross-validation."""


@parameters
class _ElasticNet(Linear):
    l1_ratio: Any = 0.5
    _method = elastic_net


@parameters
class ElasticNet(_ElasticNet, LinearRegressor, Fixed):
    """Minimise F + alpha Σ_j [r |β_j| + (1 - r)/2 β_j²], r = l1_ratio. See `cvxpen.elastic_net`."""


@parameters
class ElasticNetCV(_ElasticNet, LinearRegressor, CrossValidated):
    """`ElasticNet`, with alpha chosen by cross-validation."""


@parameters
class ElasticNetClassifier(_ElasticNet, LinearClassifier, Light):
    """`ElasticNet` with the logistic loss."""


@parameters
class ElasticNetClassifierCV(_ElasticNet, LinearClassifier, CrossValidated):
    """`ElasticNetClassifier`, with alpha chosen by cross-validation."""


@parameters
class _GroupLasso(Linear):
    groups: Any = None
    group_weights: Any = None
    l1_ratio: Any = 1.0
    _method = group_lasso


@parameters
class GroupLasso(_GroupLasso, LinearRegressor, Fixed):
    """Minimise F + alpha Σ_g ω_g [r ‖β_g‖₂ + (1 - r)/2 ‖β_g‖²]. See `cvxpen.group_lasso`."""


@parameters
class GroupLassoCV(_GroupLasso, LinearRegressor, CrossValidated):
    """`GroupLasso`, with alpha chosen by cross-validation."""


@parameters
class GroupLassoClassifier(_GroupLasso, LinearClassifier, Light):
    """`GroupLasso` with the logistic loss."""


@parameters
class GroupLassoClassifierCV(_GroupLasso, LinearClassifier, CrossValidated):
    """`GroupLassoClassifier`, with alpha chosen by cross-validation."""


@parameters
class _SparseGroupLasso(Linear):
    groups: Any = None
    group_weights: Any = None
    l1_ratio: Any = 0.5
    _method = sparse_group_lasso


@parameters
class SparseGroupLasso(_SparseGroupLasso, LinearRegressor, Fixed):
    """Minimise F + alpha [(1 - r) Σ_g ω_g ‖β_g‖₂ + r ‖β‖₁]. See `cvxpen.sparse_group_lasso`."""


@parameters
class SparseGroupLassoCV(_SparseGroupLasso, LinearRegressor, CrossValidated):
    """`SparseGroupLasso`, with alpha chosen by cross-validation."""


@parameters
class SparseGroupLassoClassifier(_SparseGroupLasso, LinearClassifier, Light):
    """`SparseGroupLasso` with the logistic loss."""


@parameters
class SparseGroupLassoClassifierCV(_SparseGroupLasso, LinearClassifier, CrossValidated):
    """`SparseGroupLassoClassifier`, with alpha chosen by cross-validation."""


@parameters
class _OverlappingGroupLasso(Linear):
    groups: Any = None
    group_weights: Any = None
    _method = overlapping_group_lasso


@parameters
class OverlappingGroupLasso(_OverlappingGroupLasso, LinearRegressor, Fixed):
    """Minimise F + alpha Σ_g ω_g ‖v_g‖₂, β = Σ_g v_g. See `cvxpen.overlapping_group_lasso`."""


@parameters
class OverlappingGroupLassoCV(_OverlappingGroupLasso, LinearRegressor, CrossValidated):
    """`OverlappingGroupLasso`, with alpha chosen by cross-validation."""


@parameters
class OverlappingGroupLassoClassifier(_OverlappingGroupLasso, LinearClassifier, Light):
    """`OverlappingGroupLasso` with the logistic loss."""


@parameters
class OverlappingGroupLassoClassifierCV(_OverlappingGroupLasso, LinearClassifier, CrossValidated):
    """`OverlappingGroupLassoClassifier`, with alpha chosen by cross-validation."""


@parameters
class _UniLasso(Linear):
    loo: bool = True
    _many_outputs = False
    _method = unilasso


@parameters
class UniLasso(_UniLasso, LinearRegressor, Fixed):
    """Minimise F(θ0 + Φθ) + alpha Σ_j θ_j over θ >= 0. See `cvxpen.unilasso`."""


@parameters
class UniLassoCV(_UniLasso, LinearRegressor, CrossValidated):
    """`UniLasso`, with alpha chosen by cross-validation."""


@parameters
class UniLassoClassifier(_UniLasso, Classifier, Light):
    """`UniLasso` with the logistic loss, for two classes."""


@parameters
class UniLassoClassifierCV(_UniLasso, Classifier, CrossValidated):
    """`UniLassoClassifier`, with alpha chosen by cross-validation."""


@parameters
class _CustomPenalty(Linear):
    penalty: Any = cp.norm1
    constraints: Any = None
    _method = regression


@parameters
class CustomPenalty(_CustomPenalty, LinearRegressor, Fixed):
    """Minimise F + alpha · penalty(β), subject to constraints(β). See `cvxpen.regression`."""


@parameters
class CustomPenaltyCV(_CustomPenalty, LinearRegressor, CrossValidated):
    """`CustomPenalty`, with alpha chosen by cross-validation."""


@parameters
class CustomPenaltyClassifier(_CustomPenalty, LinearClassifier, Light):
    """`CustomPenalty` with the logistic loss."""


@parameters
class CustomPenaltyClassifierCV(_CustomPenalty, LinearClassifier, CrossValidated):
    """`CustomPenaltyClassifier`, with alpha chosen by cross-validation."""
