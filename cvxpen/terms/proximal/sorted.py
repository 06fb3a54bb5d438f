"""The sorted l1 norm: SLOPE, OSCAR and the sum of the k largest magnitudes."""

from dataclasses import dataclass

import numpy as np

from cvxpen.terms.compiled import kernel
from cvxpen.terms.proximal import Function, Mask
from cvxpen.terms.vectors import Array, Indices


@dataclass(frozen=True, eq=False)
class SortedNorm(Function):
    """Σ_k w_k |z|_(k), where the weights and the magnitudes both run from the largest down."""

    polyhedral = keeps_signs = True

    def describe(self) -> str:
        return "sorted l1 norm"

    def value(self, z: Array) -> float:
        magnitudes = np.sort(np.abs(z[z != 0]))[::-1]
        return self.weights[: len(magnitudes)] @ magnitudes

    def prox(self, z: Array, step: float) -> Array:
        keys = -np.abs(z)
        if len(z) < 2000:
            return _pool(z, keys.argsort(), self.weights, step)
        # Sorting values is far quicker than ordering entries, and tells how many will survive.
        ranked = np.sort(keys)
        survivors = np.cumsum(ranked + step * self.weights).argmin()
        order = np.flatnonzero(keys <= ranked[survivors])
        return _pool(z, order[keys[order].argsort()], self.weights, step)

    def gauge(self, v: Array, least: float = 0.0) -> float:
        if not self.weights[0]:
            return np.inf if v.any() else least
        return (np.sort(np.abs(v))[::-1].cumsum() / self.weights.cumsum()).max(initial=least)

    def restricted(self, kept: Mask) -> "SortedNorm":
        return SortedNorm(self.weights[..., : np.count_nonzero(kept)])

    def touched(self, size: int) -> Mask:
        return np.full(size, self.weights.any())

    def roles(self, size: int) -> Array:
        return np.zeros((1, size))


@kernel
def _pool(z: Array, order: Indices, weights: Array, step: float) -> Array:
    """Shrink each magnitude by its weight, and average neighbours until they are in order again."""
    sums, firsts, count = np.empty(len(order)), np.empty(len(order) + 1, np.intp), 0
    for k in range(len(order)):
        total, first = abs(z[order[k]]) - step * weights[k], k
        while count and sums[count - 1] * (k + 1 - first) <= total * (first - firsts[count - 1]):
            count -= 1
            total, first = total + sums[count], firsts[count]
        sums[count], firsts[count] = total, first
        count += 1
    firsts[count] = len(order)
    out = np.zeros(len(z))
    for run in range(count):
        level = sums[run] / (firsts[run + 1] - firsts[run])
        for k in range(firsts[run], firsts[run + 1] if level > 0 else 0):
            out[order[k]] = level if z[order[k]] > 0 else -level
    return out
