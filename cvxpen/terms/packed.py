"""A sparse square matrix that costs nothing to make. SciPy's checks outlast a small solve."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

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
        starts = cells.searchsorted(np.arange(0, p * p + 1, p))
        return Packed(starts, (cells % p).astype(np.uint32), values)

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
        return np.arange(0, self.p**2, self.p).repeat(self.degrees) + self.columns

    def toarray(self) -> Array:
        full = np.zeros((self.p, self.p))
        full.ravel()[self.cells] = self.values
        return full

    def tocsr(self) -> sp.csr_array:
        # Narrow indices, where they will do, are what other libraries accept.
        kind = sp.get_index_dtype(maxval=len(self.values))
        parts = self.values.copy(), self.columns.astype(kind), self.starts.astype(kind)
        return sp.csr_array(parts, (self.p, self.p))
