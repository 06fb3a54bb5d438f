"""Matrices, known only by what can be done with their columns."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from cvxpen.terms.sparse_products import sparse_products
from cvxpen.terms.vectors import Array, Indices

Explicit = Any  # a NumPy array or a SciPy sparse array


class Matrix(ABC):
    """An n x p matrix A that need not be stored."""

    shape: tuple[int, int]
    has_rows = True  # whether it is fit to be read by `rows`
    sparse = False  # whether `explicit` gives a CSC array that it already holds

    @abstractmethod
    def take(self, columns: Indices) -> Explicit:
        """A fresh copy of these columns, one to a row: a C-ordered array or a CSR array."""

    @abstractmethod
    def correlate(self, rows: Array) -> Array:
        """``rows @ A``, for a k x n array."""

    def correlate_some(self, rows: Array, columns: Indices) -> Array:
        """``rows @ A[:, columns]``, for columns in order."""
        return rows @ self.take(columns).T

    @abstractmethod
    def times(self, coefs: Array) -> Array:
        """``A @ coefs``, for a vector or a p x k array."""

    def combine(self, columns: Indices, coefs: Array, rows: Indices | None = None) -> Array:
        """``A[rows][:, columns] @ coefs``. The rows must be in order."""
        taken = self.take(columns)
        return (taken if rows is None else taken[:, rows]).T @ coefs

    @property
    def out_of_core(self) -> bool:
        """Whether it is on disk or on a cluster, so that a pass over it is dear."""
        return False

    @property
    def entries(self) -> int:
        """How many numbers the explicit matrix holds."""
        return self.shape[0] * self.shape[1]

    def explicit(self) -> Explicit:
        """The whole matrix, which must not be written to."""
        return self.take(np.arange(self.shape[1])).T

    def rows(self, run: slice | Indices) -> Explicit:
        """Some rows, which must not be written to."""
        return self.explicit()[run]

    def subset(self, rows: Indices) -> "Matrix":
        """The matrix of some rows, given in order."""
        return Stored(self.rows(rows))

    def unpacked(self) -> "list[Matrix]":
        """The matrices that are set side by side in it. Most hold only themselves."""
        return [self]

    def equals(self, other: "Matrix") -> bool:
        """Whether the two are known to hold the same numbers."""
        return self is other

    def _spread(self, columns: Indices, coefs: Array) -> Array:
        """The coefficients of some columns, as those of all."""
        summed = np.zeros((self.shape[1], *coefs.shape[1:]))
        np.add.at(summed, columns, coefs)
        return summed


class Stored(Matrix):
    """A float64 array in either order, or a canonical CSC array. It is never copied or changed."""

    def __init__(self, array: Explicit) -> None:
        self.array = array
        self.shape, self.sparse = array.shape, sp.issparse(array)

    def take(self, columns: Indices) -> Explicit:
        return self._transposed[columns]

    def correlate(self, rows: Array) -> Array:
        if not self.sparse:
            return rows @ self.array
        return sparse_products(rows, self.array) if len(rows) > 1 else (self._transposed @ rows.T).T

    def correlate_some(self, rows: Array, columns: Indices) -> Array:
        if self.sparse:
            return sparse_products(rows, self.array, columns)
        return super().correlate_some(rows, columns)

    @cached_property
    def _transposed(self) -> Explicit:
        return self.array.T  # SciPy checks a sparse array anew at each transposition

    def __getstate__(self) -> dict[str, Any]:
        return {"array": self.array, "shape": self.shape, "sparse": self.sparse}

    def times(self, coefs: Array) -> Array:
        return self.array @ coefs

    def combine(self, columns: Indices, coefs: Array, rows: Indices | None = None) -> Array:
        if self.sparse or 4 * len(columns) < self.shape[1]:
            return super().combine(columns, coefs, rows)
        return (self.array if rows is None else self.array[rows]) @ self._spread(columns, coefs)

    @property
    def entries(self) -> int:
        return self.array.size

    def explicit(self) -> Explicit:
        return self.array

    def rows(self, run: slice | Indices) -> Explicit:
        return self.array[run]

    def equals(self, other: Matrix) -> bool:
        if not isinstance(other, Stored) or self.shape != other.shape:
            return False
        a, b = self.array, other.array
        if sp.issparse(a) or sp.issparse(b):
            return sp.issparse(a) and sp.issparse(b) and (a is b or (a != b).nnz == 0)
        return a is b or (np.array_equal(a[:1], b[:1]) and np.array_equal(a, b))


class Picked(Matrix):
    """``base[:, columns]``, where a column may appear many times and is never copied."""

    def __init__(self, base: Matrix, columns: Indices) -> None:
        self.base, self.columns = base, columns
        self.shape = (base.shape[0], len(columns))

    def take(self, columns: Indices) -> Explicit:
        return self.base.take(self.columns[columns])

    def correlate(self, rows: Array) -> Array:
        return self.base.correlate(rows)[:, self.columns]

    def times(self, coefs: Array) -> Array:
        return self.base.times(self.base._spread(self.columns, coefs))

    def combine(self, columns: Indices, coefs: Array, rows: Indices | None = None) -> Array:
        return self.base.combine(self.columns[columns], coefs, rows)

    def rows(self, run: slice | Indices) -> Explicit:
        return self.base.rows(run)[:, self.columns]

    @property
    def out_of_core(self) -> bool:
        return self.base.out_of_core

    @property
    def entries(self) -> int:
        return self.base.entries * self.shape[1] // max(self.base.shape[1], 1)


def usual_sizes(matrix: Explicit) -> Array:
    """The geometric mean of each sparse column's non-zero entries, which outliers hardly move."""
    entries = sp.coo_array(matrix)
    columns, logs = entries.col[entries.data != 0], np.log(np.abs(entries.data[entries.data != 0]))
    counts = np.bincount(columns, minlength=matrix.shape[1])
    return np.exp(np.bincount(columns, logs, matrix.shape[1]) / np.maximum(counts, 1))


def dense(matrix: Explicit) -> Array:
    """The same numbers as a NumPy array."""
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()
