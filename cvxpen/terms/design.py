"""The matrix that maps a program's coordinates to its linear predictor."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from threading import Lock

import numpy as np
import scipy.sparse as sp

from cvxpen.terms.columns import Columns, tile_and_work
from cvxpen.terms.matrices import Explicit, Matrix
from cvxpen.terms.screening import Products, Screen
from cvxpen.terms.vectors import Array, Indices, boundaries, distinct, padded_rows, spaced

_ABSENT = np.iinfo(np.intp).max
_DENSE_SHARE = 0.4  # a sparse column fuller than this is quicker dense, and can then be centred
_SAMPLED = 15  # rows that show where a column lies
_OUTLYING = 30  # times their range
_POOL_LIMIT = 2**24  # entries kept for later, beyond twice those in use


@dataclass
class Design:
    """Column j is ``scale[j]`` times column ``source[j]`` of the matrices set side by side.

    The predictor has ``blocks`` runs of n rows, one for each response, and column j fills run
    ``block[j]``. Given ``intercepts``, the coordinate of a column of ones for each run, other
    columns are handed out centred under ``weights``. That only changes what the intercepts mean.
    If ``robust``, a mean that outliers have dragged far from the other entries is not used.
    """

    matrices: list[Matrix]
    source: Indices
    scale: Array
    block: Indices
    blocks: int = 1
    intercepts: Indices | None = None
    weights: Array | None = None
    robust: bool = False
    edges: Indices = field(init=False)
    means: Array = field(init=False)

    def __post_init__(self) -> None:
        self.n = self.matrices[0].shape[0]
        self.edges = boundaries(np.array([matrix.shape[1] for matrix in self.matrices]))
        self.means = np.zeros(self.edges[-1])  # filled in as columns are fetched
        self._pool = _Pool(self.n, self.edges[-1])
        self._fetching = Lock()  # the fits of a path share the design, and may go to any thread
        self.position = self.block * self.edges[-1] + self.source

    @cached_property
    def _screens(self) -> list[tuple[Screen, slice]]:
        """Each matrix's screen, and the runs that it needs: often those of a single block."""
        screens = []
        for matrix, start, stop in zip(self.matrices, self.edges, self.edges[1:]):
            blocks = self.block[(start <= self.source) & (self.source < stop)]
            alone = len(blocks) > 0 and blocks.min() == blocks.max()
            screens.append(
                (Screen(matrix), slice(blocks[0], None, self.blocks) if alone else slice(None))
            )
        return screens

    @cached_property
    def _sampled(self) -> Indices:
        """A few rows whose weight is not negligible."""
        assert self.weights is not None
        counted = (self.weights > 1e-6 * self.weights.max()).nonzero()[0]
        return spaced(counted, _SAMPLED)

    def reordered(self, order: Indices, factors: Array) -> "Design":
        """The design whose column k is ``factors[k]`` times column ``order[k]`` of this one."""
        source, scale, block = self.source[order], self.scale[order] * factors, self.block[order]
        return Design(self.matrices, source, scale, block, self.blocks)

    def fetch(self, source: int) -> Explicit:
        """One column of the matrices, as they hold it."""
        which = self.edges.searchsorted(source, side="right") - 1
        return self.matrices[which].take(np.array([source - self.edges[which]]))

    def correlate(self, residuals: Array) -> Array:
        """``residuals @ A``. Centring does not change it for residuals that sum to zero."""
        count, runs = len(residuals), residuals.reshape(-1, self.n)
        products = np.concatenate([matrix.correlate(runs) for matrix in self.matrices], axis=1)
        return products.reshape(count, -1).take(self.position, axis=1) * self.scale

    def screen(self, residuals: Array) -> Products:
        """`correlate`, only as exactly as screening needs, and not yet laid out by coordinate."""
        count, runs = len(residuals), residuals.reshape(-1, self.n)
        lengths = np.sqrt(np.vecdot(runs, runs)) + 1e-300
        products = np.empty((len(runs), self.edges[-1]))
        for (screen, rows), start, stop in zip(self._screens, self.edges, self.edges[1:]):
            screen.fill(runs[rows], lengths[rows], products[rows, start:stop])
        errors = np.concatenate([screen.errors for screen, _ in self._screens] * self.blocks)
        longest = lengths.reshape(count, -1).max(axis=1)
        return Products(products.reshape(count, -1), self.position, self.scale, errors, longest)

    def correlate_some(self, residuals: Array, coordinates: Indices) -> Array:
        """``residuals @ A[:, coordinates]``, reading those columns alone."""
        sources, runs = distinct(self.source[coordinates]), residuals.reshape(-1, self.n)
        parts = [matrix.correlate_some(runs, own) for matrix, _, own in self._by_matrix(sources)]
        products = np.concatenate(parts, axis=1).reshape(len(residuals), -1)
        position = sources.searchsorted(self.source[coordinates])
        position += self.block[coordinates] * len(sources)
        return products.take(position, axis=1) * self.scale[coordinates]

    def _by_matrix(self, sources: Indices) -> Iterator[tuple[Matrix, Indices, Indices]]:
        """For sources in order: each matrix that has some, those, and its numbers for them."""
        cuts = sources.searchsorted(self.edges)
        for matrix, edge, start, stop in zip(self.matrices, self.edges, cuts, cuts[1:]):
            if stop > start:
                yield matrix, sources[start:stop], sources[start:stop] - edge

    def times(self, x: Array) -> Array:
        """``A @ x``, with columns as they were given: not centred."""
        position = self.source * self.blocks + self.block
        coefs = np.bincount(position, self.scale * x, self.edges[-1] * self.blocks)
        coefs, parts = (
            coefs.reshape(-1, self.blocks),
            zip(self.matrices, self.edges, self.edges[1:]),
        )
        return np.ravel(sum(matrix.times(coefs[start:stop]) for matrix, start, stop in parts), "F")

    @property
    def density(self) -> float:
        """The share of the matrices' entries that are stored."""
        return sum(matrix.entries for matrix in self.matrices) / (self.n * self.edges[-1])

    def columns(self, coordinates: Indices) -> Columns:
        """These columns for a kernel, fetching only those that are not at hand."""
        sources = self.source[coordinates]
        first, scale = self.block[coordinates] * self.n, self.scale[coordinates]
        with self._fetching:
            if self._pool.count * self.n > _POOL_LIMIT + 2 * len(sources) * self.n:
                self._pool = _Pool(self.n, self.edges[-1])
            missing = distinct(sources[self._pool.slot[sources] == _ABSENT])
            for matrix, fetched, own in self._by_matrix(missing):
                self._admit(fetched, matrix.take(own))
            return self._pool.view(sources, first, scale, self._places_of_intercepts(coordinates))

    def _places_of_intercepts(self, coordinates: Indices) -> Indices:
        """Where the intercepts are, if all are there and some columns could not be centred."""
        if self.intercepts is None or not len(self._pool.data):
            return coordinates[:0]
        places = (self.intercepts[:, None] == coordinates).nonzero()[1]
        places = places.copy()  # a strided array would make Numba compile every kernel again
        return places if len(places) == self.blocks else coordinates[:0]

    def intercept_shifts(self, coordinates: Indices, points: Array) -> Array:
        """What centring has added to each intercept, for points on fetched coordinates."""
        assert self.intercepts is not None
        means = self.means[self.source[coordinates]] * self.scale[coordinates]
        in_block = self.block[coordinates, None] == np.arange(self.blocks)
        return points @ (means[:, None] * in_block)

    def _admit(self, sources: Indices, rows: Array | sp.csr_array) -> None:
        # Whatever a row of no weight holds, it must not count towards a column's norm.
        ignored = (self.weights == 0).nonzero()[0] if self.weights is not None else ()
        if not isinstance(rows, np.ndarray):
            if len(ignored):
                rows.data[np.isin(rows.indices, ignored)] = 0.0
            full = np.diff(rows.indptr) > _DENSE_SHARE * self.n
            if not full.any():
                return self._pool.add_sparse(sources, rows)
            self._pool.add_sparse(sources[~full], rows[~full])
            sources, rows = sources[full], rows[full].toarray()
        if self.intercepts is not None and self.weights is not None:
            # Measuring from a typical entry first leaves a constant column exactly zero.
            centred = (sources[:, None] != self.source[self.intercepts]).all(axis=1)
            sample = np.sort(rows[:, self._sampled], axis=1)
            reference = sample[:, len(self._sampled) // 2] * centred
            rows -= reference[:, None]
            remainder = rows @ self.weights * centred
            if self.robust and len(self._sampled) > 4:
                spread = sample[:, -2] - sample[:, 1]
                remainder *= (np.abs(remainder) < _OUTLYING * spread) | (spread == 0)
            rows -= remainder[:, None]
            self.means[sources] = reference + remainder
        if len(ignored):
            rows[:, ignored] = 0.0
        self._pool.add_dense(sources, rows)


class _Pool:
    """The columns fetched so far, each contiguous in memory."""

    def __init__(self, n: int, sources: int) -> None:
        self.slot = np.full(sources, _ABSENT)
        self.norm = np.empty(sources)
        self.n, self.count = n, 0
        self.dense = padded_rows(0, n)
        self.indptr = np.zeros(1, np.intp)
        self.indices = np.empty(0, np.uint32)
        self.data = np.empty(0)

    def add_dense(self, sources: Indices, rows: Array) -> None:
        start, self.count = self.count, self.count + len(sources)
        if self.count > len(self.dense):
            kept = self.dense[:start]
            roomy = max(2 * self.count, 2**21 // self.n)
            self.dense = padded_rows(min(roomy, len(self.slot)), self.n, np.empty)
            self.dense[:start] = kept
        self.dense[start : self.count, : self.n] = rows
        self.slot[sources] = np.arange(start, self.count)
        self.norm[sources] = np.sqrt(np.vecdot(rows, rows))

    def add_sparse(self, sources: Indices, rows: sp.csr_array) -> None:
        self.slot[sources] = ~(len(self.indptr) - 1 + np.arange(len(sources)))
        owners = np.arange(len(sources)).repeat(np.diff(rows.indptr))
        self.norm[sources] = np.sqrt(np.bincount(owners, rows.data**2, len(sources)))
        self.indptr = np.concatenate([self.indptr, self.indptr[-1] + rows.indptr[1:]])
        self.indices = np.concatenate([self.indices, rows.indices.astype(np.uint32)])
        self.data = np.concatenate([self.data, rows.data])

    def view(self, sources: Indices, first: Indices, scale: Array, intercepts: Indices) -> Columns:
        norm = self.norm[sources] * np.abs(scale)
        pooled = self.n, self.dense, self.indptr, self.indices, self.data
        slot = self.slot[sources]
        costs = tile_and_work(slot, self.n, self.indptr)
        return Columns(slot, first, scale, norm, *pooled, intercepts, *costs)
