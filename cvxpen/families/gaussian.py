"""A real response."""

from typing import Any, Self

import cvxpy as cp

from cvxpen.data.arrays import read_vector
from cvxpen.dsl.trees import constant
from cvxpen.families.family import Family
from cvxpen.terms.vectors import Array


class Gaussian(Family):
    """½ Σ w_i (y_i - η_i)²."""

    name = "gaussian"

    @classmethod
    def read(cls, y: Any, n: int) -> tuple[Self, Array]:
        return cls(), read_vector(y, "y", n)

    def loss(self, eta: cp.Expression, y: Array, weights: Array) -> cp.Expression:
        return constant(weights / 2, "(w / 2)") @ cp.square(eta - constant(y, "y"))

    def mean(self, eta: Array) -> Array:
        return eta

    def deviance(self, y: Array, eta: Array) -> Array:
        return (y - eta) ** 2
