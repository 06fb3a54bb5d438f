"""The graphical lasso's estimators."""

from typing import Any, Self

import numpy as np
from sklearn.utils import Tags

from cvxpen.estimators.base import CrossValidated, Estimator, Fixed, own, parameters
from cvxpen.methods.graphical_lasso import graphical_lasso
from cvxpen.results.model import Model
from cvxpen.terms.vectors import Array


@parameters
class Graphical(Estimator):
    """A Gaussian model of the rows of X. The diagonal is free by default, as in scikit-learn.

    Attributes:
        precision_: The inverse covariance, in the units of X even with `standardize`.
        covariance_: Its inverse.
        location_: The mean of each column.
    """

    penalize_diagonal: bool = False
    zeros: Any = None
    penalty_factor: Any = None
    standardize: bool = False

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Estimate the precision matrix. y is ignored."""
        X = self._read_training(X)
        self._fit(X, None, sample_weight=sample_weight)
        units = np.outer(self.fit_.scale, self.fit_.scale)
        self.precision_, self.covariance_ = (
            self.fit_.precision / units,
            self.fit_.covariance * units,
        )
        self.location_ = self.fit_.mean
        return self

    def score_samples(self, X: Any) -> Array:
        """The log density of each row."""
        X = self._read_new(X)
        return self.fit_.log_likelihood(X)

    def score(self, X: Any, y: Any = None) -> float:
        """The mean log density of the rows. y is ignored."""
        return float(self.score_samples(X).mean())

    def mahalanobis(self, X: Any) -> Array:
        """The squared Mahalanobis distance of each row from `location_`."""
        densities = self.score_samples(X)
        return 2 * (self.fit_.log_likelihood(self.location_[None]) - densities)

    @property
    def _least_rows(self) -> int:  # type: ignore[override]
        return 1 if self._is_precomputed() else 2

    def _is_precomputed(self) -> bool:
        return False

    def _declare(self, X: Any, y: Any, **arguments: Any) -> Model[Any]:
        return graphical_lasso(**{"S" if self._is_precomputed() else "data": X}, **arguments)


@parameters
class GraphicalLasso(Graphical, Fixed):
    """Minimise -log det Θ + tr(SΘ) + alpha Σ_{i≠j} |Θ_ij|. See `cvxpen.graphical_lasso`.

    S is the covariance of the rows of X, or X itself with ``covariance="precomputed"``.
    """

    alpha: float = own(0.01, kw_only=False)
    covariance: str | None = own(None)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.covariance == "precomputed"
        return tags

    def _is_precomputed(self) -> bool:
        if self.covariance not in (None, "precomputed"):
            raise ValueError(f'covariance must be None or "precomputed", not {self.covariance!r}.')
        return self.covariance is not None


@parameters
class GraphicalLassoCV(Graphical, CrossValidated):
    """`GraphicalLasso`, with alpha chosen by the held-out likelihood."""

    alphas: Any = own(30)
    eps: float = own(0.01)
