"""Arrays too large to copy, read a tile at a time: memory maps, and large ones of float32."""

from collections.abc import Iterator

import numpy as np

from cvxpen.terms.matrices import Matrix
from cvxpen.terms.vectors import Array, Indices

_TILE = 2**19  # entries
_SIDE = 4096  # the most that a tile takes of the axis along which the array is stored


class Tiled(Matrix):
    """A two-dimensional array of any real type. Only one tile at a time is ever float64."""

    def __init__(self, array: np.ndarray) -> None:
        self.array, self.shape = array, (array.shape[0], array.shape[1])

    def tiles(self) -> Iterator[tuple[slice, slice, Array]]:
        """The rows, the columns and the entries of each tile, in the order of storage."""
        by_columns = abs(self.array.strides[0]) < abs(self.array.strides[1])
        outer, inner = self.shape[::-1] if by_columns else self.shape
        length = min(inner, _SIDE)
        for first in range(0, outer, _TILE // length):
            for start in range(0, inner, length):
                runs = slice(first, first + _TILE // length), slice(start, start + length)
                rows, columns = runs[::-1] if by_columns else runs
                yield rows, columns, np.asarray(self.array[rows, columns], float)

    def take(self, columns: Indices) -> Array:
        return np.asarray(self.array.T[columns], float)

    def correlate(self, rows: Array) -> Array:
        products = np.zeros((len(rows), self.shape[1]))
        for run, columns, tile in self.tiles():
            products[:, columns] += rows[:, run] @ tile
        return products

    def times(self, coefs: Array) -> Array:
        products = np.zeros((self.shape[0], *coefs.shape[1:]))
        for run, columns, tile in self.tiles():
            products[run] += tile @ coefs[columns]
        return products

    def rows(self, run: slice) -> Array:
        return np.asarray(self.array[run], float)

    def explicit(self) -> Array:
        return np.asarray(self.array, float)
