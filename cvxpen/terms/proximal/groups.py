"""Sums of norms over consecutive runs of entries."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from cvxpen.terms.compiled import kernel
from cvxpen.terms.proximal import Function, Mask
from cvxpen.terms.vectors import Array, Indices, boundaries


@dataclass(frozen=True, eq=False)
class Groups(Function):
    """Σ_g w_g ‖z_g‖, where group g runs from ``starts[g]`` to ``starts[g + 1]``."""

    starts: Indices

    keeps_signs = True

    @cached_property
    def sizes(self) -> Indices:
        return np.diff(self.starts)

    def restricted(self, kept: Mask) -> Self:
        sizes = np.bincount(self.components(len(kept))[kept], minlength=len(self.sizes))
        left = sizes > 0
        return replace(self, weights=self.weights[..., left], starts=boundaries(sizes[left]))

    def touched(self, size: int) -> Mask:
        return np.atleast_2d(self.weights).any(axis=0).repeat(self.sizes)

    def components(self, size: int) -> Indices:
        return np.arange(len(self.sizes)).repeat(self.sizes)

    def roles(self, size: int) -> Array:
        return self.components(size)[None]

    def _summed(self, values: Array) -> Array:
        return np.add.reduceat(values, self.starts[:-1])

    def _largest_ratio(self, norms: Array, least: float) -> float:
        with np.errstate(divide="ignore"):
            return (norms[norms > 0] / self.weights[norms > 0]).max(initial=least)


class EuclideanNorms(Groups):
    """Σ_g w_g ‖z_g‖₂."""

    def describe(self) -> str:
        return f"l2 norms of {len(self.sizes)} groups" if len(self.sizes) > 1 else "l2 norm"

    def value(self, z: Array) -> float:
        return float(self.weights @ np.sqrt(self._summed(z * z)))

    def prox(self, z: Array, step: float) -> Array:
        lengths = np.sqrt(self._summed(z * z))
        kept = np.maximum(lengths - step * self.weights, 0.0) / np.maximum(lengths, 1e-300)
        return z * kept.repeat(self.sizes)

    def gauge(self, v: Array, least: float = 0.0) -> float:
        return self._largest_ratio(np.sqrt(self._summed(v * v)), least)


class MaximumNorms(Groups):
    """Σ_g w_g max |z_g|."""

    polyhedral = True

    def describe(self) -> str:
        count = len(self.sizes)
        return f"l-infinity norms of {count} groups" if count > 1 else "l-infinity norm"

    def value(self, z: Array) -> float:
        return float(self.weights @ np.maximum.reduceat(np.abs(z), self.starts[:-1]))

    def prox(self, z: Array, step: float) -> Array:
        levels = water_levels(np.abs(z), self.starts, step * self.weights)
        levels = np.maximum(levels, 0.0).repeat(self.sizes)
        return np.minimum(np.maximum(z, -levels), levels)

    def gauge(self, v: Array, least: float = 0.0) -> float:
        return self._largest_ratio(self._summed(np.abs(v)), least)


@kernel
def water_levels(heights: Array, starts: Indices, volumes: Array) -> Array:
    """For each run, the level with Σ max(height - level, 0) = volume, by Newton from below."""
    levels = np.empty(len(volumes))
    for g in range(len(volumes)):
        level, count = -np.inf, starts[g + 1] - starts[g] + 1
        while True:
            total, above = 0.0, 0
            for j in range(starts[g], starts[g + 1]):
                if heights[j] > level:
                    total += heights[j]
                    above += 1
            if above == 0 or above >= count:
                break
            level, count = (total - volumes[g]) / above, above
        levels[g] = level
    return levels
