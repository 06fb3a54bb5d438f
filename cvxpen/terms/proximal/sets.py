"""Constraints that can be projected on: the ball of any norm with a prox, and the simplex."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from cvxpen.terms.proximal import Function, Mask
from cvxpen.terms.proximal.groups import water_levels
from cvxpen.terms.vectors import EPS, Array


@dataclass(frozen=True, eq=False)
class Budget(Function):
    """A constraint with a positive right-hand side, which `weights` holds."""

    constrains = True

    @property
    def homogeneous(self) -> bool:
        return False

    @property
    def limit(self) -> float:
        return float(self.weights)

    def at(self, lam: float) -> Self:
        return self

    def value(self, z: Array) -> float:
        return 0.0


@dataclass(frozen=True, eq=False)
class Ball(Budget):
    """The constraint norm(z) <= limit."""

    norm: Function

    @property
    def polyhedral(self) -> bool:  # type: ignore[override]
        return self.norm.polyhedral

    @property
    def keeps_signs(self) -> bool:  # type: ignore[override]
        return self.norm.keeps_signs

    def describe(self) -> str:
        norm = replace(self.norm, weights=np.array([self.norm.weights] * 2))
        return f"limit on the {norm.describe()}"

    def prox(self, z: Array, step: float) -> Array:
        """The projection is the norm's prox, at the step that just meets the limit."""
        from scipy.optimize import brentq

        def excess(t: float) -> float:
            return self.norm.value(self.norm.prox(z, t) if t else z) - self.limit

        if not excess(0.0) > 0:
            return z
        enough = z @ z / (2 * self.limit)  # since t · norm(x) = (z - x)'x <= ‖z‖² / 4
        x = self.norm.prox(z, brentq(excess, 0.0, enough, xtol=1e-300, rtol=4 * EPS, disp=False))
        return x * self.limit / max(self.norm.value(x), self.limit)

    def violation(self, z: Array) -> float:
        value = self.norm.value(z)
        return np.abs(z).max() * (1 - self.limit / value) if value > self.limit else 0.0

    def conjugate(self, v: Array) -> tuple[float, float]:
        gauge = self.norm.gauge(v)
        return (1.0, self.limit * gauge) if gauge < np.inf else (0.0, 0.0)

    def restricted(self, kept: Mask) -> "Ball | None":
        norm = self.norm.restricted(kept)
        return Ball(self.weights, norm) if norm else None

    def roles(self, size: int) -> Any:
        return self.norm.roles(size)


class Simplex(Budget):
    """The constraints z >= 0 and Σ z = limit."""

    polyhedral = True

    def describe(self) -> str:
        return "simplex constraint"

    def prox(self, z: Array, step: float) -> Array:
        z = z - z.max()  # so that a large common part costs no digits
        level = water_levels(z, np.array([0, len(z)]), np.array([self.limit]))
        return np.maximum(z - level, 0.0)

    def violation(self, z: Array) -> float:
        return max(abs(z.sum() - self.limit), -z.min())

    def conjugate(self, v: Array) -> tuple[float, float]:
        return 1.0, self.limit * v.max()

    def restricted(self, kept: Mask) -> "Simplex | None":
        return self if kept.any() else None

    def roles(self, size: int) -> Array:
        return np.zeros((1, size))
