"""Replacing the n rows of a tall least-squares problem by about p rows with the same objective."""

from dataclasses import replace

import numpy as np
from scipy.linalg.lapack import dpstrf

from cvxpen.terms.design import Design
from cvxpen.terms.gram import row_moments, scatter_along
from cvxpen.terms.losses.squared import Squared
from cvxpen.terms.matrices import Matrix, Stored
from cvxpen.terms.moments import Moments
from cvxpen.terms.vectors import Array

_TRUSTED = 1e-9  # a Gram matrix resolves a column this far from the span of the others, squared
_DEPENDENT = 1e-24  # and one this near is in that span, to rounding


def square_root(gram: Array, floor: float = -1.0) -> tuple[Array, float]:
    """R with R'R = gram and a row for each unit of rank; and the largest relative entry missed."""
    spread = np.sqrt(np.abs(gram.diagonal()))
    spread[spread == 0] = 1.0
    scaled = gram / spread / spread[:, None]
    factor, pivots, rank, _ = dpstrf(scaled, tol=floor)
    root = np.zeros((max(rank, 1), len(gram)))
    root[:rank, pivots - 1] = np.triu(factor[:rank])
    rest = pivots[rank:] - 1
    missed = np.abs(scaled[np.ix_(rest, rest)] - root[:, rest].T @ root[:, rest]).max(initial=0.0)
    return root * spread, float(missed)


def trusted_root(
    moments: Moments, matrices: list[Matrix], targets: Array, weights: Array, rank: int = -1
) -> Array | None:
    """A square root of the scatter of these rows, or None if it has lost digits that matter.

    Columns that it calls dependent must be so in the data. Making sure takes another pass, unless
    they are constant, or the rows are known to have at most this `rank`.
    """
    root, _ = square_root(moments.scatter, _TRUSTED)
    spread = np.sqrt(np.abs(moments.scatter.diagonal()))
    varied = np.flatnonzero(spread)
    if len(root) >= len(varied) or len(root) == rank:
        return root
    null = np.zeros((len(spread), len(varied) - len(root)))
    null[varied] = (
        np.linalg.svd(root[:, varied] / spread[varied])[2][len(root) :] / spread[varied]
    ).T
    missed = scatter_along(matrices, targets, weights, moments.mean, null)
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
