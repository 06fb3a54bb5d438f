"""The moments of all the columns together, in one pass over rows that may be anywhere."""

from collections.abc import Callable
from functools import partial
from operator import add
from typing import Any, TypeVar

import numpy as np
import scipy.sparse as sp

from cvxpen.terms.distributed import Distributed
from cvxpen.terms.matrices import Explicit, Matrix, Stored, dense
from cvxpen.terms.moments import Moments
from cvxpen.terms.vectors import Array, Indices, boundaries, ranges, spaced

Result = TypeVar("Result")

_TILE = 2**20  # entries: enough rows that adding up the tiles' products costs next to nothing
_LEAST_HEIGHT = 2048
_SAMPLED = 32  # rows that show where the columns lie
_NEAR = 3.0  # spreads: a mean this near to zero costs at most a digit if it is left in


def row_moments(
    matrices: list[Matrix], targets: Array, weights: Array, cells: Indices | None = None
) -> list[Moments]:
    """Those of the rows of [A_1 ... A_M, targets], for each cell that they are numbered into."""
    if cells is None:
        return [_reduce_rows(_moments, Moments.plus, matrices, targets, weights)]
    each = partial(_by_cell, count=cells.max() + 1)
    return _reduce_rows(each, _plus_by_cell, matrices, targets, weights, cells)


def gram_cost(matrices: list[Matrix]) -> float:
    """Roughly how many nanoseconds `row_moments` takes for each row."""
    *others, widest = sorted(matrices, key=lambda matrix: matrix.shape[1])
    rest = sum(matrix.shape[1] for matrix in others)
    thin = _sparse_cost(widest) + rest * _by_row(widest) + _dense_cost(rest)
    return min(thin, _dense_cost(rest + widest.shape[1]))


def _sparse_cost(matrix: Matrix) -> float:
    return 12 * _by_row(matrix) ** 2


def _dense_cost(width: int) -> float:
    return width * (width / 25 + 4)


