"""Symmetric matrices that split into diagonal blocks, and are never factorised whole."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from scipy.linalg import lapack
from scipy.sparse.csgraph import connected_components

from cvxpen.terms.compiled import kernel
from cvxpen.terms.packed import Packed
from cvxpen.terms.rows import find_large
from cvxpen.terms.vectors import boundaries, ranges

_BIN = 128  # Components below this size cost less to solve than to visit, so they share a block.
_SPARSE_PIVOT = 48  # The most neighbours with which a variable is still eliminated one by one.


def pack(components: np.ndarray) -> list[np.ndarray]:
    """Increasing index sets, each a union of components, the largest first."""
    p, sizes = len(components), np.bincount(components)
    if p <= _BIN or sizes.max() >= 0.9 * p:  # Leaving out the rest would not pay for the copy.
        return [np.arange(p)]
    small = sizes < _BIN
    bins = np.where(small, np.cumsum(sizes * small) // _BIN, p + np.arange(len(sizes)))[components]
    order = np.argsort(bins, kind="stable")
    return sorted(np.split(order, np.flatnonzero(np.diff(bins[order])) + 1), key=len, reverse=True)


def blocks_of(matrix: Packed) -> list[np.ndarray]:
    """The diagonal blocks of a symmetric matrix."""
    if matrix.p <= _BIN:
        return [np.arange(matrix.p)]
    return pack(connected_components(matrix.tocsr(), directed=False)[1])


def submatrix(matrix: np.ndarray, block: np.ndarray) -> np.ndarray:
    """The rows and columns in an increasing index set; the matrix itself if that is all of them."""
    return matrix if len(block) == len(matrix) else matrix[np.ix_(block, block)]


def subgraph(matrix: Packed, block: np.ndarray) -> Packed:
    """As `submatrix`, for a sparse matrix."""
    if len(block) == matrix.p:
        return matrix
    degrees, place = matrix.degrees[block], np.full(matrix.p, -1)
    place[block] = np.arange(len(block))
    entries = ranges(matrix.starts[block], degrees)
    columns = place[matrix.columns[entries]]
    cells, kept = place[block].repeat(degrees) * len(block) + columns, columns >= 0
    return Packed.at(cells[kept], matrix.values[entries[kept]], len(block))


def assemble(blocks: list[np.ndarray], parts: Sequence[Packed]) -> Packed:
    """The sparse matrix with these diagonal blocks."""
    if len(parts) == 1:
        return parts[0]
    degrees = np.empty(sum(map(len, blocks)), np.intp)
    for block, part in zip(blocks, parts):
        degrees[block] = part.degrees
    whole = Packed(boundaries(degrees), np.empty(degrees.sum(), np.uint32), np.empty(degrees.sum()))
    for block, part in zip(blocks, parts):
        entries = ranges(whole.starts[block], degrees[block])
        whole.columns[entries], whole.values[entries] = block[part.columns], part.values
    return whole


def log_det(matrix: Packed) -> float:
    """log det of one symmetric block, or -inf unless it is positive definite."""
    dense, total = matrix.toarray(), 0.0
    if matrix.p > _SPARSE_PIVOT and np.mean(matrix.degrees < _SPARSE_PIVOT / 4) > 0.5:
        remaining = np.ones(matrix.p, dtype=bool)
        total = _eliminate(dense, np.argsort(matrix.degrees), remaining)
        dense = submatrix(dense, np.flatnonzero(remaining))
    total += dense_log_det(dense)
    return total if math.isfinite(total) else -math.inf


def dense_log_det(matrix: np.ndarray) -> float:
    """As ``log_det``, for a dense matrix, which is overwritten."""
    factor, failed = lapack.dpotrf(matrix.T, lower=True, clean=False, overwrite_a=True)
    return -math.inf if failed else 2 * float(np.log(factor.diagonal()).sum())


def inverse(matrix: np.ndarray) -> np.ndarray | None:
    """The exactly symmetric inverse of one block, or None unless it is positive definite."""
    factor, failed = lapack.dpotrf(matrix.T, lower=True)
    if failed:
        return None
    triangle = lapack.dpotri(factor, lower=True, overwrite_c=True)[0].T
    triangle += np.triu(triangle, 1).T
    return triangle


def inverse_blocks(matrix: Packed) -> Iterator[tuple[np.ndarray, Any]]:
    """Each diagonal block of a positive definite matrix, with its part of the inverse."""
    return ((block, inverse(subgraph(matrix, block).toarray())) for block in blocks_of(matrix))


def entries_at(cells: np.ndarray, p: int, parts: Iterable[tuple[np.ndarray, Any]]) -> np.ndarray:
    """The entries at some flat positions of the matrix with these diagonal blocks."""
    values, (rows, columns) = np.zeros(len(cells)), np.divmod(cells, p)
    for block, part in parts:
        inside = np.isin(rows, block) & np.isin(columns, block)
        values[inside] = part[block.searchsorted(rows[inside]), block.searchsorted(columns[inside])]
    return values


@kernel
def _eliminate(matrix: np.ndarray, order: np.ndarray, remaining: np.ndarray) -> float:
    """Take Schur complements of the variables with few neighbours. Returns Σ log pivot."""
    total, neighbours = 0.0, np.empty(len(matrix) + 1, np.uint32)
    for k in order:
        row, count = matrix[k], 0
        for i in neighbours[: find_large(row, 0.0, neighbours)]:
            if remaining[i] and i != k:
                neighbours[count] = i
                count += 1
        if count <= _SPARSE_PIVOT:
            remaining[k] = False
            total += math.log(row[k])
            for a in range(count):
                target, multiple = matrix[neighbours[a]], row[neighbours[a]] / row[k]
                for b in range(count):
                    target[neighbours[b]] -= multiple * row[neighbours[b]]
    return total
