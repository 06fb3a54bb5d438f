"""Sums of functions whose prox is that of each in turn.

The prox of f + g is prox_g ∘ prox_f if ∂f(prox_g(x)) ⊇ ∂f(x) for every x (Yu, 2013), and a longer
sum needs that of each pair. `may_follow` lists the cases in which it holds.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from cvxpen.terms.proximal import Function, Mask
from cvxpen.terms.proximal.chain import Chain
from cvxpen.terms.proximal.entrywise import Bounds, Kinks
from cvxpen.terms.proximal.groups import EuclideanNorms, MaximumNorms
from cvxpen.terms.vectors import Array, Indices

_MOST_FLAT = 256  # directions: beyond this, eliminating them costs more than it saves


class Stage(NamedTuple):
    """A function of the distinct coordinates in `index`."""

    function: Function
    index: Indices  # type: ignore[assignment]

    def spread(self, values: Any, size: int) -> Array:
        """A value for each of its entries, set out by coordinate with -1 elsewhere."""
        full = np.full((*values.shape[:-1], size), -1.0)
        full[..., self.index] = values
        return full


def may_follow(first: Stage, second: Stage, size: int) -> bool:
    """Whether the prox of the second keeps every subgradient of the first."""
    f, g = first.function, second.function
    labels = second.spread(g.components(len(second.index)), size)[first.index]
    if (labels < 0).all():
        return True
    if isinstance(f, Chain):  # a function that treats two neighbours alike keeps their order
        roles = np.vstack([g.roles(len(second.index)), np.ones(len(second.index))])
        roles, links = second.spread(roles, size)[:, first.index], f.links()
        return np.allclose(roles[:, links], roles[:, links + 1], rtol=1e-12, atol=0.0)
    if not f.homogeneous:
        return False
    if isinstance(f, Kinks | Bounds):  # their subgradients depend only on signs
        return g.keeps_signs
    own = f.components(len(first.index))
    nested = bool((labels[1:] == labels[:-1])[own[1:] == own[:-1]].all())
    # The one only scales each part of f, and the other keeps the largest entries the largest.
    both_maxima = isinstance(f, MaximumNorms) and isinstance(g, MaximumNorms)
    return nested and (isinstance(g, EuclideanNorms) or both_maxima)


@dataclass(frozen=True, eq=False)
class Composed(Function):
    """The sum of the stages, as a function of `size` coordinates."""

    stages: list[Stage]
    size: int

    @staticmethod
    def of(stages: list[Stage], size: int) -> "Composed":
        """The sum of stages of which each may follow all before it."""
        return Composed(np.empty(0), stages, size)

    @property
    def homogeneous(self) -> bool:
        return all(f.homogeneous for f, _ in self.stages)

    @property
    def polyhedral(self) -> bool:  # type: ignore[override]
        return all(f.polyhedral for f, _ in self.stages)

    @cached_property
    def _parts(self) -> list[tuple[Function, Indices | slice]]:
        """The stages, with slices where they can be had, since those are not copied."""
        return [
            (f, slice(index[0], index[-1] + 1) if (np.diff(index) == 1).all() else index)
            for f, index in self.stages
        ]

    def at(self, lam: float) -> "Composed":
        return self.of([Stage(f.at(lam), index) for f, index in self.stages], self.size)

    def describe(self) -> str:
        return ", then ".join(f.describe() for f, _ in self.stages)

    def value(self, z: Array) -> float:
        return sum(f.value(z[index]) for f, index in self._parts)

    def prox(self, z: Array, step: float) -> Array:
        z = z.copy()
        for f, index in self._parts:
            z[index] = f.prox(z[index], step)
        return z

    def subgradients(self, z: Array, step: float) -> Iterator[Array]:
        """Each stage's share of the subgradient at the prox of z."""
        z = z.copy()
        for f, index in self.stages:
            before = z[index]
            z[index] = f.prox(before, step)
            yield (before - z[index]) / step

    def violation(self, z: Array) -> float:
        return max((f.violation(z[index]) for f, index in self._parts), default=0.0)

    def projected(self, z: Array) -> Array:
        """The nearest point of the domain: the prox at a step too short to do anything else."""
        return self.prox(z, 1e-300) if self.violation(z) else z

    def _sole(self, v: Array) -> tuple[Function, Array] | None:
        """The only stage and its part of v, if v is zero outside it."""
        if len(self.stages) != 1:
            return None
        f, index = self._parts[0]
        return (
            (f, v[index]) if np.count_nonzero(v[index] != 0) == np.count_nonzero(v != 0) else None
        )

    def gauge(self, v: Array, least: float = 0.0) -> float:
        sole = self._sole(v)
        return sole[0].gauge(sole[1], least) if sole else super().gauge(v, least)

    def conjugate(self, v: Array) -> tuple[float, float]:
        sole = self._sole(v)
        return sole[0].conjugate(sole[1]) if sole else super().conjugate(v)

    def restricted(self, kept: Mask) -> "Composed | None":
        position, stages = kept.cumsum() - 1, []
        for f, index in self.stages:
            if (part := f.restricted(kept[index])) is None:
                return None
            if kept[index].any():
                stages.append(Stage(part, position[index[kept[index]]]))
        return self.of(stages, int(kept.sum()))

    @cached_property
    def flat_labels(self) -> Indices:
        """Coordinates with one label can move together at no cost. -1 marks those that cannot."""
        labels, held = np.arange(self.size), np.zeros(self.size, bool)
        for (f, index), (_, where) in zip(self.stages, self._parts):
            held[where] |= f.touched(len(index))
            if isinstance(f, Chain):
                own = f.components(len(index))
                labels[index] = index[own.searchsorted(own)]
        if any(isinstance(f, Chain) for f, _ in self.stages):
            held = np.bincount(labels, held, self.size)[labels] > 0
        labels[held] = -1
        return labels

    @cached_property
    def flats(self) -> Array | None:
        """Those directions as orthonormal rows, or None if there are too many."""
        distinct = np.unique(self.flat_labels[self.flat_labels >= 0])
        if len(distinct) > _MOST_FLAT:
            return None
        rows = self.flat_labels == distinct[:, None]
        return rows / np.sqrt(rows.sum(axis=1, keepdims=True))
