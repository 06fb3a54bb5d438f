"""Regressors and classifiers: how y is read, and what is predicted."""

from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import log_expit, log_softmax
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.metrics import accuracy_score, d2_tweedie_score, r2_score
from sklearn.utils import Tags, assert_all_finite
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d

from cvxpen.data.arrays import read_weights
from cvxpen.data.labels import read_labels
from cvxpen.data.row_labels import check_row_order, row_labels
from cvxpen.estimators.base import Estimator, Fixed, is_frame, own, parameters
from cvxpen.families.cox import Cox
from cvxpen.results.folds import Rows
from cvxpen.results.measures import read_measure
from cvxpen.terms.vectors import Array


@parameters
class Supervised(Estimator):
    """An estimator of y from X.

    Whatever else has an entry for each row is a keyword of `fit` and of the predicting methods:
    `offset`, `strata` (Cox) and `sample_groups` (the pretrained lasso).
    """

    # These tell scikit-learn's metadata routing what the keywords may be.
    __metadata_request__fit: ClassVar[dict] = {"offset": None, "strata": None}
    __metadata_request__score: ClassVar[dict] = {"offset": None, "strata": None}
    __metadata_request__predict: ClassVar[dict] = {"offset": None}

    _many_outputs: ClassVar[bool] = True  # whether the method takes several responses or classes

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **per_row: Any) -> Self:
        """Declare the method's model on these data, and solve it."""
        X = self._read_training(X)
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        if unknown := per_row.keys() - {"offset", "strata", "sample_groups"}:
            raise TypeError(f"fit() got an unexpected keyword argument {min(unknown)!r}.")
        check_row_order(row_labels(X), y=y)
        y, options = self._read_target(y)
        self._fit(X, y, sample_weight=sample_weight, **options, **per_row)
        return self

    @property
    def coef_names_(self) -> list[str]:
        """The feature along the last axis of `coef_`. An indicator is called ``column=level``."""
        check_is_fitted(self)
        return self.fit_.feature_names

    def _read_target(self, y: Any) -> tuple[Any, dict[str, Any]]:
        """y for the method, and the arguments that follow from it."""
        raise NotImplementedError

    def _coef(self) -> Array:
        """The coefficients, with the features along the last axis."""
        return self.fit_.coef.T

    def _intercept(self) -> Any:
        return self.fit_.intercept

    def _inputs(self, X: Any, per_row: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
        """New rows, as the fit takes them."""
        return X, per_row

    def _ask(self, question: str, X: Any, per_row: dict[str, Any]) -> Any:
        X, per_row = self._inputs(self._read_new(X), per_row)
        return getattr(self.fit_, question)(X, **per_row)


@parameters
class Regressor(RegressorMixin, Supervised):
    """Predicts the mean of a "gaussian", "huber" or "poisson" `family`, or a "cox" relative hazard.

    Attributes:
        coef_: A coefficient for each feature, with a row for each response if there are several.
        intercept_: A number, or one for each response.
    """

    family: str = "gaussian"

    @property
    def coef_(self) -> Array:
        check_is_fitted(self)
        return self._coef()

    @property
    def intercept_(self) -> Any:
        check_is_fitted(self)
        return self._intercept()

    def predict(self, X: Any, **per_row: Any) -> Array:
        """The mean response, or for Cox the hazard relative to the baseline."""
        return self._ask("predict", X, per_row)

    def score(self, X: Any, y: Any, sample_weight: Any = None, **per_row: Any) -> float:
        """R². For Poisson, the share of deviance explained; for Cox, the concordance."""
        if self.family == "cox":
            strata = per_row.pop("strata", per_row.get("sample_groups"))
            return _concordance(y, self._ask("linear_predictor", X, per_row), sample_weight, strata)
        mean = self.predict(X, **per_row)
        if self.family == "poisson":
            return d2_tweedie_score(y, mean, sample_weight=sample_weight, power=1)
        return r2_score(y, mean, sample_weight=sample_weight)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = self._many_outputs and self.family == "gaussian"
        tags.target_tags.positive_only = self.family == "poisson"
        return tags

    def _read_target(self, y: Any) -> tuple[Any, dict[str, Any]]:
        if self.family in ("binomial", "multinomial"):
            raise ValueError(
                f"{type(self).__name__} is a regressor. For a {self.family} y, use its classifier."
            )
        if self.family == "cox" or (self._many_outputs and self.family == "gaussian"):
            return y, {}
        return (y if is_frame(y) else column_or_1d(y, warn=True)), {}


@parameters
class Classifier(ClassifierMixin, Supervised):
    """Logistic regression: binomial for two classes, and multinomial for more.

    Attributes:
        classes_: The labels, sorted.
        coef_: A row of coefficients for each class, or one row, for the second of two classes.
        intercept_: One for each row of `coef_`.
    """

    __metadata_request__predict_proba: ClassVar[dict] = {"offset": None}
    __metadata_request__predict_log_proba: ClassVar[dict] = {"offset": None}
    __metadata_request__decision_function: ClassVar[dict] = {"offset": None}

    @property
    def classes_(self) -> np.ndarray:
        check_is_fitted(self)
        return self.fit_.classes

    @property
    def coef_(self) -> Array:
        check_is_fitted(self)
        return np.atleast_2d(self._coef())

    @property
    def intercept_(self) -> Array:
        check_is_fitted(self)
        return np.atleast_1d(self._intercept())

    def decision_function(self, X: Any, **per_row: Any) -> Array:
        """The linear predictor: the log-odds of the second class, or a column for each class."""
        return self._ask("linear_predictor", X, per_row)

    def predict(self, X: Any, **per_row: Any) -> np.ndarray:
        """The most likely class, as the labels were given."""
        return self._ask("predict_class", X, per_row)

    def predict_proba(self, X: Any, **per_row: Any) -> Array:
        """The probability of each of `classes_`."""
        return np.exp(self.predict_log_proba(X, **per_row))

    def predict_log_proba(self, X: Any, **per_row: Any) -> Array:
        """Its logarithm, which stays finite where the probability rounds to zero."""
        eta = self.decision_function(X, **per_row)
        if eta.ndim == 1:
            return log_expit(np.column_stack([-eta, eta]))
        return log_softmax(self._log_weights(eta), axis=1)

    def score(self, X: Any, y: Any, sample_weight: Any = None, **per_row: Any) -> float:
        """The share of rows whose class is predicted."""
        return accuracy_score(y, self.predict(X, **per_row), sample_weight=sample_weight)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = self._many_outputs
        return tags

    def _log_weights(self, eta: Array) -> Array:
        """The classes' log-probabilities, up to a constant in each row."""
        return eta

    def _read_target(self, y: Any) -> tuple[Any, dict[str, Any]]:
        y = column_or_1d(y, warn=True)
        classes, _ = read_labels(y, "y", len(y))
        if y.dtype.kind == "f" and not all(label.is_integer() for label in classes.tolist()):
            assert_all_finite(y, input_name="y")
            check_classification_targets(y)
        if len(classes) <= 2:
            return y, {"family": "binomial"}
        if not self._many_outputs:
            raise ValueError(
                f"Only binary classification is supported. y has {len(classes)} classes, so wrap "
                f"{type(self).__name__} in scikit-learn's OneVsRestClassifier."
            )
        return y, {"family": "multinomial"}


@parameters
class LinearRegressor(Regressor):
    """A regressor of every family. `ties` is for Cox, and `huber_delta` for Huber."""

    ties: str | None = None
    huber_delta: float | None = None


@parameters
class LinearClassifier(Classifier):
    """A classifier that, if `grouped`, selects a feature for all of three or more classes."""

    grouped: bool = False

    def _read_target(self, y: Any) -> tuple[Any, dict[str, Any]]:
        y, options = super()._read_target(y)
        return y, options | ({"grouped": False} if options["family"] == "binomial" else {})


@parameters
class Light(Fixed):
    """A classifier's default: at alpha = 1, no standardised column would enter a logistic lasso."""

    alpha: float = own(0.01, kw_only=False)


def _concordance(y: Any, eta: Array, sample_weight: Any, strata: Any) -> float:
    family, response = Cox.read(y, len(eta), strata=strata)
    weights = read_weights(sample_weight, len(eta))
    score = read_measure("concordance", Rows(weights, family=family)).score
    assert score is not None
    return score(family, response, eta[None], weights).item()
