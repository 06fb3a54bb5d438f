"""A Cholesky factor that is kept up to date as columns enter and leave."""

import math
from typing import NamedTuple

import numpy as np

from cvxpen.terms.compiled import compiled, inner
from cvxpen.terms.losses import LOCAL_ROWS
from cvxpen.terms.vectors import Array, Indices, add, dot, padded_rows

# `Factor.state` has its number of rows; whether the problem has proved too hard without them; the
# number of unknowns when it was last asked for; the slow rounds that have been spent rather than
# use it; and the iterations of recent solves without it.
SIZE, STUBBORN, ASKED, WAITED, UNAIDED = range(5)
LANES = 16  # rows that are computed together, so that the columns and the old rows are read once


@inner
def span(i: int) -> slice:
    """Where row i lies in a packed triangle."""
    start = i * (i + 1) // 2
    return slice(start, start + i + 1)


@compiled
class Factor(NamedTuple):
    """L with LL' close to the Hessian on the coordinates `keys`: a preconditioner, at best exact.

    Vectors are indexed by coordinate, so callers never see the factor's own order.
    """

    packed: Array  # the rows of L, end to end
    keys: Indices  # -1 for a coordinate that has left the working set
    state: Indices
    debt: Array  # the work lost so far to an absent or stale factor, as the only entry
    local: Array  # the expansion of the loss that the rows were computed from
    scratch: Array

    def solve(self, rhs: Array, out: Array) -> None:
        """out = (LL')⁻¹ rhs."""
        size, y = self.state[SIZE], self.scratch[0]
        for i in range(size):
            row = self.packed[span(i)]
            y[i] = (rhs[self.keys[i]] - dot(row[:i], y)) / row[i]
        for i in range(size - 1, -1, -1):
            row = self.packed[span(i)]
            out[self.keys[i]] = y[i] / row[i]
            add(-y[i] / row[i], row[:i], y)

    def remove(self, position: int) -> None:
        """Delete a row, and rotate the rows below it back to a triangle."""
        cosines, sines = self.scratch[0], self.scratch[1]
        self.state[SIZE] -= 1
        for i in range(position, self.state[SIZE]):
            self.keys[i] = self.keys[i + 1]
            old, new = self.packed[span(i + 1)], self.packed[span(i)]
            for k in range(position):
                new[k] = old[k]
            carried = old[position]
            for k in range(position, i):
                new[k] = cosines[k] * carried + sines[k] * old[k + 1]
                carried = cosines[k] * old[k + 1] - sines[k] * carried
            new[i] = math.hypot(carried, old[i + 1])
            cosines[i], sines[i] = carried / new[i], old[i + 1] / new[i]


def empty_factor(rows: int) -> Factor:
    """A factor with no room, for a predictor with this many rows."""
    state, local = np.zeros(UNAIDED + 1, np.intp), padded_rows(LOCAL_ROWS, rows, np.empty)
    return Factor(np.empty(0), np.empty(0, np.intp), state, np.zeros(1), local, np.empty((0, 0)))


def carry(factor: Factor, renumbered: Indices, capacity: int) -> Factor:
    """The same factor for a new working set, in which old coordinate j is ``renumbered[j]``."""
    size = factor.state[SIZE]
    if capacity > len(factor.keys):
        packed, keys = np.empty(capacity * (capacity + 1) // 2), np.empty(capacity, np.intp)
        filled = size * (size + 1) // 2
        packed[:filled], keys[:size] = factor.packed[:filled], factor.keys[:size]
        factor = factor._replace(packed=packed, keys=keys, scratch=np.zeros((LANES, capacity)))
    if size:
        keys = factor.keys[:size]
        keys[:] = np.append(renumbered, -1)[keys]
    return factor
