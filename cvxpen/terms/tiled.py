"""Arrays too large to copy, read a tile at a time: memory maps, and large ones of float32."""

import mmap
from abc import abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np

from cvxpen.terms.matrices import Matrix
from cvxpen.terms.moments import Moments, joined
from cvxpen.terms.vectors import Array, Indices

_TILE = 2**18  # entries
_SIDE = 4096  # the most that a tile takes of the axis along which the array is stored
_SPAN = 2**21  # entries of the rows from which columns are gathered at a time
_GATHERING = 6  # the cost of gathering an entry, relative to reading it in its tile


class Blocked(Matrix):
    """A dense matrix that is never in memory whole as float64."""

    @abstractmethod
    def column_moments(self, weights: Array) -> Moments:
        """The moments of each column alone, in one pass."""

    def times(self, coefs: Array) -> Array:
        used = np.flatnonzero(coefs.reshape(len(coefs), -1).any(axis=1))
        return self.combine(used, coefs[used])

    def squares(self) -> Array:
        """Each column's sum of squares."""
        total, mean, scatter = self.column_moments(np.ones(self.shape[0]))
        return scatter + total * mean**2


class Tiled(Blocked):
    """A two-dimensional array of any real type, or only its `kept` rows."""

    def __init__(self, array: np.ndarray, kept: Indices | None = None) -> None:
        self.array, self.kept = array, kept
        self.shape = (len(array if kept is None else kept), array.shape[1])

    @property
    def out_of_core(self) -> bool:
        owner: Any = self.array
        while isinstance(owner, np.ndarray):
            owner = owner.base
        return isinstance(owner, mmap.mmap)

    def tiles(self, dtype: Any = float) -> Iterator[tuple[slice, slice, Array]]:
        """The rows, the columns and the entries of each tile, in the order of storage."""
        by_columns = abs(self.array.strides[0]) < abs(self.array.strides[1])
        outer, inner = self.shape[::-1] if by_columns else self.shape
        length = min(max(inner, 1), _SIDE)
        for first in range(0, outer, _TILE // length):
            for start in range(0, inner, length):
                runs = slice(first, first + _TILE // length), slice(start, start + length)
                rows, columns = runs[::-1] if by_columns else runs
                yield rows, columns, np.asarray(self.array[self._stored(rows), columns], dtype)

    def take(self, columns: Indices) -> Array:
        taken = np.empty((len(columns), self.shape[0]))
        for run, tile in self._gathered(columns):
            taken[:, run] = tile.T
        return taken

    def correlate(self, rows: Array) -> Array:
        products = np.zeros((len(rows), self.shape[1]))
        for run, columns, tile in self.tiles():
            products[:, columns] += rows[:, run] @ tile
        return products

    def combine(self, columns: Indices, coefs: Array, rows: Indices | None = None) -> Array:
        part = self if rows is None else self.subset(rows)
        products = np.zeros((part.shape[0], *coefs.shape[1:]))
        if _GATHERING * len(columns) < self.shape[1]:
            for run, tile in part._gathered(columns):
                products[run] = tile @ coefs
        else:
            spread = self._spread(columns, coefs)
            for run, own, tile in part.tiles():
                products[run] += tile @ spread[own]
        return products

    def column_moments(self, weights: Array) -> Moments:
        return joined(
            (columns.start, Moments.of_columns(tile, weights[run]))
            for run, columns, tile in self.tiles()
        )

    def rows(self, run: slice | Indices) -> Array:
        return np.asarray(self.array[self._stored(run)], float)

    def subset(self, rows: Indices) -> "Tiled":
        return Tiled(self.array, rows if self.kept is None else self.kept[rows])

    def explicit(self) -> Array:
        return self.rows(slice(None))

    def _stored(self, rows: slice | Indices) -> slice | Indices:
        return rows if self.kept is None else self.kept[rows]

    def _gathered(self, columns: Indices) -> Iterator[tuple[slice, np.ndarray]]:
        """Some columns, a run of rows at a time. Column by column, each would read the file."""
        height = max(_SPAN // self.shape[1], 16)
        for first in range(0, self.shape[0], height):
            run = slice(first, first + height)
            rows = run if self.kept is None else self.kept[run, None]
            yield run, self.array[rows, columns]
