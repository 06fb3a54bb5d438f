"""Functions that treat each entry by itself."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from cvxpen.terms.proximal import Function, Mask
from cvxpen.terms.vectors import Array, Indices


@dataclass(frozen=True, eq=False)
class Kinks(Function):
    """Σ a_i max(-z_i, 0) + b_i max(z_i, 0), with weights (a, b).

    That is an absolute value, a hinge or a pinball. An infinite weight makes it a constraint.
    """

    polyhedral = keeps_signs = True

    def describe(self) -> str:
        left, right = self.weights.sum(axis=0)
        if np.isinf(right).any():
            return "linear equalities" if np.isinf(left).any() else "linear inequalities"
        return "l1 norm" if np.array_equal(left, right) else "hinge or quantile loss"

    @cached_property
    def _finite(self) -> Array:
        return np.where(np.isinf(self.weights), 0.0, self.weights)

    def value(self, z: Array) -> float:
        return self._finite[1] @ np.maximum(z, 0.0) - self._finite[0] @ np.minimum(z, 0.0)

    def prox(self, z: Array, step: float) -> Array:
        return z - np.minimum(np.maximum(z, -step * self.weights[0]), step * self.weights[1])

    def violation(self, z: Array) -> float:
        return np.array([-z, z])[np.isinf(self.weights)].max(initial=0.0)

    def gauge(self, v: Array, least: float = 0.0) -> float:
        with np.errstate(divide="ignore"):
            return (np.abs(v[v != 0]) / np.where(v < 0, *self.weights)[v != 0]).max(initial=least)

    def restricted(self, kept: Mask) -> "Kinks":
        return Kinks(self.weights[..., kept])

    def touched(self, size: int) -> Mask:
        return self.roles(size).sum(axis=0) != 0

    def components(self, size: int) -> Indices:
        return np.arange(size)

    def roles(self, size: int) -> Array:
        return self.weights.reshape(-1, size)

    def slopes(self) -> list[tuple[Array, Array, Array]]:
        return [(np.zeros(self.weights.shape[1]), -self.weights[0], self.weights[1])]


@dataclass(frozen=True, eq=False)
class Bounds(Function):
    """The constraint lower <= z <= upper, with weights (lower, upper)."""

    polyhedral = constrains = True

    @property
    def keeps_signs(self) -> bool:  # type: ignore[override]
        return bool((self.weights[0] <= 0).all() and (self.weights[1] >= 0).all())

    @property
    def homogeneous(self) -> bool:
        return not self.weights[np.isfinite(self.weights)].any()

    def at(self, lam: float) -> Self:
        return self

    def describe(self) -> str:
        return "bounds"

    def value(self, z: Array) -> float:
        return 0.0

    def prox(self, z: Array, step: float) -> Array:
        return np.minimum(np.maximum(z, self.weights[0]), self.weights[1])

    def violation(self, z: Array) -> float:
        return np.abs(z - self.prox(z, 1.0)).max(initial=0.0)

    def restricted(self, kept: Mask) -> "Bounds | None":
        return Bounds(self.weights[:, kept]) if self.keeps_signs else None

    def components(self, size: int) -> Indices:
        return np.arange(size)

    def roles(self, size: int) -> Array:
        return self.weights

    def slopes(self) -> list[tuple[Array, Array, Array]]:
        (lower, upper), zero = self.weights, np.zeros(self.weights.shape[1])
        below, above = np.where(np.isfinite(self.weights), np.inf, 0.0)
        fixed = lower == upper  # one kink, since two would leave no interior
        return [
            (np.where(below, lower, 0.0), -below, np.where(fixed, np.inf, 0.0)),
            (np.where(above, upper, 0.0), zero, np.where(fixed, 0.0, above)),
        ]


@dataclass(frozen=True, eq=False)
class Squares(Function):
    """Σ w_i z_i²."""

    @property
    def homogeneous(self) -> bool:
        return False

    def describe(self) -> str:
        return "squares"

    def value(self, z: Array) -> float:
        return self.weights @ z**2

    def prox(self, z: Array, step: float) -> Array:
        return z / (1 + 2 * step * self.weights)
