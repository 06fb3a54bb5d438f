"""Newton's method for the entries of W that no edge pins down.

Sweeps pass information along one edge at a time, so they crawl on long chains of strongly
correlated variables. Such graphs are sparse, and a Newton system with a row per edge is cheap.
"""

import math

import numpy as np
import scipy.sparse as sp
from scipy.linalg import blas, lapack

_MAX_UNKNOWNS = 8000  # Their Hessian takes half a gigabyte.
_BLAS_SPEED = 8  # How many of LAPACK's multiplications take as long as one of a sweep's.


def newton_cost(p: int, unknowns: int) -> float:
    """The cost of a step, in a sweep's multiplications."""
    if unknowns > _MAX_UNKNOWNS:
        return math.inf
    return (unknowns**3 / 6 + p**3) / _BLAS_SPEED + 10 * unknowns**2


def newton_direction(W: np.ndarray, precision: sp.csr_array) -> np.ndarray:
    """W - WYW, for the Y on the support of Θ that makes it vanish there."""
    scale = np.sqrt(np.outer(W.diagonal(), W.diagonal()))
    C, Y = W / scale, precision.multiply(scale).tocsr()
    rows, columns = sp.tril(Y).nonzero()
    hessian = np.zeros((len(rows), len(rows)))
    for a, (i, j) in enumerate(zip(rows, columns)):
        k, m = rows[a:], columns[a:]
        hessian[a, a:] = C[i][k] * C[j][m] + C[i][m] * C[j][k]
    # The Hessian has the square of W's condition number. Solving for a correction to Θ lets a
    # ridge stand in for the curvature that rounding has lost.
    hessian.flat[:: len(rows) + 1] += 4e-15 * math.sqrt(len(rows))
    direction = C - blas.dgemm(1.0, C, Y @ C)
    _, half, failed = lapack.dposv(
        hessian.T, direction[rows, columns], lower=True, overwrite_a=True
    )
    if not failed:
        Y = sp.csr_array((half, (rows, columns)), shape=W.shape)
        direction -= blas.dgemm(1.0, C, (Y + Y.T) @ C)
    direction[rows, columns] = direction[columns, rows] = 0
    return (direction + direction.T) / 2 * scale
