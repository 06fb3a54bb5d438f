"""Convex functions that are known by their value and their prox."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from cvxpen.terms.vectors import EPS, Array, Indices

Mask = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Function(ABC):
    """A convex function f of a vector, which is infinite where `violation` is positive.

    As it is read, `weights` has a fixed row and a row for lam. `at` adds those up, and only then
    can the function be evaluated.
    """

    weights: Array

    polyhedral = False
    keeps_signs = False  # the prox sends each entry to zero, or leaves its sign alone
    constrains = False  # it is the indicator of a set

    @property
    def homogeneous(self) -> bool:
        """Whether f(tz) = t f(z) for t >= 0."""
        return True

    @property
    def floor(self) -> float:
        """A lower bound on f."""
        return 0.0

    def at(self, lam: float) -> Self:
        """The function at one value of the path's parameter."""
        return replace(self, weights=self.weights[0] + lam * self.weights[1])

    @abstractmethod
    def describe(self) -> str:
        """Its name, for `explain`."""

    @abstractmethod
    def value(self, z: Array) -> float:
        """f(z), leaving out any constraint."""

    @abstractmethod
    def prox(self, z: Array, step: float) -> Array:
        """The minimiser of step · f(x) + ½‖x - z‖²."""

    def violation(self, z: Array) -> float:
        """How far z is outside the domain."""
        return 0.0

    def gauge(self, v: Array, least: float = 0.0) -> float:
        """The dual norm of a homogeneous f at v, or `least` if that is larger.

        It is the least t at which the prox of tf sends v to zero. Each step is Newton's for the
        length of that prox, which is convex in t, so t rises to the root from below.
        """
        t, rounding = least, (16 * EPS) ** 2 * (v @ v)
        for _ in range(60):
            z = self.prox(v, t) if t > 0 else self.prox(v, 1e-300)
            if (squared := z @ z) <= rounding:
                return t
            if (value := self.value(z)) <= 0:
                break
            t = (t + squared / value) * (1 + 4 * EPS)
        return math.inf

    def conjugate(self, v: Array) -> tuple[float, float]:
        """A factor c <= 1 that brings v into the domain of f*, and f*(cv). c = 0 if none does."""
        return (1 / self.gauge(v, 1.0) if self.homogeneous else 0.0), 0.0

    def restricted(self, kept: Mask) -> "Function | None":
        """The function of the kept entries, with the others at zero. None if that is not known."""
        return None

    def touched(self, size: int) -> Mask:
        """The entries that it depends on."""
        return np.ones(size, bool)

    def components(self, size: int) -> Indices:
        """A label for each entry, such that f is a sum over the labels."""
        return np.zeros(size, np.intp)

    def roles(self, size: int) -> Any:
        """A column for each entry: swapping two with equal columns leaves f as it is."""
        return np.arange(size)[None]

    def slopes(self) -> list[tuple[Array, Array, Array]] | None:
        """If f is a sum of kinks in single entries: their places, and the slopes on either side."""
        return None
