"""glinternet's groups: one for each column, and one for each pair with its own main effects."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from cvxpen.terms.columns import Columns
from cvxpen.terms.matrices import Explicit, Matrix
from cvxpen.terms.pairs.numbering import Pairs
from cvxpen.terms.pairs.search import PairFeatures, pooled
from cvxpen.terms.pairs.variates import ONES, Variates
from cvxpen.terms.separable import Separable
from cvxpen.terms.vectors import Array, Indices, boundaries, ranges

# A product whose variance is less than this share of its mean square is always measured exactly.
_NEARLY_CONSTANT = 1 / 12
_CELLS_AT_ONCE = 2**16


class Parts(NamedTuple):
    """The tables that some blocks are made of. Each enters as ``scale * (table - shift)``."""

    first: Indices
    second: Indices
    scale: Array
    shift: Array


class Blocks(Matrix):
    """The blocks of all columns and then of all pairs, side by side, each times `unit`.

    A pair's block has its table, after each member's own table if the other is continuous. The
    product of two continuous columns is standardised, and the parts of a block share its weight.
    """

    def __init__(self, variates: Variates, pairs: Pairs, unit: float) -> None:
        self.variates, self.pairs, self.unit = variates, pairs, unit
        p, levels = variates.p, variates.levels
        j, k = (levels[member] for member in pairs.members(pairs.starts[:-1]))
        # Blocks come in runs of one width, so that nothing is stored for each.
        self._widths = np.append(levels[:p], j * k + j * (k == 1) + k * (j == 1))
        self._groups = np.append(np.arange(p), p + pairs.starts)
        self._starts = boundaries(self._widths * np.diff(self._groups))
        self.count, self.shape = p + pairs.count, (len(variates.weights), int(self._starts[-1]))

    def spans(self, groups: Indices) -> tuple[Indices, Indices]:
        """The first column of each of these blocks, and its width."""
        run = self._groups.searchsorted(groups, side="right") - 1
        widths = self._widths[run]
        return self._starts[run] + (groups - self._groups[run]) * widths, widths

    def groups_of(self, columns: Indices) -> Indices:
        """The block that each of these columns is in."""
        run = self._starts.searchsorted(columns, side="right") - 1
        return self._groups[run] + (columns - self._starts[run]) // self._widths[run]

    def members(self, groups: Indices) -> tuple[Indices, Indices]:
        """The two variates of each block. For a main effect, the second is `ONES`."""
        first, second, paired = groups.copy(), np.full_like(groups, ONES), groups >= self.variates.p
        first[paired], second[paired] = self.pairs.members(groups[paired] - self.variates.p)
        return first, second

    def parts(self, groups: Indices) -> Parts:
        """The parts of these blocks, in order."""
        (j, k), levels = self.members(groups), self.variates.levels
        ones, paired = np.full_like(j, ONES), k != ONES
        present = np.column_stack([levels[k] == 1, paired & (levels[j] == 1), paired])
        first, second = np.array([[j, k, j], [ones, ones, k]]).transpose(0, 2, 1)[:, present]
        counts = present.sum(axis=1)
        scale, shift = (self.unit / np.sqrt(counts)).repeat(counts), np.zeros(len(first))
        product = (counts == 3).repeat(counts) & (second != ONES)
        shift[product], spread = self.variates.moments(first[product], second[product])
        scale[product] *= _inverse(spread)
        return Parts(first, second, scale, shift)

    def columns(self, parts: Parts) -> Columns:
        """The columns of some parts. A table that several share is stored once."""
        variates, size = self.variates, self.variates.p + 1
        keys, table = np.unique(
            parts.first % size * size + parts.second % size, return_inverse=True
        )
        first, second = np.divmod(keys, size)
        cells = np.diff(variates.cells(first, second))
        single = cells == 1
        products = np.tile([1.0, 0, 0], (single.sum(), 1))
        dense = variates.mixed(first[single], second[single], products, second[single] < size - 1)
        sparse = None if single.all() else variates.tables(first[~single], second[~single])
        start = np.where(single, single.cumsum() - 1, boundaries(cells * ~single)[:-1])
        slot, widths = ranges(start[table], cells[table]), cells[table]
        slot = np.where(widths.repeat(widths) == 1, slot, ~slot)
        return pooled(slot, parts.scale.repeat(widths), dense, sparse)

    def take(self, columns: Indices) -> Explicit:
        groups = np.unique(self.groups_of(columns))
        first, second, scale, shift = self.parts(groups)
        widths = np.diff(self.variates.cells(first, second))
        kept = ranges(*self.spans(groups)).searchsorted(columns)
        shifts = sp.csr_array(shift.repeat(widths)[kept, None])
        rows = self.variates.tables(first, second)[kept]
        rows -= shifts @ sp.csr_array(np.ones((1, self.shape[0])))
        return sp.csr_array(sp.diags_array(scale.repeat(widths)[kept]) @ rows)

    def correlate(self, rows: Array) -> Array:
        first, second, scale, shift = self.parts(np.arange(self.count))
        widths = np.diff(self.variates.cells(first, second))
        shifts = np.outer(rows.sum(axis=1), shift.repeat(widths))
        return (self.variates.scores(first, second, rows) - shifts) * scale.repeat(widths)

    def times(self, coefs: Array) -> Array:
        used = np.unique(coefs.nonzero()[0])
        return self.take(used).T @ coefs[used]


class BlockFeatures(PairFeatures):
    """The intercept and then the blocks, each of which is penalised by its length."""

    def __init__(self, blocks: Blocks, rate: Array) -> None:
        super().__init__(blocks.variates, blocks.pairs, rate, intercept=True)
        self.blocks, self.reach = blocks, blocks.unit
        self.count, self.size = 1 + blocks.count, 1 + blocks.shape[1]
        self._continuous = self.variates.levels == 1

    def restrict(self, groups: Indices) -> tuple[Indices, Columns, Separable]:
        blocks = groups[1:] - 1  # the intercept is required, so it is always first
        starts, widths = self.blocks.spans(blocks)
        parts = Parts(*map(np.append, (ONES, ONES, 1.0, 0.0), self.blocks.parts(blocks)))
        penalty = self.penalty(np.append(1, widths), 1.0 * (groups > 0))
        return np.append(0, 1 + ranges(starts, widths)), self.blocks.columns(parts), penalty

    def single_pulls(self, residuals: Array) -> Array:
        return self.reach * np.sqrt(self._main_squares(residuals))

    def pair_pulls(self, pairs: Indices, residuals: Array) -> tuple[Indices, Array]:
        first, second = self.pairs.members(pairs)
        j, k = self._continuous[first], self._continuous[second]
        mains, squares = self._main_squares(residuals), self._squares(first, second, residuals)
        factors = np.ones(len(pairs))
        factors[j & k] = _inverse(self.variates.moments(first[j & k], second[j & k])[1]) ** 2
        squares = squares * factors + mains[:, first] * k + mains[:, second] * j
        pulls = self.reach * np.sqrt(squares / (1 + j + k))
        return 1 + self.variates.p + pairs[None], pulls[:, None]

    def sweep(self, residual: Array) -> Iterator[Array]:
        tiles, order = self.tiles, self.pairs.order
        continuous = self._continuous[order]
        mains = self.reach**2 * self._main_squares(residual[None])[0, order] / (2 + continuous)
        sides: Array = np.array([mains, continuous], tiles.dtype)
        for band, tile, (factors, unsure) in zip(
            tiles.bands, tiles.products(residual), self._factors
        ):
            tile = tiles.summed(band, np.square(tile, out=tile))
            tile *= factors
            tile += sides[::-1, band].T.copy() @ sides[:, band.start :]
            np.put(tile, unsure, np.inf)
            yield np.sqrt(tile, out=tile)

    @cached_property
    def _factors(self) -> list[tuple[Array, Indices]]:
        """For each band: bounds on what multiplies the squared scores, and where there are none."""
        tiles, weights, found = self.tiles, self.variates.weights, []
        continuous = self._continuous[self.pairs.order].astype(tiles.dtype)
        moments = tiles.products(weights), tiles.products(weights, power=2)
        for band, means, squares in zip(tiles.bands, *moments):
            means, squares = tiles.summed(band, means), tiles.summed(band, squares)
            parts = np.add.outer(1 + continuous[band], continuous[band.start :])
            variances = (1 - 4 * tiles.error) * squares - means**2
            unsure = (parts == 3) & (variances <= _NEARLY_CONSTANT * squares)
            parts *= np.where((parts == 3) & ~unsure, variances, 1)
            found.append((self.reach**2 / parts, np.flatnonzero(unsure)))
        return found

    def _main_squares(self, residuals: Array) -> Array:
        every = np.arange(self.variates.p)
        return self._squares(every, np.full_like(every, ONES), residuals)

    def _squares(self, first: Indices, second: Indices, residuals: Array) -> Array:
        """‖table' residual‖² for each residual and table."""
        starts = self.variates.cells(first, second)
        if starts[-1] == len(first):
            return self.variates.scores(first, second, residuals) ** 2
        sums, cuts = [], 1 + np.flatnonzero(np.diff(starts[:-1] // _CELLS_AT_ONCE))
        for j, k, cells in zip(*(np.split(part, cuts) for part in (first, second, starts[:-1]))):
            squares = self.variates.scores(j, k, residuals) ** 2
            sums.append(np.add.reduceat(squares, cells - cells[0], axis=1))
        return np.hstack(sums)


def _inverse(values: Array) -> Array:
    return np.divide(1.0, values, out=np.zeros_like(values), where=values > 0)
