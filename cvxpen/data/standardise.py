"""The spread of each column, without a centred copy of the data."""

import numpy as np
import scipy.sparse as sp

from cvxpen.terms.matrices import Matrix, Picked
from cvxpen.terms.side_by_side import SideBySide
from cvxpen.terms.tiled import Blocked, Tiled
from cvxpen.terms.vectors import Array


def column_moments(matrix: Matrix, weights: Array) -> tuple[Array, Array]:
    """Weighted means and standard deviations. That of a constant column is exactly zero."""
    if isinstance(matrix, SideBySide):
        means, spreads = np.hstack([column_moments(part, weights) for part in matrix.parts])
        return means, spreads
    if isinstance(matrix, Picked):
        means, spreads = column_moments(matrix.base, weights)
        return means[matrix.columns], spreads[matrix.columns]
    if not isinstance(matrix, Blocked):
        if sp.issparse(array := matrix.explicit()):
            return _sparse_moments(sp.csc_array(array), weights)
        matrix = Tiled(array)
    _, means, squares = matrix.column_moments(weights)
    return means, np.sqrt(squares)


def _sparse_moments(matrix: sp.csc_array, weights: Array) -> tuple[Array, Array]:
    p, means, share = matrix.shape[1], weights @ matrix, weights[matrix.indices]
    columns = np.arange(p).repeat(np.diff(matrix.indptr))
    full = np.bincount(columns, share > 0, p) == np.count_nonzero(weights)
    zeros = np.where(full, 0.0, np.maximum(1 - np.bincount(columns, share, p), 0.0))
    squares = (
        np.bincount(columns, share * (matrix.data - means[columns]) ** 2, p) + zeros * means**2
    )
    return means, np.where(squares > (1e-14 * means) ** 2, np.sqrt(squares), 0.0)
