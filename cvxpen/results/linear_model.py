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
from cvxpen.dsl.trees import constant
from cvxpen.errors import warn
from cvxpen.families import Family
from cvxpen.results.coefficient_model import CoefficientModel, Coefficients, Constraints, Penalise
from cvxpen.results.cross_validation import Rows
from cvxpen.results.fit import Fit, Layout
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

    def spreads(self) -> Array:
        """What the penalty multiplies each coefficient by."""
        if not self.standardize:
            return np.ones(self.schema.size)
        spreads = column_moments(self.matrix, self.weights)[1]
        # Beside an intercept a constant column adds nothing, and any penalty keeps it out.
        return np.where(spreads == 0, float(self.fit_intercept), spreads)


class LinearModel(CoefficientModel):
    """Minimise F(offset + b0 + Xβ) + lam · penalty(β). `Layout` explains `groups` and `latent`."""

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
        coefficients = Coefficients(layout, sample.limits, sample.spreads())

        if latent is None:
            eta = Product(coefficients.variable, sample.matrix)
        else:
            eta = Product(coefficients.variable, Picked(sample.matrix, latent), "X[:, members]")
        intercept = cp.Variable(name="b0") if sample.fit_intercept else None
        eta = eta if intercept is None else eta + intercept
        eta = eta if sample.offset is None else eta + constant(sample.offset, "offset")
        loss = sample.family.loss(eta, sample.response, sample.weights)
        super().__init__(coefficients, loss, penalty, lam, constraints, intercept)

    def _fit(self, solution: Solution, lam: float, program: Program) -> Fit:
        if lam == 0 and self._is_wide() and not self.problem.constraints:
            warn("At lam = 0 with more coefficients than rows, the coefficients are not unique.")
        return super()._fit(solution, lam, program)

    def _is_wide(self) -> bool:
        sample = self._sample
        return sample.schema.size + sample.fit_intercept > int(np.count_nonzero(sample.weights))

    def _lam_min_ratio(self) -> float:
        return 0.01 if self._is_wide() else 1e-4

    def _rows(self) -> Rows:
        sample = self._sample
        return Rows(sample.weights, None if sample.family.classes is None else sample.response)

    def _training(self, weights: Array) -> "LinearModel":
        return LinearModel(self.method, replace(self._sample, weights=weights), *self._declaration)

    def _held_out(self, path: Any, rows: Indices) -> Array:
        sample = self._sample
        eta = path.apply(lambda used: sample.matrix.take(used)[:, rows].T)
        eta = eta if sample.offset is None else eta + sample.offset[rows]
        deviances = sample.family.deviance(sample.response[rows], eta)
        return np.average(deviances, axis=1, weights=sample.weights[rows])
