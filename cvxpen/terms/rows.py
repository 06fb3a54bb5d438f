"""The product of a sparse vector and a dense matrix."""

import numpy as np

from cvxpen.terms.compiled import inner
from cvxpen.terms.vectors import add


@inner
def add_rows(matrix: np.ndarray, rows: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    """out += Σ_a weights[a] matrix[rows[a]], four rows to a pass."""
    count = len(rows)
    for a in range(0, count - 3, 4):
        r0, r1 = matrix[rows[a]], matrix[rows[a + 1]]
        r2, r3 = matrix[rows[a + 2]], matrix[rows[a + 3]]
        w0, w1, w2, w3 = weights[a], weights[a + 1], weights[a + 2], weights[a + 3]
        for k in range(len(out)):
            out[k] += w0 * r0[k] + w1 * r1[k] + w2 * r2[k] + w3 * r3[k]
    for a in range(count - count % 4, count):
        add(weights[a], matrix[rows[a]], out)
