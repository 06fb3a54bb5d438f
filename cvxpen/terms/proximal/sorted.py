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
        magnitudes = np.sort(np.abs(z.compress(z != 0)))[::-1]
        return self.weights[: len(magnitudes)] @ magnitudes

    def prox(self, z: Array, step: float) -> Array:
        order = self._contenders(np.abs(z), step)
        return _pool(z, order[(-np.abs(z[order])).argsort()], self.weights, step)

    def gauge(self, v: Array, least: float = 0.0) -> float:
        if not self.weights[0]:
            return np.inf if v.any() else least
        sums = np.sort(np.abs(v[self._contenders(np.abs(v), least)]))[::-1].cumsum()
        return (sums / self.weights[: len(sums)].cumsum()).max(initial=least)

    def _contenders(self, magnitudes: Array, step: float) -> Indices:
        """The entries that the prox may leave: the least of those exceeds its own threshold."""
        index = np.flatnonzero(magnitudes > step * self.weights[-1])
        while (count := len(index)) > 500:
            index = index.compress(magnitudes[index] > step * self.weights[count - 1])
            if len(index) > 0.8 * count:
                break
        return index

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
