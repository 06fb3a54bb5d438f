"""Models and fits on several views, whose predictors are asked to agree."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations
from typing import Any, Self, cast

import cvxpy as cp
import numpy as np

from cvxpen.compiler.program import Values
from cvxpen.data.views import Views
from cvxpen.dsl.atoms import Product
from cvxpen.dsl.trees import constant, total
from cvxpen.results.coefficient_model import Coefficients, Penalise
from cvxpen.results.fit import Fit
from cvxpen.results.linear_model import LinearModel, Sample
from cvxpen.terms.vectors import Array


@dataclass(frozen=True, eq=False, repr=False)
class CooperativeFit(Fit):
    """A `Fit` whose `coef` has the views end to end, and that predicts from a list of views."""

    _means: Array = field(kw_only=True)

    @property
    def view_coefs(self) -> dict[Any, Array]:
        """The coefficients of each view, under its name or its position."""
        coef = self.coef
        return {view: coef[run] for view, run in self._views.runs.items()}

    def contributions(self, views: Any) -> Array:
        """A column f_m for each view, measured from its mean on the training rows.

        Their sum differs from the linear predictor by a constant, and the offset.
        """
        coef, parts = self.coef, zip(self._views.read_each(views), self._views.runs.values())
        return np.column_stack(
            [X.times(coef[run]) - self._means[run] @ coef[run] for X, run in parts]
        )

    @property
    def _views(self) -> Views:
        return cast(Views, self._layout.schema)


class CooperativeModel(LinearModel):
    """Minimise F(offset + Σ_m f_m) + rho/2 Σ_{m<m'} Σ_i w_i (f_m - f_m')_i² + lam · penalty(β).

    Each f_m = X_m β_m + c_m has a constant of its own. The best constants centre every difference,
    so no view is centred or copied, and their sum is the intercept.
    """

    _condenses = True

    def __init__(self, sample: Sample, penalty: Penalise, lam: float | None, rho: float) -> None:
        self._rho = rho
        self._runs = list(cast(Views, sample.schema).runs.values())
        self._centred = sample.fit_intercept or not sample.family.has_intercept
        self._constants: list[cp.Variable] = []
        super().__init__("cooperative", sample, penalty, lam)

    def _loss(self, coefficients: Coefficients) -> tuple[cp.Expression, cp.Expression | None]:
        beta = coefficients.variable
        views = enumerate(zip(self._declared.matrix.unpacked(), self._runs))
        parts = [Product(beta[run], X, f"X{m}") for m, (X, run) in views]
        if self._rho == 0 or len(parts) == 1:
            return self._likelihood(total(parts))
        if self._centred:
            self._constants = [cp.Variable(name=f"c{m}") for m in range(len(parts))]
            parts = [part + c for part, c in zip(parts, self._constants)]
        weights = constant(self._rho / 2 * self._declared.weights, "(rho * w / 2)")
        disagreement = [weights @ cp.square(f - g) for f, g in combinations(parts, 2)]
        loss = total([self._family_loss(total(parts)), *disagreement])
        return loss, total(self._constants) if self._sample.fit_intercept else None

    @cached_property
    def _means(self) -> Array:
        return self._declared.matrix.correlate(self._declared.weights[None])[0] * self._centred

    def _values(self, coef: Array, intercept: Array) -> Values:
        if not self._constants:
            return super()._values(coef, intercept)
        means = np.array([self._means[run] @ coef[run] for run in self._runs])
        constants = (intercept + means.sum()) / len(means) - means
        values = {c.id: value for c, value in zip(self._constants, constants)}
        return {**values, self._coefficients.variable.id: coef}

    def _make_fit(self, *fields: Any) -> CooperativeFit:
        return CooperativeFit(*fields, _means=self._means)

    def _on(self, sample: Sample) -> Self:
        return type(self)(sample, self._declaration[0], None, self._rho)
