"""Counts."""

from typing import Any, Self

import cvxpy as cp
import numpy as np
from scipy.special import xlogy

from cvxpen.data.arrays import read_vector
from cvxpen.dsl.penalties import scaled
from cvxpen.dsl.trees import constant
from cvxpen.families.family import Family
from cvxpen.terms.vectors import Array


class Poisson(Family):
    """Σ w_i [exp η_i - y_i η_i], with no log y! term. Rates that are not whole are allowed."""

    name = "poisson"

    @classmethod
    def read(cls, y: Any, n: int) -> tuple[Self, Array]:
        counts = read_vector(y, "y", n)
        if counts.min() < 0:
            row = counts.argmin()
            raise ValueError(f"y has a negative count, {counts[row]:g}, in row {row}.")
        return cls(), counts

    def check(self, y: Array, weights: Array) -> None:
        if not y[weights > 0].any():
            raise ValueError("Every count in y is zero; poisson needs one that is positive.")

    def check_offset(self, offset: Array) -> None:
        if offset.max() > 700:
            raise ValueError(
                f"offset is {offset.max():g} in row {offset.argmax()}, whose exponential "
                "overflows. For an exposure, pass its logarithm."
            )

    def confined(self, eta: cp.Expression, weights: Array) -> cp.Expression:
        return scaled(np.sign(weights), eta, "(w > 0)")  # zero times an overflow is NaN

    def loss(self, eta: cp.Expression, y: Array, weights: Array) -> cp.Expression:
        return constant(weights, "w") @ cp.exp(eta) - constant(weights * y, "(w * y)") @ eta

    def mean(self, eta: Array) -> Array:
        return np.exp(eta)

    def deviance(self, y: Array, eta: Array) -> Array:
        with np.errstate(over="ignore"):
            return 2 * (xlogy(y, y) - y * eta - y + np.exp(eta))
