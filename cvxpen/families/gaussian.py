"""One real response, or several."""

from typing import Any, Self

import cvxpy as cp
import numpy as np

from cvxpen.data.arrays import read_floats, read_vector
from cvxpen.dsl.trees import constant, total
from cvxpen.families.family import Family, counted, read_columns
from cvxpen.terms.vectors import Array


class Gaussian(Family):
    """½ Σ w_i ‖y_i - η_i‖², summed over the responses if y has several columns."""

    name = "gaussian"

    @classmethod
    def read(cls, y: Any, n: int) -> tuple[Self, Array]:
        table = read_floats(y, "y")
        if table.ndim != 2 or table.shape[1] < 2 or len(table) == 1 < n:
            return cls(), read_vector(table, "y", n)
        names = getattr(y, "column_names", getattr(y, "columns", None))
        names = [f"y{k}" for k in range(table.shape[1])] if names is None else names
        return cls(outputs=tuple(map(str, names))), read_columns(table, "y", n)

    def loss(self, eta: cp.Expression, y: Array, weights: Array) -> cp.Expression:
        errors = total([eta, constant(-counted(y, weights), "-y")])
        if weights.min() == weights.max():
            return cp.quad_over_lin(errors, constant(2 / weights[0], "2n"))
        squares = cp.square(errors)
        squares = cp.sum(squares, axis=1) if self.shape else squares
        return constant(weights / 2, "(w / 2)") @ squares

    def mean(self, eta: Array) -> Array:
        return eta

    def deviance(self, y: Array, eta: Array) -> Array:
        return np.square(y - eta).sum(axis=-1) if self.shape else (y - eta) ** 2
