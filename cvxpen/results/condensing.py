"""A tall gaussian sample as about p rows with the same means and covariances.

Least squares cannot tell the two apart, whatever the penalty, and neither can standardising.
"""

from dataclasses import replace
from itertools import accumulate
from typing import TYPE_CHECKING, Any

import numpy as np

from cvxpen.families.gaussian import Gaussian
from cvxpen.results.folds import Fold, fold_numbers
from cvxpen.terms.compression import equivalent_rows, pays_to_compress, trusted_root
from cvxpen.terms.distributed import Distributed
from cvxpen.terms.gram import row_moments
from cvxpen.terms.matrices import Matrix, Stored
from cvxpen.terms.moments import Moments
from cvxpen.terms.side_by_side import SideBySide
from cvxpen.terms.vectors import Array

if TYPE_CHECKING:
    from cvxpen.results.linear_model import Sample

_NARROW = 1024  # columns: the Gram matrix of more takes longer than the scans of a single solve
_NARROW_IN_MEMORY = 256  # where scans are cheaper
_NARROW_ON_CLUSTER = 2048  # where scans are dearer
_WORKING_SET = 64  # columns, which would otherwise travel: a Gram matrix may always be as large
_FARTHEST = 1e7  # spreads between a column's mean and zero
_WORTHWHILE = 2**17  # entries
_HELD = 2**25  # entries of all the folds' Gram matrices


def condensed(sample: "Sample", in_memory: bool) -> "Sample":
    """The short form of a sample on disk or on a cluster, made in one pass; or else the sample.

    The compiler does the same for plain least squares in memory. Other losses ask for `in_memory`.
    """
    in_memory &= _is_large(sample.matrix) and sample.matrix.shape[1] <= _NARROW_IN_MEMORY
    if not ((sample.matrix.out_of_core or in_memory) and _is_tall(sample, 1)):
        return sample
    (n, p), data = sample.matrix.shape, (*_columns(sample), sample.weights)
    on_cluster = any(isinstance(matrix, Distributed) for matrix in data[0])
    if p * p > (max(_NARROW_ON_CLUSTER**2, _WORKING_SET * n) if on_cluster else _NARROW**2):
        return sample
    (moments,) = row_moments(*data)
    root = _root(moments, *data)
    return sample if root is None else _short(sample, moments, root)


def condensed_folds(sample: "Sample", folds: list[Fold]) -> "list[Sample] | None":
    """The short form of each fold's training rows and then of all rows, made in one pass."""
    (n, p), weights = sample.matrix.shape, sample.weights
    if not (sample.matrix.out_of_core or _is_large(sample.matrix)) or len(folds) * p * p > _HELD:
        return None
    counted, cells = np.count_nonzero(weights), fold_numbers(folds, n) + 1
    disjoint = sum(len(fold.held) for fold in folds) == np.count_nonzero(cells)
    others = all(len(fold.fitted) + len(fold.held) == counted for fold in folds)
    if not (_is_tall(sample, len(folds)) and disjoint and others):
        return None
    columns = _columns(sample)
    parts = row_moments(*columns, weights, cells)
    # Taking a fold away from the whole would be simpler, but could cancel every digit.
    earlier = list(accumulate(parts, Moments.plus))
    whole, later = earlier.pop(), Moments.of_nothing()
    if (root := _root(whole, *columns, weights)) is None:
        return None
    samples = [_short(sample, whole, root)]
    for cell in range(len(folds), 0, -1):
        moments, later = earlier.pop().plus(later), parts.pop().plus(later)
        if (own := _root(moments, *columns, weights * (cells != cell), len(root))) is None:
            return None
        samples.append(_short(sample, moments, own))
    return samples[::-1]


def _root(moments: Moments, *data: Any) -> Array | None:
    """`trusted_root`, unless adding the means back to it would round away digits that matter."""
    spreads = np.sqrt(np.abs(moments.scatter.diagonal()) / moments.total)
    drowned = (spreads > 0) & (np.abs(moments.mean) > _FARTHEST * spreads)
    return None if drowned.any() else trusted_root(moments, *data)


def _is_large(matrix: Matrix) -> bool:
    """Whether it is worth condensing. A sparse one must be so for a path of the usual length."""
    dense = matrix.entries == matrix.shape[0] * matrix.shape[1]
    return matrix.entries >= _WORTHWHILE and (dense or pays_to_compress(matrix.unpacked(), 100))


def _is_tall(sample: "Sample", folds: int) -> bool:
    """Whether the short forms of so many folds are worth having: smaller than the sample."""
    width = sample.matrix.shape[1] + sample.response[0].size + 1
    tall = np.count_nonzero(sample.weights) >= max(2, folds) * width
    return isinstance(sample.family, Gaussian) and tall


def _columns(sample: "Sample") -> tuple[list[Matrix], Array]:
    matrix, y = sample.matrix, sample.response
    targets = y if sample.offset is None else y - sample.offset
    return matrix.unpacked(), targets.reshape(len(y), -1)


def _short(sample: "Sample", moments: Moments, root: Array) -> "Sample":
    rows, (_, p) = equivalent_rows(moments, root), sample.matrix.shape
    matrix: Matrix = Stored(rows[:, :p])
    if isinstance(sample.matrix, SideBySide):
        views = np.split(rows[:, :p], sample.matrix.edges[1:-1], axis=1)
        matrix = SideBySide(list(map(Stored, views)))
    response = np.ascontiguousarray(rows[:, p:]).reshape(-1, *sample.family.shape)
    offset = None if sample.offset is None else np.zeros(response.shape)
    weights = np.full(len(rows), 1 / len(rows))
    return replace(
        sample, matrix=matrix, response=response, offset=offset, weights=weights, index=None
    )
