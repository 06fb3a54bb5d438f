"""Passes over the rows of a dense square matrix, as the graphical lasso makes them."""

import numpy as np

from cvxpen.terms.compiled import bare_kernel, inlined, inner
from cvxpen.terms.vectors import add

_CHUNK = 32


@bare_kernel
def padded(size: int) -> int:
    """How far rows run on with zeros, which spares loops their slow, scalar tail."""
    return (size + 15) // 16 * 16


@inlined
def add_rows(
    matrix: np.ndarray, rows: np.ndarray, weights: np.ndarray, out: np.ndarray, first: int = 0
) -> None:
    """out += Σ_a weights[a] matrix[rows[a], first:], four rows to a pass."""
    last = len(rows) - 1
    for a in range(0, last, 4):
        b, c, d = a + 1, min(a + 2, last), min(a + 3, last)
        ra, rb = matrix[rows[a], first:], matrix[rows[b], first:]
        rc, rd = matrix[rows[c], first:], matrix[rows[d], first:]
        wa, wb, wc, wd = weights[a], weights[b], weights[c] * (c > b), weights[d] * (d > c)
        for k in range(len(out)):
            out[k] += wa * ra[k] + wb * rb[k] + wc * rc[k] + wd * rd[k]
    if last % 4 == 0:
        add(weights[last], matrix[rows[last], first : first + len(out)], out)


@inner
def find_large(row: np.ndarray, floor: float, found: np.ndarray) -> int:
    """List the positions where |row| > floor, and count them. `found` needs a place to spare."""
    count = 0
    for first in range(0, len(row), _CHUNK):
        chunk, hits = row[first : first + _CHUNK], 0
        for k in range(len(chunk)):
            hits += abs(chunk[k]) > floor
        for k in range(len(chunk) if hits else 0):
            found[np.uint64(count)] = first + k
            count += abs(chunk[k]) > floor
    return count
