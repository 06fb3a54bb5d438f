"""The pretrained lasso's estimators."""

from typing import Any, ClassVar

import numpy as np
from scipy.special import log_expit

from cvxpen.data.arrays import read_number
from cvxpen.estimators.base import CrossValidated, Fixed, own, parameters
from cvxpen.estimators.linear import Linear
from cvxpen.estimators.supervised import (
    Light,
    LinearClassifier,
    LinearRegressor,
)
from cvxpen.methods.pretrained_lasso import pretrained_lasso
from cvxpen.results.model import Model
from cvxpen.terms.vectors import Array


@parameters
class _PretrainedLasso(Linear):
    pretrain: Any = 0.5
    alpha_overall: float | None = own(None)
    inner_cv: Any = own(None)
    seed: int = 0
    _least_rows = 2  # the overall fit is made without each fold

    # With metadata routing on, the groups reach every method without being asked for.
    __metadata_request__fit: ClassVar = {"sample_groups": True}
    __metadata_request__score: ClassVar = {"sample_groups": True}
    __metadata_request__predict: ClassVar = {"sample_groups": True}
    __metadata_request__predict_proba: ClassVar = {"sample_groups": True}
    __metadata_request__predict_log_proba: ClassVar = {"sample_groups": True}
    __metadata_request__decision_function: ClassVar = {"sample_groups": True}

    def _declare(self, X: Any, y: Any, **arguments: Any) -> Model[Any]:
        family, given = arguments["family"], arguments.get("sample_groups") is not None
        responses = np.asarray(y).size // X.shape[0] if family == "gaussian" else 1
        self._by_output = not given and (family == "multinomial" or responses > 1)
        self._one_group = not given and not self._by_output
        if self.alpha_overall is not None:
            arguments["lam_overall"] = read_number(self.alpha_overall, "alpha_overall")
        return pretrained_lasso(X, y, foldid=self.inner_cv, **self._inputs(X, arguments)[1])

    def _inputs(self, X: Any, per_row: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
        if not self._one_group:
            return X, per_row
        if per_row.get("sample_groups") is not None:
            raise ValueError("This estimator was fitted without sample_groups, so it takes none.")
        return X, per_row | {"sample_groups": np.zeros(X.shape[0], int)}

    def _coef(self) -> Array:
        coef = np.moveaxis(self.fit_.coef, 1, -1)
        return coef[0] if self._one_group else coef

    def _intercept(self) -> Any:
        return self.fit_.intercept[0] if self._one_group else self.fit_.intercept

    def _log_weights(self, eta: Array) -> Array:
        return log_expit(eta) if self._by_output else eta  # each class was fitted against the rest


@parameters
class PretrainedLasso(_PretrainedLasso, LinearRegressor, Fixed):
    """A lasso for each group that borrows from one for all. See `cvxpen.pretrained_lasso`.

    Pass `sample_groups` to `fit` and `predict`, and `coef_` has a row for each group. Without them
    the groups are the responses or classes, or else all rows are one group.

    Args:
        alpha_overall: The overall lasso's alpha. Left out, it is chosen by cross-validation.
        inner_cv: The folds of the overall lasso: a count, ten by default, or a label for each row.
    """


@parameters
class PretrainedLassoCV(_PretrainedLasso, LinearRegressor, CrossValidated):
    """`PretrainedLasso`, with alpha chosen by cross-validation."""


@parameters
class PretrainedLassoClassifier(_PretrainedLasso, LinearClassifier, Light):
    """`PretrainedLasso` with the logistic loss."""


@parameters
class PretrainedLassoClassifierCV(_PretrainedLasso, LinearClassifier, CrossValidated):
    """`PretrainedLassoClassifier`, with alpha chosen by cross-validation."""
