"""Bounds on the products of sparse columns with a whole run of residuals, in one pass.

Along a path, each residual lies near the chord between the run's ends, and a sparse column picks
up little of the difference. A group that both ends leave out, with that much to spare, is out at
every lam between, because the pulls that keep it out form a convex set.
"""

import numpy as np

from cvxpen.terms.compiled import bare_kernel
from cvxpen.terms.design import Design
from cvxpen.terms.screening import Products
from cvxpen.terms.separable import UNRESISTED
from cvxpen.terms.sparse_products import sparse_products
from cvxpen.terms.vectors import Array


def is_mostly_sparse(design: Design) -> bool:
    """Whether sparse matrices hold nearly all the entries."""
    sparse = sum(matrix.entries for matrix in design.matrices if matrix.sparse)
    return sparse > 0.8 * sum(matrix.entries for matrix in design.matrices)


def envelope(design: Design, residuals: Array, lams: Array) -> Products:
    """The products at the ends of a run of falling lams, with errors that cover all between."""
    chord = np.stack([np.zeros(residuals.shape[1]), residuals[0], residuals[-1]])
    _stray(residuals, lams, chord[0])
    products = np.zeros((3, design.blocks, design.edges[-1]))
    for matrix, start, stop in zip(design.matrices, design.edges, design.edges[1:]):
        for block, run in enumerate(np.split(chord, design.blocks, axis=1)):
            own = products[:, block, start:stop]
            if matrix.sparse:
                own[:] = sparse_products(run, matrix.explicit(), bounding=True)
            else:
                own[0] = UNRESISTED
    products = products.reshape(3, -1)
    return Products(products[1:], design.position, design.scale, products[0], lams[[0, -1]])


@bare_kernel
def _stray(residuals: Array, lams: Array, out: Array) -> None:
    """For each row, the farthest that a residual lies from the chord, over its lam."""
    head, tail = residuals[0], residuals[-1]
    for k in range(1, len(lams) - 1):
        own, share, inverse = residuals[k], (lams[k] - lams[-1]) / (lams[0] - lams[-1]), 1 / lams[k]
        for i in range(len(out)):
            out[i] = max(out[i], abs(own[i] - tail[i] - share * (head[i] - tail[i])) * inverse)
