"""Columns of numbers or of levels, and the arithmetic of their products."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from cvxpen.terms.compiled import kernel
from cvxpen.terms.pairs.numbering import Pairs
from cvxpen.terms.vectors import Array, Indices, boundaries, dot, dot_four

ONES = -1  # the column of ones, which comes last

_TILE_ROWS = 128
_SINGLE_PRECISION_ROWS = 8192  # with more, the bound on a float32 sum's error is too wide to use


@dataclass(frozen=True, eq=False)
class Variates:
    """In row i, column j holds ``values[j, i]`` at level ``codes[j, i]`` of its ``levels[j]``.

    A continuous column has one level, and a categorical one holds ones. The *table* of two columns
    has a cell for each two levels: their product in the rows at those levels, and zero elsewhere.
    The weights of the rows sum to one.
    """

    values: Array
    codes: Indices
    levels: Indices
    weights: Array

    @staticmethod
    def of(values: Array, weights: Array, codes: dict[int, Indices] | None = None) -> "Variates":
        """From an n x p array, and the codes of any categorical columns."""
        n, p = values.shape
        rows, coded = np.ones((p + 1, n)), np.zeros((p + 1, n), np.int32)
        rows[:p], levels = values.T, np.ones(p + 1, np.intp)
        for column, found in (codes or {}).items():
            coded[column], levels[column] = found, found.max() + 1
        return Variates(rows, coded, levels, weights)

    @property
    def p(self) -> int:
        return len(self.levels) - 1

    def cells(self, first: Indices, second: Indices) -> Indices:
        """Where each table starts, if their cells are laid end to end."""
        return boundaries(self.levels[first] * self.levels[second])

    def scores(self, first: Indices, second: Indices, residuals: Array) -> Array:
        """The product of each residual with every cell of these tables."""
        starts, count = self.cells(first, second), len(residuals)
        padded = np.zeros((count + -count % 4, residuals.shape[1]))
        padded[:count] = residuals
        scores = np.zeros((len(padded), starts[-1]))
        first, second = _packed(first, second)
        _score(self.values, self.codes, self.levels, first, second, starts, padded, scores)
        return scores[:count]

    def moments(self, first: Indices, second: Indices) -> tuple[Array, Array]:
        """The mean and the standard deviation of each product. That of a constant one is zero."""
        means, variances = np.empty((2, len(first)))
        first, second = _packed(first, second)
        _moments(self.values, first, second, self.weights, means, variances)
        return means, np.sqrt(variances) * (variances > 1e-24 * means**2)

    def mixed(self, first: Indices, second: Indices, mix: Array, centred: Indices) -> Array:
        """A row ``mix @ (x_j x_k, x_j, x_k)`` for each j and k, less its mean where `centred`."""
        rows = np.empty((len(first), len(self.weights)))
        first, second, mix, centred = _packed(first, second, mix, centred)
        _mix(self.values, first, second, mix, centred, self.weights, rows)
        return rows

    def tables(self, first: Indices, second: Indices) -> sp.csr_array:
        """The cells of these tables, one to a row."""
        starts, n = self.cells(first, second), len(self.weights)
        cells = starts[:-1, None] + self.codes[first] * self.levels[second, None]
        cells += self.codes[second]
        products = self.values[first] * self.values[second]
        by_row = products.T.ravel(), cells.T.ravel(), len(first) * np.arange(n + 1)
        return sp.csc_array(by_row, (starts[-1], n)).tocsr()


class Tiles:
    """All of M' diag(v) M that some pairs need, a band at a time, where M has a column per level.

    Each entry is within `error` times the sum of the sizes of its terms.
    """

    def __init__(self, variates: Variates, pairs: Pairs, unit: float = 1.0) -> None:
        self.rows, order = np.flatnonzero(variates.weights), pairs.order
        self.dtype = np.float32 if len(self.rows) <= _SINGLE_PRECISION_ROWS else np.float64
        self.error = (len(self.rows) + 16) * float(np.finfo(self.dtype).eps) / 2
        self.starts = boundaries(variates.levels[order])
        self.matrix = np.zeros((self.starts[-1], len(self.rows)), self.dtype)
        kept = np.ix_(order, self.rows)
        level = self.starts[:-1, None] + variates.codes[kept]
        self.matrix[level, np.arange(len(self.rows))] = variates.values[kept] / unit
        leading = pairs.leading or 0
        edges = np.flatnonzero(np.diff(self.starts[:leading] // _TILE_ROWS, prepend=-1)).tolist()
        self.bands = list(map(slice, edges, [*edges[1:], leading]))

    def products(self, vector: Array, power: int = 1) -> Iterator[Array]:
        """For each band, the products of its columns with those from its first on."""
        matrix = self.matrix if power == 1 else self.matrix**power
        vector = vector[self.rows].astype(self.dtype)
        for band in self.bands:
            start, stop = self.starts[band.start], self.starts[band.stop]
            yield (matrix[start:stop] * vector) @ matrix[start:].T

    def summed(self, band: slice, tile: Array) -> Array:
        """A tile with the cells of each table added up."""
        starts = self.starts[band.start : -1] - self.starts[band.start]
        if tile.shape[1] == len(starts):
            return tile
        by_row = np.add.reduceat(tile, starts[: band.stop - band.start], axis=0)
        return np.add.reduceat(by_row, starts, axis=1)


def _packed(*arrays: Array) -> Iterator[Array]:
    """Each layout of an argument would be compiled apart."""
    return map(np.ascontiguousarray, arrays)


@kernel
def _score(
    values: Array,
    codes: Indices,
    levels: Indices,
    first: Indices,
    second: Indices,
    starts: Indices,
    residuals: Array,
    scores: Array,
) -> None:
    product = np.empty(values.shape[1])
    for t in range(len(first)):
        j, k, start = first[t], second[t], starts[t]
        for i in range(len(product)):
            product[i] = values[j, i] * values[k, i]
        if starts[t + 1] - start == 1:
            for r in range(0, len(residuals), 4):
                four = dot_four(product, residuals[r:], np.intp(0))
                for lane in range(4):
                    scores[r + lane, start] = four[lane]
        else:
            for i in range(len(product)):
                cell = start + codes[j, i] * levels[k] + codes[k, i]
                for r in range(len(residuals)):
                    scores[r, cell] += product[i] * residuals[r, i]


@kernel
def _moments(
    values: Array, first: Indices, second: Indices, weights: Array, means: Array, variances: Array
) -> None:
    for t in range(len(first)):
        a, b = values[first[t]], values[second[t]]
        mean = variance = 0.0
        for i in range(len(a)):
            mean += weights[i] * a[i] * b[i]
        for i in range(len(a)):
            deviation = a[i] * b[i] - mean
            variance += weights[i] * deviation * deviation
        means[t], variances[t] = mean, variance


@kernel
def _mix(
    values: Array,
    first: Indices,
    second: Indices,
    mix: Array,
    centred: Indices,
    weights: Array,
    rows: Array,
) -> None:
    for t in range(len(first)):
        a, b, row = values[first[t]], values[second[t]], rows[t]
        of_both, of_a, of_b = mix[t, 0], mix[t, 1], mix[t, 2]
        for i in range(len(row)):
            row[i] = (of_both * b[i] + of_a) * a[i] + of_b * b[i]
        if centred[t]:
            mean = dot(weights, row)
            for i in range(len(row)):
                row[i] -= mean
