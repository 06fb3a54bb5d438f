"""Replacing the n rows of a tall least-squares problem by about p rows with the same objective."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.linalg.lapack import dpstrf

from cvxpen.terms.design import Design
from cvxpen.terms.losses.squared import Squared
from cvxpen.terms.matrices import Stored
from cvxpen.terms.vectors import Array

_TILE = 2**19  # entries: a tile stays in cache, and is still large enough for BLAS
_TRUSTED = (
    1e-9  # a Gram matrix resolves a column that differs from the others by this much, squared
)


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


def compress(design: Design, loss: Squared) -> tuple[Design, Squared] | None:
    """The same least squares on fewer rows, or None if that would lose digits that matter.

    The new columns are centred as `design` would hand them out, and it is told their means.
    """
    origin, shift = np.zeros(design.edges[-1]), np.zeros(design.edges[-1] + 1)
    if design.intercepts is not None:
        # Measuring from a typical row keeps large means from cancelling in the products.
        heaviest = loss.weights.argsort()[-9:]
        sample = [[matrix.rows(slice(i, i + 1)) for matrix in design.matrices] for i in heaviest]
        origin = np.sort(np.block(sample), axis=0)[len(heaviest) // 2]
        ones = design.source[design.intercepts[0]]
        unit, origin[ones] = origin[ones], 0.0
    gram = np.zeros((len(shift), len(shift)))
    for tile in _tiles(design, loss, origin):
        gram += tile.T @ tile
    centring = np.eye(len(gram))
    if design.intercepts is not None:
        shift[:-1] = gram[ones, :-1] / gram[ones, ones]
        shift[ones] = 0.0
        cross = gram[ones] - gram[ones, ones] * shift / 2
        gram -= np.outer(shift, cross) + np.outer(cross, shift)
        centring[ones] -= shift
        design.means[:] = origin + shift[:-1] * unit
    root, _ = square_root(gram, _TRUSTED)
    if len(root) < len(gram):
        # Columns that the Gram matrix calls dependent must be so in the data, to rounding.
        spread = np.sqrt(np.abs(gram.diagonal())) + (gram.diagonal() == 0)
        null = centring @ (np.linalg.svd(root / spread)[2][len(root) :] / spread).T
        if sum(np.square(tile @ null).sum() for tile in _tiles(design, loss, origin)) > 1e-24:
            return None
    small = replace(
        design, matrices=[Stored(np.asfortranarray(root[:, :-1]))], intercepts=None, weights=None
    )
    return small, Squared(np.ones(len(root)), np.ascontiguousarray(root[:, -1]))


def _tiles(design: Design, loss: Squared, origin: Array) -> Iterator[Array]:
    """Runs of weighted rows of [A - origin, y]. Each overwrites the last."""
    height = min(max(_TILE // (len(origin) + 1), 512), design.n)
    room, roots = np.empty((height, len(origin) + 1)), np.sqrt(loss.weights)
    for first in range(0, design.n, height):
        run = slice(first, first + height)
        tile = room[: len(roots[run])]
        for matrix, start, stop in zip(design.matrices, design.edges, design.edges[1:]):
            np.subtract(matrix.rows(run), origin[start:stop], out=tile[:, start:stop])
        tile[:, -1] = loss.target[run]
        tile *= roots[run, None]
        yield tile
