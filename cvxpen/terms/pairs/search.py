"""Bounding the pull on every pair, while looking at all of them only now and then.

A sweep of all pairs at one residual, an *anchor*, gives a shortlist of those pulled hardest and a
ceiling on the rest. The pull is a norm of the residual, so at r = Σ c_i r_i + e the rest are within
Σ c_i ceiling_i + reach ‖e‖. Along a path that is mostly enough, and only shortlists are measured.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.optimize import nnls

from cvxpen.terms.columns import Columns, tile_and_work
from cvxpen.terms.pairs.numbering import Pairs
from cvxpen.terms.pairs.variates import Tiles, Variates
from cvxpen.terms.regression import Scan
from cvxpen.terms.separable import UNRESISTED, Separable, no_penalty
from cvxpen.terms.vectors import Array, Indices, boundaries

_SHORTEST_LIST = 2048
_PAIRS_PER_LISTED = 128  # measuring this share of the pairs costs well under a sweep
_KEPT_ANCHORS = 2
_CLEARLY_IN = 1.01  # a gauge


class Anchor(NamedTuple):
    """At a residual of length one, every pair but those listed is pulled by at most `ceiling`."""

    direction: Array
    listed: Indices
    ceiling: float


class PairFeatures(ABC):
    """Group 0 is the intercept; then come the groups of single columns, and then those of pairs.

    A group stays at zero while its *pull* is within ``rate @ (1, lam)``. The length of a residual
    is sqrt(Σ r_i² / w_i). With an intercept, pulls are only right for residuals that sum to zero,
    as a certificate requires them to.
    """

    count: int
    size: int
    reach: float  # the hardest that a residual of length one can pull on a pair

    def __init__(self, variates: Variates, pairs: Pairs, rate: Array, intercept: bool) -> None:
        self.variates, self.pairs, self.rate, self.intercept = variates, pairs, rate, intercept
        self._anchors: list[Anchor] = []
        weights = variates.weights
        self._metric = (weights > 0) / np.sqrt(np.where(weights > 0, weights, 1.0))

    @abstractmethod
    def restrict(self, groups: Indices) -> tuple[Indices, Columns, Separable]:
        """The coordinates, the columns and the penalty of some groups, given in order."""

    @abstractmethod
    def single_pulls(self, residuals: Array) -> Array:
        """The pull of each residual on the groups of single columns, from group 1 on."""

    @abstractmethod
    def pair_pulls(self, pairs: Indices, residuals: Array) -> tuple[Indices, Array]:
        """The groups of these pairs, a column for each pair, and each residual's pull on them."""

    @abstractmethod
    def sweep(self, residual: Array) -> Iterator[Array]:
        """For each band of `tiles`, the pull on each pair, at most 3 error · reach too low."""

    @cached_property
    def tiles(self) -> Tiles:
        return Tiles(self.variates, self.pairs)

    @property
    def density(self) -> float:
        return 1.0

    def required(self, lam: float) -> Indices:
        return np.arange(int(self.intercept))

    def scan(self, residuals: Array, lams: Array, inside: Indices, wanted: int) -> Scan:
        thresholds = self.rate[0] + lams * self.rate[1]
        thresholds = np.where(thresholds > 0, thresholds, 1 / UNRESISTED)
        length = max(_SHORTEST_LIST, self.pairs.count // _PAIRS_PER_LISTED, len(inside) + wanted)
        self._anchors, anchored = self._anchors[-_KEPT_ANCHORS:], set()
        if not self._anchors and self._is_all(length):
            self._anchors = [self._anchor(residuals[0], length)]

        singles, found = self.single_pulls(residuals), _Pulls(inside, thresholds)
        found.add(np.arange(1, singles.shape[1] + 1)[None], singles[:, None])
        measured = np.empty(0, np.intp)
        while True:
            listed = np.unique(np.concatenate([measured, *(a.listed for a in self._anchors)]))
            found.add(*self.pair_pulls(np.setdiff1d(listed, measured, True), residuals))
            measured, rest = listed, np.array(list(map(self._ceiling, residuals))) / thresholds
            # The rest may neither spoil a certificate nor hide the group that is pulled hardest.
            unsettled = np.flatnonzero(rest > np.maximum(found.outside, np.minimum(found.top, 1)))
            if len(unsettled) == 0:
                return Scan(np.maximum(found.outside, rest), *found.hardest(wanted))
            length *= 4 if unsettled[-1] in anchored else 1
            anchored.add(unsettled[-1])
            self._anchors.append(self._anchor(residuals[unsettled[-1]], length))

    def pulls_on(self, pairs: Indices, residual: Array) -> Array:
        """The hardest pull on any group of each of these pairs."""
        return self.pair_pulls(pairs, residual[None])[1][0].max(axis=0)

    def nearest(self, residual: Array, inside: Indices, count: int) -> Indices:
        """The `count` pairs that are pulled hardest, apart from those `inside`, in that order."""
        length = max(_SHORTEST_LIST, 2 * (len(inside) + count))
        while True:
            listed = np.concatenate([inside, *(anchor.listed for anchor in self._anchors)])
            listed = np.setdiff1d(listed, inside)
            pulls = self.pulls_on(listed, residual)
            order = np.argsort(-pulls, kind="stable")[:count]
            if (pulls[order[-1]] if len(order) == count else 0.0) >= self._ceiling(residual):
                return listed[order]
            self._anchors = [self._anchor(residual, length)]
            length *= 4

    def penalty(self, sizes: Indices, costs: Array) -> Separable:
        """Σ_g costs_g ‖x_g‖ times the rate, on groups of these sizes."""
        weights, alone = costs[:, None] * self.rate, (sizes == 1)[:, None]
        l1 = (weights * alone).repeat(sizes, axis=0)
        return no_penalty(boundaries(sizes))._replace(weight=weights * ~alone, l1=l1)

    def _is_all(self, length: int) -> bool:
        return self.pairs.leading is None or self.pairs.count <= 4 * length

    def _ceiling(self, residual: Array) -> float:
        """A bound on the pull on the pairs that no anchor lists."""
        if any(len(anchor.listed) == self.pairs.count for anchor in self._anchors):
            return 0.0
        residual = residual * self._metric
        if not self._anchors:
            return self.reach * float(np.linalg.norm(residual))
        directions = np.array([anchor.direction for anchor in self._anchors]).T
        shares = nnls(directions, residual)[0]
        left = np.linalg.norm(residual - directions @ shares)
        return shares @ [anchor.ceiling for anchor in self._anchors] + self.reach * left

    def _anchor(self, residual: Array, length: int) -> Anchor:
        """Sweep all pairs, and list the `length` that are pulled hardest."""
        if self._is_all(length):
            return Anchor(residual, np.arange(self.pairs.count), 0.0)
        residual = residual / np.linalg.norm(residual * self._metric)
        listed, pulls, ceiling = np.empty(0, np.intp), np.empty(0, self.tiles.dtype), 0.0
        for band, tile in zip(self.tiles.bands, self.sweep(residual)):
            tile[:, : len(tile)][np.tri(len(tile), dtype=bool)] = 0.0
            hard = np.flatnonzero(tile > ceiling)
            rows, columns = np.divmod(hard, tile.shape[1])
            numbers = self.pairs.in_triangle(band.start + rows, band.start + columns)
            listed, pulls = np.append(listed, numbers), np.append(pulls, tile.ravel()[hard])
            if len(pulls) > length:
                ceiling = np.partition(pulls, -length - 1)[-length - 1]
                listed, pulls = listed[pulls > ceiling], pulls[pulls > ceiling]
        margin = 3 * self.tiles.error * self.reach
        return Anchor(residual * self._metric, listed, min(float(ceiling) + margin, self.reach))


class _Pulls:
    """The gauges measured so far: the largest for each residual, and the largest of each group."""

    def __init__(self, inside: Indices, thresholds: Array) -> None:
        self.inside, self.thresholds = inside, thresholds
        self.top, self.outside = np.zeros((2, len(thresholds)))
        self.groups, self.gauges = inside[:0], np.empty(0)
        self.worst: dict[int, tuple[int, float]] = {}  # outside, for each residual

    def add(self, groups: Indices, pulls: Array) -> None:
        gauges = pulls / self.thresholds[:, None, None]
        strongest = gauges.max(axis=1, keepdims=True)
        # The groups of a pair are much alike, and the solver is slower for being given them all.
        peaks = gauges.max(axis=0)
        named = (gauges == strongest).any(axis=0)
        self.groups = np.append(self.groups, groups[named])
        self.gauges = np.append(self.gauges, peaks[named])
        self.top = np.maximum(self.top, strongest.max(axis=(1, 2), initial=0.0))
        gauges[:, self._is_inside(groups)] = 0.0
        outside = gauges.max(axis=(1, 2), initial=0.0)
        for k in np.flatnonzero(outside > np.maximum(self.outside, _CLEARLY_IN)).tolist():
            place = gauges[k].argmax()
            self.worst[k] = groups.flat[place], peaks.flat[place]
        self.outside = np.maximum(self.outside, outside)

    def hardest(self, wanted: int) -> tuple[Indices, Array]:
        # Repeated columns repeat many groups. Those tie, and one of them does the work of all.
        order = np.argsort(~self._is_inside(self.groups), kind="stable")
        rounded = np.log(self.gauges[order] + 1e-300).round(13)
        chosen = order[np.unique(rounded, return_index=True)[1][-wanted:]]
        # After a rough solve, a group inside can outrank the worst outside, which must still enter.
        named = dict(zip(self.groups[chosen].tolist(), self.gauges[chosen].tolist()))
        named.update(self.worst.values())
        return np.fromiter(named, np.intp), np.fromiter(named.values(), float)

    def _is_inside(self, groups: Indices) -> Array:
        return np.append(self.inside, -1)[self.inside.searchsorted(groups)] == groups


def pooled(
    slot: Indices, scale: Array, dense: Array, sparse: sp.csr_array | None = None
) -> Columns:
    """Multiples of the rows of `dense`, or for a negative slot, of row ``~slot`` of `sparse`."""
    squares, stored = np.vecdot(dense, dense), (np.zeros(1), np.empty(0), np.empty(0))
    if sparse is not None:
        squares = np.append(squares, sparse.power(2).sum(axis=1)[::-1])
        stored = sparse.indptr, sparse.indices, sparse.data
    indptr, indices = stored[0].astype(np.intp), stored[1].astype(np.uint32)
    norm = np.sqrt(squares[slot]) * np.abs(scale)
    pool = dense.shape[1], dense, indptr, indices, stored[2]
    costs = tile_and_work(slot, dense.shape[1], indptr)
    return Columns(slot, np.zeros_like(slot), scale, norm, *pool, slot[:0], *costs)
