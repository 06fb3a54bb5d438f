"""Symmetric matrices that split into diagonal blocks, and are never factorised whole."""

import math
from typing import TypeVar

import numpy as np
import scipy.sparse as sp
from scipy.linalg import lapack
from scipy.sparse.csgraph import connected_components

from cvxpen.terms.compiled import kernel
from cvxpen.terms.rows import find_large

Square = TypeVar("Square", np.ndarray, sp.csr_array)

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


def blocks_of(matrix: sp.csr_array) -> list[np.ndarray]:
    """The diagonal blocks of a sparse symmetric matrix."""
    return pack(connected_components(matrix, directed=False)[1])


def submatrix(matrix: Square, block: np.ndarray) -> Square:
    """The rows and columns in an increasing index set; the matrix itself if that is all of them."""
    if len(block) == matrix.shape[0]:
        return matrix
    return matrix[block][:, block] if sp.issparse(matrix) else matrix[np.ix_(block, block)]


def assemble(blocks: list[np.ndarray], parts: list[sp.csr_array]) -> sp.csr_array:
    """The sparse matrix with these diagonal blocks."""
    if len(parts) == 1:
        return parts[0]
    order = np.concatenate(blocks)
    stacked = sp.block_diag(parts, format="coo")
    return sp.csr_array((stacked.data, (order[stacked.row], order[stacked.col])), stacked.shape)


def log_det(matrix: sp.csr_array) -> float:
    """log det of one symmetric block, or -inf unless it is positive definite."""
    dense, remaining = matrix.toarray(), np.ones(matrix.shape[0], dtype=bool)
    degrees = np.diff(matrix.indptr)
    total = 0.0
    if np.median(degrees) < _SPARSE_PIVOT / 4:
        total = _eliminate(dense, np.argsort(degrees), remaining)
    total += dense_log_det(submatrix(dense, np.flatnonzero(remaining)))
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
