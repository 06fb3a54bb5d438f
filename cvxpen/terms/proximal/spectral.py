"""Functions of a matrix's singular values or eigenvalues. Entries come in C order."""

import math
from dataclasses import dataclass

import numpy as np

from cvxpen.terms.proximal import Function, Mask
from cvxpen.terms.proximal.sorted import SortedNorm
from cvxpen.terms.vectors import Array


@dataclass(frozen=True, eq=False)
class SpectralNorm(Function):
    """Σ_k w_k σ_k with falling weights: the nuclear norm if all are equal."""

    shape: tuple[int, int]

    def describe(self) -> str:
        name = "nuclear" if self.weights[:, -1].any() else "spectral"
        return f"{self.shape[0]} x {self.shape[1]} {name} norm"

    def _singular_values(self, z: Array) -> Array:
        return np.linalg.svd(z.reshape(self.shape), compute_uv=False)

    def value(self, z: Array) -> float:
        return float(self.weights @ self._singular_values(z))

    def prox(self, z: Array, step: float) -> Array:
        left, values, right = np.linalg.svd(z.reshape(self.shape), full_matrices=False)
        return (left * SortedNorm(self.weights).prox(values, step) @ right).ravel()

    def gauge(self, v: Array, least: float = 0.0) -> float:
        return SortedNorm(self.weights).gauge(self._singular_values(v), least)

    def touched(self, size: int) -> Mask:
        return np.full(size, self.weights.any())


@dataclass(frozen=True, eq=False)
class LogDet(Function):
    """-w log det of the symmetric part, or for w = 0 the constraint that it is semidefinite."""

    @property
    def homogeneous(self) -> bool:
        return not self.weights.any()

    @property
    def floor(self) -> float:
        return -math.inf if self.weights.any() else 0.0

    def describe(self) -> str:
        return "log determinant" if self.weights.any() else "semidefinite constraint"

    def value(self, z: Array) -> float:
        if not self.weights:
            return 0.0
        values = np.linalg.eigvalsh(_symmetric_part(z))
        return -float(self.weights) * np.log(values).sum() if values[0] > 0 else math.inf

    def prox(self, z: Array, step: float) -> Array:
        part, push = _symmetric_part(z), step * float(self.weights)
        values, vectors = np.linalg.eigh(part)
        larger = (np.abs(values) + np.sqrt(values**2 + 4 * push)) / 2
        values = np.where(values > 0, larger, push / np.maximum(larger, 1e-300))
        return z + (vectors * values @ vectors.T - part).ravel()

    def violation(self, z: Array) -> float:
        return 0.0 if self.weights else max(-np.linalg.eigvalsh(_symmetric_part(z))[0], 0.0)


def _symmetric_part(z: Array) -> Array:
    matrix = z.reshape(math.isqrt(len(z)), -1)
    return (matrix + matrix.T) / 2