def _by_row(matrix: Matrix) -> int:
    return -(-matrix.entries // matrix.shape[0])


def scatter_along(
    matrices: list[Matrix], targets: Array, weights: Array, mean: Array, directions: Array
) -> float:
    """Σ w ‖(row - mean) @ directions‖², from the rows themselves, so that nothing cancels."""
    along = partial(_scatter_along, mean=mean, directions=directions)
    return _reduce_rows(along, add, matrices, targets, weights)


def row_distances(matrix: Matrix, mean: Array, metric: Explicit) -> Array:
    """(row - mean)' metric (row - mean) for each row."""
    return _reduce_rows(partial(_distances, mean=mean, metric=metric), np.append, [matrix])


def _reduce_rows(
    function: Callable[..., Result],
    merge: Callable[[Result, Result], Result],
    matrices: list[Matrix],
    *per_row: np.ndarray,
) -> Result:
    for matrix in matrices:
        if isinstance(matrix, Distributed):
            return matrix.reduce_rows(function, merge, matrices, *per_row)
    return function(matrices, *per_row)


def _by_cell(
    matrices: list[Matrix], targets: Array, weights: Array, cells: Indices, count: int
) -> list[Moments]:
    matrices = _by_rows(matrices)
    return [_moments(matrices, targets, weights * (cells == cell)) for cell in range(count)]


def _plus_by_cell(first: list[Moments], second: list[Moments]) -> list[Moments]:
    return list(map(Moments.plus, first, second))


def _moments(matrices: list[Matrix], targets: Array, weights: Array) -> Moments:
    parts, counted = [*_by_rows(matrices), Stored(targets)], np.flatnonzero(weights)
    if not len(counted):
        return Moments.of_nothing()
    top = weights.max()
    origins, uncopied = _plan(parts, weights, counted)
    gram = _gram(parts, origins, uncopied, weights / top, counted)
    count, sums = gram[-1, -1], gram[-1, :-1]
    scatter = np.outer(sums / np.sqrt(count), sums / np.sqrt(count))
    np.subtract(gram[:-1, :-1], scatter, out=scatter)
    scatter *= top
    return Moments(count * top, np.concatenate(origins) + sums / count, scatter)


def _plan(parts: list[Matrix], weights: Array, counted: Indices) -> tuple[list[Array], int | None]:
    """The row that each part is measured from, and the widest part if it needs no dense copy.

    Measuring from a typical row keeps large means from cancelling in the products.
    """
    even = weights[counted].min() == weights.max()
    typical = spaced(counted, _SAMPLED) if even else counted[weights[counted].argsort()[-9:]]
    samples = [dense(part.rows(typical)) for part in parts]
    origins = [np.sort(sample, axis=0)[len(typical) // 2] for sample in samples]
    widest = int(np.argmax([part.shape[1] for part in parts]))
    if even and (np.abs(origins[widest]) <= _NEAR * samples[widest].std(axis=0)).all():
        origins[widest] = np.zeros(len(origins[widest]))  # the BLAS can then read it where it lies
        return origins, widest
    return origins, widest if _is_thin(parts[widest]) else None


def _is_thin(matrix: Matrix) -> bool:
    return matrix.sparse and _sparse_cost(matrix) < _dense_cost(matrix.shape[1])


def _gram(
    parts: list[Matrix],
    origins: list[Array],
    uncopied: int | None,
    weights: Array,
    counted: Indices,
) -> Array:
    """The products of the shifted columns and a last one of ones, for weights of at most one."""
    widths = np.array([part.shape[1] for part in parts])
    copied = [k for k in range(len(parts)) if k != uncopied]
    size, edges = widths.sum(), boundaries(widths[copied])
    plain, thin = size - edges[-1], uncopied is not None and _is_thin(parts[uncopied])
    by_row = 0 if uncopied is None else _by_row(parts[uncopied]) if thin else plain
    runs = _runs(weights, counted, edges[-1] + by_row)
    room, gram = np.empty((len(weights[runs[0]]), edges[-1] + 1)), np.zeros((size + 1, size + 1))
    for run in runs:
        tile = room[: len(weights[run])]
        for k, start, stop in zip(copied, edges, edges[1:]):
            np.subtract(dense(parts[k].rows(run)), origins[k], out=tile[:, start:stop])
        tile[:, -1] = 1.0
        if weights[run].min() < 1:
            tile *= np.sqrt(weights[run, None])
        gram[plain:, plain:] += tile.T @ tile
        if uncopied is not None:
            rows = parts[uncopied].rows(run)
            rows = _shifted(rows, origins[uncopied], tile[:, -1]) if thin else dense(rows)
            gram[:plain, :plain] += dense(rows.T @ rows)
            gram[plain:, :plain] += tile.T @ rows
    gram[:plain, plain:] = gram[plain:, :plain].T
    if uncopied in (None, 0):  # the parts are in order already
        return gram
    order = [uncopied, *copied]
    place = np.append(ranges(boundaries(widths)[order], widths[order]).argsort(), size)
    return gram[np.ix_(place, place)]


def _shifted(rows: sp.sparray, origin: Array, factors: Array) -> sp.sparray:
    """factors * (rows - origin), which is as sparse: a thin column's typical entry is zero."""
    if origin.any():
        rows = rows - sp.csr_array(np.ones((len(factors), 1))) @ sp.csr_array(origin[None])
    return sp.diags_array(factors) @ rows


def _by_rows(matrices: list[Matrix]) -> list[Matrix]:
    """The same matrices, fit only to be read by rows, but quickly."""
    return [Stored(m.explicit().tocsr()) if m.sparse else m for m in matrices]


def _scatter_along(
    matrices: list[Matrix], targets: Array, weights: Array, mean: Array, directions: Array
) -> float:
    parts, total = [*_by_rows(matrices), Stored(targets)], 0.0
    cuts = boundaries(np.array([part.shape[1] for part in parts]))[1:-1]
    for run in _runs(
        weights, np.flatnonzero(weights), sum(map(_by_row, parts)) + directions.shape[1]
    ):
        along: Any = 0.0
        for part, centre, own in zip(parts, np.split(mean, cuts), np.split(directions, cuts)):
            rows = part.rows(run)
            along += rows @ own - centre @ own if sp.issparse(rows) else (rows - centre) @ own
        total += weights[run] @ np.square(along).sum(axis=1)
    return total


def _distances(matrices: list[Matrix], mean: Array, metric: Explicit) -> Array:
    (matrix,), distances = matrices, np.ones(matrices[0].shape[0])
    for run in _runs(distances, np.arange(len(distances)), len(mean)):
        tile = dense(matrix.rows(run)) - mean
        distances[run] = np.einsum("ji,ij->i", metric @ tile.T, tile)
    return distances


def _runs(weights: Array, counted: Indices, width: int) -> list[slice | Indices]:
    """The rows that have weight, a tile at a time: as slices, which copy nothing, if all do."""
    height = max(_TILE // width, _LEAST_HEIGHT)
    runs = [slice(first, first + height) for first in range(0, len(counted), height)]
    return [run if len(counted) == len(weights) else counted[run] for run in runs]
