"""A sparse square matrix that costs nothing to make. SciPy's checks outlast a small solve."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from cvxpen.terms.compiled import bare_kernel
from cvxpen.terms.vectors import Array, Indices


class Packed(NamedTuple):
    """Row i has ``values[starts[i] : starts[i + 1]]``, in increasing `columns`. None is zero."""

    starts: Indices
    columns: np.ndarray  # Unsigned, which spares kernels their test for negative indices.
    values: Array

    @staticmethod
    def of(matrix: Any) -> "Packed":
        """From an array, dense or sparse."""
        matrix = sp.csr_array(matrix).sorted_indices()
        return Packed(matrix.indptr.astype(np.intp), matrix.indices.astype(np.uint32), matrix.data)

    @staticmethod
    def at(cells: Indices, values: Array, p: int) -> "Packed":
        """From increasing flat positions."""
        starts, columns = np.empty(p + 1, np.intp), np.empty(len(cells), np.uint32)
        _split(cells, starts, columns)
        return Packed(starts, columns, values)

    @property
    def p(self) -> int:
        return len(self.starts) - 1

    @property
    def degrees(self) -> Indices:
        """The number of entries in each row."""
        return self.starts[1:] - self.starts[:-1]

    @property
    def cells(self) -> Indices:
        """The flat position of each entry."""
        cells = np.empty(len(self.columns), np.intp)
        _join(self.starts, self.columns, cells)
        return cells

    def copy(self) -> "Packed":
        return Packed(self.starts.copy(), self.columns.copy(), self.values.copy())

    def toarray(self) -> Array:
        full = np.zeros((self.p,) * 2)
        _spread(*self, full)
        return full

    def tocsr(self) -> sp.csr_array:
        # Narrow indices, where they will do, are what other libraries accept.
        kind = sp.get_index_dtype(maxval=len(self.values))
        parts = self.values.copy(), self.columns.astype(kind), self.starts.astype(kind)
        return sp.csr_array(parts, (self.p, self.p))


class PackedStack(NamedTuple):
    """Matrices of one size, whose fields are the rows of these. A row may run on unused."""

    starts: Indices
    columns: np.ndarray
    values: Array

    @staticmethod
    def of(matrix: Packed) -> "PackedStack":
        return PackedStack(matrix.starts[None], matrix.columns[None], matrix.values[None])

    def at(self, k: int) -> Packed:
        starts, columns, values = self
        count = starts[k, -1]
        return Packed(starts[k], columns[k, :count], values[k, :count])


@bare_kernel
def _split(cells: Indices, starts: Indices, columns: np.ndarray) -> None:
    p, a = len(starts) - 1, 0
    for i in range(p + 1):
        starts[i] = a
        while a < len(cells) and cells[a] < (i + 1) * p:
            columns[a] = cells[a] - i * p
            a += 1


@bare_kernel
def _join(starts: Indices, columns: np.ndarray, cells: Indices) -> None:
    p = len(starts) - 1
    for i in range(p):
        for a in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
            cells[a] = i * p + columns[a]


@bare_kernel
def _spread(starts: Indices, columns: np.ndarray, values: Array, full: Array) -> None:
    for i in range(len(full)):
        for a in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
            full[i, columns[a]] = values[a]
