"""Affine maps that are held as matrices, and linear systems in their weighted Gram matrices."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import scipy.sparse as sp
from scipy.linalg import lapack

from cvxpen.terms.matrices import Explicit, dense
from cvxpen.terms.smooth import squared_sums
from cvxpen.terms.vectors import Array, Indices

Solve = Callable[[Array], Array]

_SMALL = 2**14  # entries: below this, a sparse matrix costs more to handle than a dense one
_LARGEST_DENSE = 1200  # unknowns: beyond this, a few dense rows are kept out of the factorisation


class Map:
    """z = B x + c."""

    def __init__(self, matrix: Explicit, offset: Array | float = 0.0) -> None:
        self.height, self.width = matrix.shape
        self.dense = not sp.issparse(matrix) or self.height * self.width <= _SMALL
        self.matrix: Explicit = dense(matrix) if self.dense else sp.csr_array(matrix)
        self.transposed, self.offset = self.matrix.T, offset + np.zeros(self.height)

    def __call__(self, x: Array) -> Array:
        return self.matrix @ x + self.offset

    @cached_property
    def row_norms(self) -> Array:
        return np.sqrt(squared_sums(self.matrix, 1))

    @cached_property
    def column_norms(self) -> Array:
        return np.sqrt(squared_sums(self.matrix, 0))

    def restricted(self, columns: Indices) -> "Map":
        """The map of some coordinates, with the others at zero."""
        return self if len(columns) == self.width else Map(self.matrix[:, columns], self.offset)

    def weighted(self, weights: Array) -> Explicit:
        """The matrix with each row times the root of its weight."""
        matrix, roots = self.matrix, np.sqrt(weights)
        if self.dense:
            return matrix * roots[:, None]
        data = matrix.data * roots.repeat(np.diff(matrix.indptr))
        return sp.csr_array((data, matrix.indices, matrix.indptr), matrix.shape)

    def gram(self, weights: Array) -> Explicit:
        """B' diag(weights) B."""
        rows = self.weighted(weights)
        if not self.dense and 30 * rows.nnz > self.height * self.width < 2**24 and rows.nnz > 1e4:
            rows = rows.toarray()
        return rows.T @ rows


def is_wide(height: int, width: int) -> bool:
    """Whether dense rows of this shape are better applied than multiplied out."""
    return width > max(_LARGEST_DENSE, 2 * height)


def total(matrices: list[Explicit], diagonal: Array) -> Explicit:
    """The sum of square matrices and a diagonal, which is sparse only if that pays."""
    size = len(diagonal)
    if all(map(sp.issparse, matrices)) and 10 * sum(m.nnz for m in matrices) < size**2 > _SMALL:
        places = np.arange(size + 1)
        return sum(matrices, sp.csc_array((diagonal, places[:-1], places), (size, size)))
    summed = np.diag(diagonal)
    for matrix in matrices:
        summed += dense(matrix)
    return summed


def factorise(grams: list[Explicit], parts: list[tuple[Map, Array]], diagonal: Array) -> Solve:
    """A solver for the sum of the grams, each part's B' diag(weights) B, and a diagonal.

    The sum may be singular: it is shifted a little, and is then solved only on its range.
    """
    full = [(rows, weights) for rows, weights in parts if rows.dense]
    wide = is_wide(sum(rows.height for rows, _ in full), len(diagonal))
    if not (full and wide and all(map(sp.issparse, grams))):
        return _factorised(total(grams + [rows.gram(w) for rows, w in parts], diagonal))
    sparse = total(grams + [rows.gram(w) for rows, w in parts if not rows.dense], diagonal)
    return _woodbury(sparse, np.vstack([rows.weighted(w) for rows, w in full]))


def _factorised(matrix: Explicit) -> Solve:
    diagonal = matrix.diagonal().copy()
    shift = 1e-15 * diagonal + (diagonal == 0)
    if sp.issparse(matrix):
        from scipy.sparse.linalg import splu

        matrix = sp.csc_array(matrix + sp.diags_array(4 * shift))
        options = {"SymmetricMode": True}
        return splu(matrix, "MMD_AT_PLUS_A", 0.0, relax=1, panel_size=1, options=options).solve
    for multiple in 10.0 ** np.arange(0, 16, 2):
        np.fill_diagonal(matrix, diagonal + multiple * shift)
        factor, failed = lapack.dpotrf(matrix.T, lower=True, clean=False)
        if not failed:
            break
    return lambda rhs: lapack.dpotrs(factor, rhs, lower=True)[0]


def _woodbury(sparse: Explicit, rows: Array) -> Solve:
    """A solver for sparse + rows' rows."""
    solve = _factorised(total([sparse], 1e-8 * squared_sums(rows, 0)))
    solved = solve(rows.T)
    solve_small = _factorised(np.eye(len(rows)) + rows @ solved)
    return lambda rhs: solve(rhs) - solved @ solve_small(rhs @ solved)
