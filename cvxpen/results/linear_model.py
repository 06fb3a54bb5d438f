"""Models of a response through a linear predictor."""

from dataclasses import dataclass, replace
from typing import Any

import cvxpy as cp
import numpy as np

from cvxpen.compiler.program import Program, Solution
from cvxpen.data.groups import Groups
from cvxpen.data.limits import Limits
from cvxpen.data.schema import Schema
from cvxpen.data.standardise import column_moments
from cvxpen.dsl.atoms import Product
from cvxpen.dsl.trees import constant, total
from cvxpen.errors import warn
from cvxpen.families import Family
from cvxpen.families.cox import Cox
from cvxpen.families.family import counted
from cvxpen.results.coefficient_model import CoefficientModel, Coefficients, Constraints, Penalise
from cvxpen.results.condensing import condensed, condensed_folds
from cvxpen.results.fit import Deferred, Fit, Layout
from cvxpen.results.folds import Fold, Rows
from cvxpen.results.survival import Baseline
from cvxpen.terms.matrices import Matrix, Picked
from cvxpen.terms.vectors import Array, Indices


@dataclass(frozen=True, eq=False)
class Sample:
    """The data and the shared options of a regression, checked. The weights sum to one."""

    matrix: Matrix
    schema: Schema
    response: Array
    family: Family
    weights: Array
    offset: Array | None
    limits: Limits
    standardize: bool
    fit_intercept: bool
    grouped: bool = False
    index: Any = None  # the rows' labels

    @property
    def selects_rows(self) -> bool:
        """Whether a lasso takes a feature in or out for all responses or classes at once."""
        return self.grouped or (bool(self.family.shape) and self.family.classes is None)

    def spreads(self) -> Array:
        """What the penalty multiplies each coefficient by."""
        if not self.standardize:
            return np.ones(self.schema.size)
        spreads = column_moments(self.matrix, self.weights)[1]
        # Beside an intercept a constant column adds nothing, and any penalty keeps it out.
        idle = self.fit_intercept or not self.family.has_intercept
        return np.where(spreads == 0, float(idle), spreads)


class LinearModel(CoefficientModel):
    """Minimise F(offset + b0 + Xβ) + lam · penalty(β). `Layout` explains `groups` and `latent`."""

    _condenses = False

    def __init__(
        self,
        method: str,
        sample: Sample,
        penalty: Penalise,
        lam: float | None,
        groups: Groups | None = None,
        latent: Indices | None = None,
        constraints: Constraints | None = None,
    ) -> None:
        sample.family.check(sample.response, sample.weights)
        self._sample, self._declaration = sample, (penalty, None, groups, latent, constraints)
        has_offset = sample.offset is not None
        layout = Layout(method, sample.schema, sample.family, groups, latent, has_offset)
        self._declared = condensed(sample, self._condenses)  # the rows that are declared
        coefficients = Coefficients(layout, sample.limits, self._declared.spreads())
        loss, intercept = self._loss(coefficients)
        super().__init__(coefficients, loss, penalty, lam, constraints, intercept)

    def _loss(self, coefficients: Coefficients) -> tuple[cp.Expression, cp.Expression | None]:
        """The smooth part of the objective, and the intercept in it."""
        beta, latent, matrix = (
            coefficients.variable,
            coefficients.layout.latent,
            self._declared.matrix,
        )
        if latent is None:
            return self._likelihood(Product(beta, matrix))
        return self._likelihood(Product(beta, Picked(matrix, latent), "X[:, members]"))

    def _likelihood(self, product: cp.Expression) -> tuple[cp.Expression, cp.Variable | None]:
        if not self._sample.fit_intercept:
            return self._family_loss(product), None
        shape = self._sample.family.shape
        intercept = cp.Variable(shape and (1, *shape), name="b0")
        return self._family_loss(product + intercept), intercept

    def _family_loss(self, eta: cp.Expression) -> cp.Expression:
        sample = self._declared
        if sample.offset is not None:
            sample.family.check_offset(offset := counted(sample.offset, sample.weights))
            eta = total([eta, constant(offset, "offset")])
        eta = sample.family.confined(eta, sample.weights)
        return sample.family.loss(eta, sample.response, sample.weights)

    def _fit(self, solution: Solution, lam: float, program: Program) -> Fit:
        if lam == 0 and self._is_wide() and not self.problem.constraints:
            warn("At lam = 0 with more coefficients than rows, the coefficients are not unique.")
        fit = super()._fit(solution, lam, program)
        if isinstance(self._sample.family, Cox):
            return replace(fit, _baseline=Deferred(_baseline, self._sample, fit))
        return fit

    def _is_wide(self) -> bool:
        sample = self._sample
        return sample.schema.size + sample.fit_intercept > int(np.count_nonzero(sample.weights))

    def _lam_min_ratio(self) -> float:
        return 0.01 if self._is_wide() else 1e-4

    def _rows(self) -> Rows:
        sample = self._sample
        strata = sample.family.strata(sample.response)
        return Rows(sample.weights, strata, sample.family, sample.response, sample.index)

    def _training(self, weights: Array) -> "LinearModel":
        return self._on(replace(self._sample, weights=weights))

    def _training_together(self, folds: list[Fold]) -> "list[LinearModel] | None":
        samples = condensed_folds(self._sample, folds)
        return samples and list(map(self._on, samples))  # type: ignore[return-value]

    def _on(self, sample: Sample) -> "LinearModel":
        """The same method on other rows."""
        return LinearModel(self.method, sample, *self._declaration)

    def _predictors(self, path: Any, rows: Indices) -> Array:
        sample = self._sample
        eta = path.apply(sample.matrix, rows)
        return eta if sample.offset is None else eta + sample.offset[rows]

    def _size(self) -> int:
        return self._sample.matrix.entries


def _baseline(sample: Sample, fit: Fit) -> Baseline:
    assert isinstance(sample.family, Cox)
    eta = sample.matrix.times(fit.coef) + (0.0 if sample.offset is None else sample.offset)
    return Baseline.estimate(sample.family, sample.response, sample.weights, eta)
