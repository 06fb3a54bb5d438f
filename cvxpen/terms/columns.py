"""The columns of a working set, laid out for kernels."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from cvxpen.terms.compiled import compiled
from cvxpen.terms.vectors import Array, Four, Indices, add, dot, dot_four

_SPARSE_COST = 4  # of an entry, relative to a dense one


@compiled
class Columns(NamedTuple):
    """Columns a_j that point into a shared pool, so repeating or rescaling one copies nothing.

    Column j is ``scale[j]`` times a pooled vector, placed from row ``first[j]`` on. That vector is
    ``dense[slot[j]]``, or for a negative slot, column ``~slot[j]`` of a compressed sparse matrix.
    This is the only code that knows the difference.
    """

    slot: Indices
    first: Indices
    scale: Array
    norm: Array
    dense: Array
    indptr: Indices
    indices: NDArray[np.uint32]
    data: Array

    def stored(self, j: int) -> tuple[NDArray[np.uint32], Array]:
        """The rows and the values of a sparse column."""
        start, stop = self.indptr[~self.slot[j]], self.indptr[~self.slot[j] + 1]
        return self.indices[start:stop], self.data[start:stop]

    def work(self, j: int) -> int:
        """What one pass over a_j costs, in dense entries."""
        return self.dense.shape[1] if self.slot[j] >= 0 else _SPARSE_COST * len(self.stored(j)[0])

    def dot(self, j: int, vector: Array) -> float:
        """a_j'vector."""
        vector = vector[self.first[j] :]
        if self.slot[j] >= 0:
            return self.scale[j] * dot(self.dense[self.slot[j]], vector)
        rows, values = self.stored(j)
        total = 0.0
        for i in range(len(rows)):
            total += values[i] * vector[rows[i]]
        return self.scale[j] * total

    def dot_four(self, j: int, vectors: Array) -> Four:
        """The products of a_j with four vectors."""
        scale = self.scale[j]
        if self.slot[j] >= 0:
            a, b, c, d = dot_four(self.dense[self.slot[j]], vectors, self.first[j])
            return scale * a, scale * b, scale * c, scale * d
        return (
            self.dot(j, vectors[0]),
            self.dot(j, vectors[1]),
            self.dot(j, vectors[2]),
            self.dot(j, vectors[3]),
        )

    def weighted_dots(self, j: int, weights: Array, vector: Array) -> tuple[float, float]:
        """a_j'W vector and a_j'W a_j, with W = diag(weights)."""
        weights, vector = weights[self.first[j] :], vector[self.first[j] :]
        cross = square = 0.0
        if self.slot[j] >= 0:
            values = self.dense[self.slot[j]]
            for i in range(len(values)):
                weighted = values[i] * weights[i]
                cross += weighted * vector[i]
                square += weighted * values[i]
        else:
            rows, values = self.stored(j)
            for i in range(len(rows)):
                weighted = values[i] * weights[rows[i]]
                cross += weighted * vector[rows[i]]
                square += weighted * values[i]
        return self.scale[j] * cross, self.scale[j] * self.scale[j] * square

    def add(self, j: int, factor: float, out: Array) -> None:
        """out += factor * a_j."""
        out, factor = out[self.first[j] :], factor * self.scale[j]
        if self.slot[j] >= 0:
            add(factor, self.dense[self.slot[j]], out)
        else:
            rows, values = self.stored(j)
            for i in range(len(rows)):
                out[rows[i]] += factor * values[i]

    # Only Python calls the rest.

    def total_work(self) -> int:
        """What one pass over all the columns costs."""
        sparse = ~self.slot[self.slot < 0]
        stored = int((self.indptr[sparse + 1] - self.indptr[sparse]).sum()) if len(sparse) else 0
        return (len(self.slot) - len(sparse)) * self.dense.shape[1] + _SPARSE_COST * stored

    def explicit(self, chosen: Indices, height: int) -> sp.csc_array:
        """Some of the columns as a matrix."""
        columns = []
        for j in chosen:
            slot = self.slot[j]
            rows = np.arange(self.dense.shape[1]) if slot >= 0 else self.stored(j)[0]
            values = self.dense[slot] if slot >= 0 else self.stored(j)[1]
            column = self.scale[j] * values, rows + self.first[j], [0, len(rows)]
            columns.append(sp.csc_array(column, (height, 1)))
        return sp.hstack(columns, format="csc")
