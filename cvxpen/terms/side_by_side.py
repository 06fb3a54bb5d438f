"""Several matrices with the same rows, as one."""

from functools import reduce

import numpy as np
import scipy.sparse as sp

from cvxpen.terms.matrices import Explicit, Matrix
from cvxpen.terms.vectors import Array, Indices, boundaries


class SideBySide(Matrix):
    """[A_1 ... A_M], which is never formed."""

    def __init__(self, parts: list[Matrix]) -> None:
        self.parts = parts
        self.edges = boundaries(np.array([part.shape[1] for part in parts]))
        self.shape = (parts[0].shape[0], int(self.edges[-1]))

    def take(self, columns: Indices) -> Explicit:
        owners = self.edges.searchsorted(columns, "right") - 1
        pieces = [p.take(columns[owners == m] - self.edges[m]) for m, p in enumerate(self.parts)]
        taken = beside([piece.T for piece in pieces]).T
        return taken[owners.argsort(kind="stable").argsort()]

    def correlate(self, rows: Array) -> Array:
        return np.hstack([part.correlate(rows) for part in self.parts])

    def times(self, coefs: Array) -> Array:
        shares = np.split(coefs, self.edges[1:-1])
        return np.sum([part.times(share) for part, share in zip(self.parts, shares)], axis=0)

    def combine(self, columns: Indices, coefs: Array, rows: Indices | None = None) -> Array:
        owners = self.edges.searchsorted(columns, "right") - 1
        shares = (
            part.combine(columns[owners == m] - self.edges[m], coefs[owners == m], rows)
            for m, part in enumerate(self.parts)
        )
        return reduce(np.add, shares)

    def rows(self, run: slice | Indices) -> Explicit:
        return beside([part.rows(run) for part in self.parts])

    def unpacked(self) -> list[Matrix]:
        return self.parts

    @property
    def out_of_core(self) -> bool:
        return any(part.out_of_core for part in self.parts)

    @property
    def entries(self) -> int:
        return sum(part.entries for part in self.parts)


def beside(parts: list[Explicit]) -> Explicit:
    """The matrices side by side: sparse if any of them is."""
    if any(map(sp.issparse, parts)):
        return sp.hstack(list(map(sp.csc_array, parts)), format="csc")
    return np.hstack(parts)
