"""The columns of a working set, laid out for kernels."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from cvxpen.terms.compiled import compiled, inner
from cvxpen.terms.vectors import Array, Four, Indices, Three, add, dot, dot_four

_TILE = 1024  # rows: so many of four vectors stay in the nearest cache while columns stream past
_SPARSE_COST = 4  # of an entry, relative to a dense one


@inner
def _next_nonzero(values: Array, start: int) -> int:
    while start < len(values) and values[start] == 0:
        start += 1
    return start


@compiled
class Columns(NamedTuple):
    """Columns a_j that point into a shared pool, so repeating or rescaling one copies nothing.

    Column j is ``scale[j]`` times a pooled vector, placed from row ``first[j]`` on. That vector is
    ``dense[slot[j], :height]``, or for a negative slot, column ``~slot[j]`` of a compressed sparse
    matrix. This is the only code that knows the difference.

    Sums over a sparse column swap two totals at each entry. That keeps LLVM from vectorising them
    with gather instructions, which can take twice as long as plain loads.
    """

    slot: Indices
    first: Indices
    scale: Array
    norm: Array
    height: int
    dense: Array
    indptr: Indices
    indices: NDArray[np.uint32]
    data: Array
    intercepts: Indices  # for every run of `height` rows, a free constant column; or none at all
    tile: int  # rows that `dot_four` takes at a time
    total_work: int  # what one pass over all the columns costs

    def stored(self, j: int) -> tuple[NDArray[np.uint32], Array]:
        """The rows and the values of a sparse column."""
        start, stop = self.indptr[~self.slot[j]], self.indptr[~self.slot[j] + 1]
        return self.indices[start:stop], self.data[start:stop]

    def run_of(self, j: int) -> int:
        """The run of rows that column j fills, if the runs have intercepts."""
        return self.first[j] // self.height if len(self.intercepts) > 1 else 0

    def work(self, j: int) -> int:
        """What one pass over a_j costs, in dense entries."""
        return self.height if self.slot[j] >= 0 else _SPARSE_COST * len(self.stored(j)[0])

    def dot(self, j: int, vector: Array) -> float:
        """a_j'vector."""
        vector = vector[self.first[j] :]
        if self.slot[j] >= 0:
            return self.scale[j] * dot(self.dense[self.slot[j], : self.height], vector)
        rows, values = self.stored(j)
        total = other = 0.0
        for i in range(len(rows)):
            total, other = other, total + values[i] * vector[rows[i]]
        return self.scale[j] * (total + other)

    def dot_four(self, j: int, vectors: Array, top: int) -> Four:
        """The products of a_j with four vectors, over the `tile` of rows from `top`.

        A sparse column counts whole, in the tile where it starts.
        """
        scale, first = self.scale[j], self.first[j]
        a = b = c = d = other = 0.0
        start, stop = max(top - first, 0), min(top + self.tile - first, self.height)
        if start < stop and self.slot[j] >= 0:
            a, b, c, d = dot_four(self.dense[self.slot[j], start:stop], vectors, first + start)
        elif 0 == start < stop:
            rows, values = self.stored(j)
            for i in range(len(rows)):
                row, value = np.uint64(first + rows[i]), values[i]
                a, other = other, a + value * vectors[0, row]
                b += value * vectors[1, row]
                c, d = c + value * vectors[2, row], d + value * vectors[3, row]
        return scale * (a + other), scale * b, scale * c, scale * d

    def weighted_dots(self, j: int, weights: Array, vector: Array) -> Three:
        """a_j'W times `vector`, a_j and a vector of ones, with W = diag(weights)."""
        weights, vector = weights[self.first[j] :], vector[self.first[j] :]
        scale = self.scale[j]
        cross = square = total = other = another = 0.0
        if self.slot[j] >= 0:
            values = self.dense[self.slot[j], : self.height]
            for i in range(len(values)):
                weighted = values[i] * weights[i]
                cross += weighted * vector[i]
                square += weighted * values[i]
                total += weighted
        else:
            rows, values = self.stored(j)
            for i in range(len(rows)):
                weighted = values[i] * weights[rows[i]]
                cross, other = other, cross + weighted * vector[rows[i]]
                square, another = another, square + weighted * values[i]
                total += weighted
        return scale * (cross + other), scale * scale * (square + another), scale * total

    def add(self, j: int, factor: float, out: Array) -> None:
        """out += factor * a_j."""
        if factor == 0:
            return
        out, factor = out[self.first[j] :], factor * self.scale[j]
        if self.slot[j] >= 0:
            add(factor, self.dense[self.slot[j], : self.height], out)
        else:
            rows, values = self.stored(j)
            for i in range(len(rows)):
                out[rows[i]] += factor * values[i]

    def add_then_dots(
        self, last: int, factor: float, j: int, weights: Array, vector: Array
    ) -> Three:
        """`add` of column `last` and then `weighted_dots`: in one pass, if their rows are alike."""
        if factor == 0 or (self.slot[last] | self.slot[j]) < 0 or self.first[last] != self.first[j]:
            self.add(last, factor, vector)
            return self.weighted_dots(j, weights, vector)
        weights, vector = weights[self.first[j] :], vector[self.first[j] :]
        added, values = self.dense[self.slot[last]], self.dense[self.slot[j]]
        factor, scale = factor * self.scale[last], self.scale[j]
        cross = square = total = 0.0
        for i in range(self.height):
            entry, weighted = vector[i] + factor * added[i], values[i] * weights[i]
            cross += weighted * entry
            square += weighted * values[i]
            total += weighted
            vector[i] = entry
        return scale * cross, scale * scale * square, scale * total

    def next_four(self, factors: Array, start: int) -> tuple[int, int, int, int]:
        """The next column with a factor, and three that can share its pass, or else itself.

        Dense columns are read much faster four at a time, since the other vector is read once.
        """
        a = b = c = d = _next_nonzero(factors, start)
        if a + 3 < len(factors) and self.slot[a] >= 0 and self.first[a] == self.first[a + 1]:
            b = _next_nonzero(factors, a + 1)
            c = _next_nonzero(factors, b + 1)
            d = _next_nonzero(factors, c + 1)
        if a < d < len(factors):
            slot, first = self.slot, self.first
            dense = (slot[a] | slot[b] | slot[c] | slot[d]) >= 0
            if dense and first[a] == first[b] == first[c] == first[d]:
                return a, b, c, d
        return a, a, a, a

    # Only Python calls the rest.

    def explicit(self, chosen: Indices, height: int) -> sp.csc_array:
        """Some of the columns as a matrix."""
        columns = []
        for j in chosen:
            slot = self.slot[j]
            rows = np.arange(self.height) if slot >= 0 else self.stored(j)[0]
            values = self.dense[self.slot[j], : self.height] if slot >= 0 else self.stored(j)[1]
            column = self.scale[j] * values, rows + self.first[j], [0, len(rows)]
            columns.append(sp.csc_array(column, (height, 1)))
        return sp.hstack(columns, format="csc")


