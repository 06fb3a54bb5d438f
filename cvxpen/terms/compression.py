"""Replacing the n rows of a tall least-squares problem by about p rows with the same objective."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular
from scipy.linalg.lapack import dpstrf

from cvxpen.terms.design import Design
from cvxpen.terms.gram import gram_cost, row_moments, scatter_along
from cvxpen.terms.losses.squared import Squared
from cvxpen.terms.matrices import Matrix, Stored
from cvxpen.terms.moments import Moments
from cvxpen.terms.vectors import Array, Indices

_TRUSTED = 1e-9  # a Gram matrix resolves a column this far from the span of the others, squared
_DEPENDENT = 1e-24  # and one this near is in that span, to rounding


class _Pivoted(NamedTuple):
    """An upper trapezoid R with R'R = the correlations of a Gram matrix's columns, in `order`."""

    upper: Array
    order: Indices
    spread: Array

    @classmethod
    def of(cls, gram: Array, floor: float) -> "_Pivoted":
        spread = np.sqrt(np.abs(gram.diagonal()))
        spread[spread == 0] = 1.0
        factor, pivots, rank, _ = dpstrf(gram / spread / spread[:, None], tol=floor)
        return cls(np.triu(factor[:rank]), pivots - 1, spread)

    def root(self) -> Array:
        root = np.zeros((max(len(self.upper), 1), len(self.order)))
        root[: len(self.upper), self.order] = self.upper
        root *= self.spread
        return root

    def null_space(self, among: Array) -> Array:
        """The directions that R takes to zero, orthonormal in units of the spreads."""
        rank = len(self.upper)
        rest = rank + np.flatnonzero(among[self.order[rank:]])
        null = np.zeros((len(self.order), len(rest)))
        null[self.order[:rank]] = -solve_triangular(self.upper[:, :rank], self.upper[:, rest])
        null[self.order[rest], np.arange(len(rest))] = 1.0
        return np.linalg.qr(null)[0] / self.spread[:, None]


def square_root(gram: Array) -> tuple[Array, float]:
    """R with R'R = gram and a row for each unit of rank; and the largest relative entry missed."""
    upper, order, spread = pivoted = _Pivoted.of(gram, -1.0)
    rest, known = order[len(upper) :], upper[:, len(upper) :]
    scaled = gram[np.ix_(rest, rest)] / spread[rest] / spread[rest, None]
    return pivoted.root(), float(np.abs(scaled - known.T @ known).max(initial=0.0))


def trusted_root(
    moments: Moments, matrices: list[Matrix], targets: Array, weights: Array, rank: int = -1
) -> Array | None:
    """A square root of the scatter of these rows, or None if it has lost digits that matter.

    Columns that it calls dependent must be so in the data. Making sure takes another pass, unless
    they are constant, or the rows are known to have at most this `rank`.
    """
    pivoted, varied = _Pivoted.of(moments.scatter, _TRUSTED), moments.scatter.diagonal() != 0
    root = pivoted.root()
    if len(root) >= np.count_nonzero(varied) or len(root) == rank:
        return root
    missed = scatter_along(matrices, targets, weights, moments.mean, pivoted.null_space(varied))
    return root if missed <= _DEPENDENT else None


def equivalent_rows(moments: Moments, root: Array) -> Array:
    """One more row than there are columns, which under equal weights have these moments."""
    count = root.shape[1] + 1
    rows, sums = np.zeros((count, count - 1), order="F"), root.sum(axis=0)
    # The reflection that takes the last axis to the vector of ones centres every column.
    rows[: len(root)] = root
    rows[:-1] -= sums / (count - np.sqrt(count))
    rows[-1] = sums / np.sqrt(count)
    rows *= np.sqrt(count / moments.total)
    rows += moments.mean
    return rows


def pays_to_compress(matrices: list[Matrix], lams: int, responses: int = 1) -> bool:
    """Whether so many lams are quicker on the short form, making it included."""
    n, p = matrices[0].shape[0], sum(matrix.shape[1] for matrix in matrices)
    if n < 2 * p or n * p * lams < 2**16:
        return False
    if (by_row := sum(matrix.entries for matrix in matrices) / n) == p:
        return p <= 100 + 30 * lams * responses  # X'X costs about as much as p / 30 lams do
    once = n * (gram_cost(matrices) + 30 * by_row) + p**3 / 7  # these are rough nanoseconds
    saved = (10 * math.sqrt(lams) - 7) * n * (40 + 4 * by_row) - 2 * lams * p * p
    return once < saved * responses


def compress(design: Design, loss: Squared) -> tuple[Design, Squared] | None:
    """The same least squares on fewer rows, or None if that would lose digits that matter.

    The new columns are centred as `design` would hand them out, and it is told their means.
    """
    weights, targets = (field.reshape(design.blocks, -1) for field in (loss.weights, loss.target))
    alike = weights.any() and (weights == weights[0]).all()
    if not (alike and all(matrix.has_rows for matrix in design.matrices)):
        return None
    data, p = (design.matrices, targets.T, weights[0]), design.edges[-1]
    (moments,) = row_moments(*data)
    if (root := trusted_root(moments, *data)) is None:
        return None
    level = moments.mean.copy()
    if design.intercepts is not None:
        design.means[:] = level[:p]
        design.means[design.source[design.intercepts]] = 0.0
        level[:p] -= design.means
    root = np.vstack([root, np.sqrt(moments.total) * level])
    small = replace(
        design, matrices=[Stored(np.asfortranarray(root[:, :p]))], intercepts=None, weights=None
    )
    return small, Squared(np.ones(root[:, p:].size), root[:, p:].flatten("F"))
