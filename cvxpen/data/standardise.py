"""The spread of each column, without a centred copy of the data."""

import numpy as np
import scipy.sparse as sp

from cvxpen.terms.matrices import Matrix
from cvxpen.terms.vectors import Array

_TILE = 2**17  # entries


def column_moments(matrix: Matrix, weights: Array) -> tuple[Array, Array]:
    """Weighted means and standard deviations. That of a constant column is exactly zero."""
    (n, p), row = matrix.shape, weights.argmax()
    origin = matrix.rows(slice(row, row + 1))
    if sp.issparse(origin):
        return _sparse_moments(sp.csc_array(matrix.explicit()), weights)
    means, squares, height = np.zeros(p), np.zeros(p), max(_TILE // p, 8)
    runs = [slice(first, first + height) for first in range(0, n, height)]
    for run in runs:
        means += weights[run] @ (matrix.rows(run) - origin)
    means += origin[0]
    for run in runs:
        deviations = matrix.rows(run) - means
        squares += weights[run] @ np.square(deviations, out=deviations)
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
