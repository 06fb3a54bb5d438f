"""The estimators that select interactions. F is the family's mean loss."""

from typing import Any

import scipy.sparse as sp
from sklearn.utils.validation import check_is_fitted

from cvxpen.estimators.base import CrossValidated, Fixed, parameters
from cvxpen.estimators.supervised import (
    Classifier,
    Light,
    Regressor,
    Supervised,
)
from cvxpen.methods.glinternet import glinternet
from cvxpen.methods.hiernet import hiernet


@parameters
class Interacting(Supervised):
    """η = intercept_ + x @ coef_ + x @ interaction_coef_ @ x, for a row x of features."""

    _many_outputs = False

    @property
    def interactions_(self) -> list[tuple[int, int]]:
        """The pairs of columns j < k that interact."""
        check_is_fitted(self)
        return self.fit_.interactions

    @property
    def interaction_coef_(self) -> sp.csr_array:
        """The coefficient of each product of features, as a sparse upper triangular matrix."""
        check_is_fitted(self)
        return self.fit_.interaction_coef


@parameters
class _HierNet(Interacting):
    hierarchy: str = "strong"
    diagonal: bool = False
    _method = hiernet


@parameters
class HierNet(_HierNet, Regressor, Fixed):
    """Minimise F + alpha [Σ_j max(|β_j|, ‖Θ_j‖₁) + Σ_jk W_jk |Θ_jk|]. See `cvxpen.hiernet`."""


@parameters
class HierNetCV(_HierNet, Regressor, CrossValidated):
    """`HierNet`, with alpha chosen by cross-validation."""


@parameters
class HierNetClassifier(_HierNet, Classifier, Light):
    """`HierNet` with the logistic loss, for two classes."""


@parameters
class HierNetClassifierCV(_HierNet, Classifier, CrossValidated):
    """`HierNetClassifier`, with alpha chosen by cross-validation."""


@parameters
class _Glinternet(Interacting):
    categorical: Any = None
    candidates: Any = None
    pairs: Any = None
    _method = glinternet


@parameters
class Glinternet(_Glinternet, Regressor, Fixed):
    """Minimise F + alpha Σ_g ‖w_g‖₂ over columns and their pairs. See `cvxpen.glinternet`."""


@parameters
class GlinternetCV(_Glinternet, Regressor, CrossValidated):
    """`Glinternet`, with alpha chosen by cross-validation."""


@parameters
class GlinternetClassifier(_Glinternet, Classifier, Light):
    """`Glinternet` with the logistic loss, for two classes."""


@parameters
class GlinternetClassifierCV(_Glinternet, Classifier, CrossValidated):
    """`GlinternetClassifier`, with alpha chosen by cross-validation."""