def tile_and_work(slot: Indices, height: int, indptr: Indices) -> tuple[int, int]:
    """The last two fields of `Columns`."""
    sparse = ~slot[slot < 0]
    stored = int((indptr[sparse + 1] - indptr[sparse]).sum()) if len(sparse) else 0
    # Sparse columns are read whole, and short tiles would only ask for them again and again.
    tile = max(height, _TILE) if 2 * len(sparse) > len(slot) else _TILE
    return tile, (len(slot) - len(sparse)) * height + _SPARSE_COST * stored


@inner
def accumulate(columns: Columns, factors: Array, out: Array) -> None:
    """out += Σ_j factors[j] a_j."""
    accumulate_from(columns, factors, out, np.intp(0))


@inner
def accumulate_from(columns: Columns, factors: Array, out: Array, start: int | np.intp) -> None:
    """`accumulate`, from j = start on."""
    dense, slot, scale, d = columns.dense, columns.slot, columns.scale, int(start) - 1
    while True:
        a, b, c, d = columns.next_four(factors, d + 1)
        if a >= len(factors):
            return
        if a == d:
            columns.add(a, factors[a], out)
            continue
        p, q, r, s = dense[slot[a]], dense[slot[b]], dense[slot[c]], dense[slot[d]]
        fp, fq = factors[a] * scale[a], factors[b] * scale[b]
        fr, fs = factors[c] * scale[c], factors[d] * scale[d]
        own = out[columns.first[a] :]
        for i in range(columns.height):
            own[i] += fp * p[i] + fq * q[i] + fr * r[i] + fs * s[i]


@inner
def correlate(columns: Columns, vector: Array, factors: Array) -> None:
    """factors[j] *= a_j'vector. A column whose factor is zero is not read."""
    dense, slot, scale, d = columns.dense, columns.slot, columns.scale, -1
    while True:
        a, b, c, d = columns.next_four(factors, d + 1)
        if a >= len(factors):
            return
        if a == d:
            factors[a] *= columns.dot(a, vector)
            continue
        p, q, r, s = dense[slot[a]], dense[slot[b]], dense[slot[c]], dense[slot[d]]
        own, dp, dq, dr, ds = vector[columns.first[a] :], 0.0, 0.0, 0.0, 0.0
        for i in range(columns.height):
            dp += p[i] * own[i]
            dq += q[i] * own[i]
            dr += r[i] * own[i]
            ds += s[i] * own[i]
        for j, product in ((a, dp), (b, dq), (c, dr), (d, ds)):
            factors[j] *= scale[j] * product
