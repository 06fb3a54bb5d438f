"""The solver's coordinates: one for each distinct entry of the variables, in units of its own."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import scipy.sparse as sp

from cvxpen.compiler.affine import Unknown
from cvxpen.compiler.composite.constraints import is_symmetric
from cvxpen.compiler.program import Values
from cvxpen.terms.matrices import Explicit
from cvxpen.terms.vectors import Array, Indices


@dataclass(frozen=True, eq=False)
class Coordinates:
    """Entry i of the variables, laid end to end, is ``(x / unit)[of[i]]``.

    An intercept j is the exception: ``shifts[j] @ x`` must first be taken off it.
    """

    unknowns: list[Unknown]
    of: Indices
    unit: Array
    shifts: dict[int, Array] = field(default_factory=dict)

    @staticmethod
    def plain(unknowns: list[Unknown]) -> "Coordinates":
        """In the variables' own units. Mirror entries of a symmetric matrix share a coordinate."""
        first = np.arange(sum(unknown.size for unknown in unknowns))
        for unknown in filter(is_symmetric, unknowns):
            own = first[unknown.first : unknown.first + unknown.size].reshape(
                unknown.variable.shape
            )
            own[:] = np.minimum(own, own.T)
        of = (np.cumsum(first == np.arange(len(first))) - 1)[first]
        return Coordinates(unknowns, of, np.ones(of.max() + 1))

    @property
    def size(self) -> int:
        return len(self.unit)

    @property
    def merges(self) -> bool:
        return self.size < len(self.of)

    def matrix(self, matrix: Explicit) -> Explicit:
        """A matrix that acts on entries, as one that acts on coordinates."""
        if not self.merges and (self.unit == 1).all():
            return matrix
        rows = np.arange(len(self.of) + 1)
        return matrix @ sp.csr_array((1 / self.unit[self.of], self.of, rows))

    def limits(self, lower: Array, upper: Array) -> Array:
        """Bounds on entries, as bounds on coordinates."""
        limits = np.array([[-np.inf], [np.inf]]).repeat(self.size, axis=1)
        np.maximum.at(limits[0], self.of, lower)
        np.minimum.at(limits[1], self.of, upper)
        return limits * self.unit

    def entries(self, x: Array) -> Array:
        return (self._shifted(x, -1.0) / self.unit)[self.of]

    def nearest(self, entries: Array) -> Array:
        """The coordinates whose entries are closest to these."""
        return self._shifted(np.bincount(self.of, entries) / np.bincount(self.of) * self.unit, 1.0)

    def _shifted(self, x: Array, sign: float) -> Array:
        x = x.copy()
        for j, shift in self.shifts.items():
            x[j] += sign * (shift @ x)
        return x

    def flat(self, values: Values) -> Array:
        return np.concatenate([np.ravel(values[u.variable.id]) for u in self.unknowns], dtype=float)

    def by_variable(self, entries: Array) -> dict[int, Any]:
        return {
            u.variable.id: entries[u.first : u.first + u.size].reshape(u.variable.shape)
            for u in self.unknowns
        }
