"""Entries of equal magnitude, which move together on a face of a polyhedral norm."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from cvxpen.terms.compiled import kernel
from cvxpen.terms.matrices import Explicit
from cvxpen.terms.proximal import Mask
from cvxpen.terms.vectors import Array, Indices


class Clusters(NamedTuple):
    """Cluster k is ``members[starts[k]:starts[k + 1]]``, each member with its sign."""

    members: Indices
    signs: Array
    starts: Indices
    sizes: Indices

    @staticmethod
    def of(x: Array, counted: Mask) -> "Clusters":
        members = np.flatnonzero(counted)
        members = members[np.abs(x[members]).argsort()]
        magnitudes, first = np.abs(x[members]), np.ones(len(members) + 1, bool)
        first[1:-1] = magnitudes[1:] != magnitudes[:-1]
        starts = np.flatnonzero(first)
        return Clusters(members, np.copysign(1.0, x[members]), starts, starts[1:] - starts[:-1])

    def levels(self, x: Array) -> Array:
        """Each cluster's magnitude."""
        return np.abs(x[self.members[self.starts[:-1]]])

    def sums(self, rows: Explicit) -> Array:
        """The signed sum of each cluster's rows."""
        if sp.issparse(rows):
            shape = len(self.sizes), rows.shape[0]
            basis = sp.csr_array((self.signs, self.members, self.starts), shape)
            return (basis @ rows).toarray()
        return _sum_rows(self.members, self.signs, self.starts, np.ascontiguousarray(rows))

    def spread(self, values: Array, size: int) -> Array:
        """The vector in which each member has its cluster's value, with its sign."""
        vector = np.zeros(size)
        vector[self.members] = self.signs * values.repeat(self.sizes)
        return vector


@kernel
def _sum_rows(members: Indices, signs: Array, starts: Indices, rows: Array) -> Array:
    out = np.zeros((len(starts) - 1, rows.shape[1]))
    for k in range(len(out)):
        for m in range(starts[k], starts[k + 1]):
            sign, row, total = signs[m], rows[members[m]], out[k]
            for i in range(len(row)):
                total[i] += sign * row[i]
    return out
