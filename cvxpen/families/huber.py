"""A real response with outliers."""

from dataclasses import dataclass
from typing import Any, Self

import cvxpy as cp
from scipy.special import huber

from cvxpen.data.arrays import read_number, read_vector
from cvxpen.dsl.trees import constant
from cvxpen.families.family import Family, counted
from cvxpen.terms.vectors import Array


@dataclass(frozen=True, eq=False)
class Huber(Family):
    """Σ w_i h(y_i - η_i), where h(r) is r²/2 up to |r| = delta, and linear beyond."""

    name = "huber"
    options = ("huber_delta",)
    delta: float = 1.0

    @classmethod
    def read(cls, y: Any, n: int, huber_delta: float = 1.0) -> tuple[Self, Array]:
        if (delta := read_number(huber_delta, "huber_delta")) == 0:
            raise ValueError("huber_delta must be positive: at 0 the loss vanishes.")
        return cls(delta=delta), read_vector(y, "y", n)

    def loss(self, eta: cp.Expression, y: Array, weights: Array) -> cp.Expression:
        errors = eta - constant(counted(y, weights), "y")
        return constant(weights / 2, "(w / 2)") @ cp.huber(errors, self.delta)

    def mean(self, eta: Array) -> Array:
        return eta

    def deviance(self, y: Array, eta: Array) -> Array:
        return 2 * huber(self.delta, y - eta)
