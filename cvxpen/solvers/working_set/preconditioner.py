"""Keeping a Cholesky factor in step with a face, for as long as that is cheaper than going without.

Conjugate gradients book every iteration after the first as a debt. When the debt would have paid
for a fresh factor, one is built; until then the old one gains and loses rows with the face,
unless so many come at once that iterations would be cheaper.
"""

import math

import numpy as np

from cvxpen.solvers.working_set.cholesky import ASKED, LANES, SIZE, STUBBORN, UNAIDED, Factor, span
from cvxpen.solvers.working_set.face import Face, spread
from cvxpen.solvers.working_set.room import SCALED, Room
from cvxpen.solvers.working_set.stacked import repeat_column, weigh_by_overlap
from cvxpen.terms.columns import Columns
from cvxpen.terms.compiled import inner
from cvxpen.terms.losses import Loss
from cvxpen.terms.vectors import EPS, Array, Indices, clear, copy, dot, dot_four

_SMALL = 128  # unknowns whose factor is never dear to use
_FREE_ITERATIONS = 13  # rows that cost no more than so many are added without a debt to show
_PANEL = 32  # unknowns whose columns stay in cache while they meet all the new rows
_ROW_PASSES = 4  # over vectors as long as η, for a row of the factor or an iteration


@inner
def factor_cost(face: Face, count: int, work: float) -> float:
    """The cost of a fresh factor of `count` unknowns, whose columns take `work` to read once."""
    return count * (work * face.sharing + _ROW_PASSES * face.merged.shape[1] + count * count / 12)


@inner
def iteration_cost(work: float, rows: int) -> float:
    """The cost of a product with the Hessian."""
    return 2 * work + _ROW_PASSES * rows


@inner
def is_cheap(count: int, work: float) -> bool:
    """Whether using a factor costs no more than reading the columns does."""
    return count * count <= 2 * work or count <= _SMALL


@inner
def is_overdue(factor: Factor, face: Face, count: int, work: float) -> bool:
    """Whether the debt would have paid for a fresh factor."""
    return factor.debt[0] > factor_cost(face, count, work)


@inner
def plan(factor: Factor, face: Face, keys: Indices, work: float, held: Array) -> bool:
    """Drop the rows of unknowns that left, and queue the new. False if a factor does not pay."""
    count, rows = len(keys), face.merged.shape[1]
    row_cost, new = factor_cost(face, 1, work), max(count - factor.state[ASKED], 0)
    if not factor.state[SIZE]:  # going without has spared these rows
        factor.debt[0] = max(factor.debt[0] - new * row_cost, 0.0)
    factor.state[ASKED], overdue = count, is_overdue(factor, face, count, work)
    if overdue:
        factor.state[SIZE], factor.debt[0] = 0, 0.0
        factor.state[STUBBORN] = not is_cheap(count, work)
    if count > len(factor.keys) or not (is_cheap(count, work) or factor.state[STUBBORN]):
        factor.state[SIZE] = 0
        return False
    clear(held)
    for position in range(factor.state[SIZE] - 1, -1, -1):
        key = factor.keys[position]
        if key >= 0 and face.width[key] > 0:
            held[key] = 1.0
        else:
            factor.remove(position)
    size = factor.state[SIZE]
    spared = max(_FREE_ITERATIONS, 2 * factor.state[UNAIDED] if size else 0)
    free = spared * iteration_cost(work, rows) / row_cost
    # With nearly as many unknowns as rows, it is much harder to go without than it was before.
    if not overdue and count - size > max(free, size * (4 * count > rows)):
        factor.state[SIZE] = 0
        return False
    for key in keys:
        if not held[key]:
            factor.keys[size] = key
            size += 1
    return True


@inner
def extend(
    factor: Factor, loss: Loss, columns: Columns, local: Array, room: Room, count: int
) -> None:
    """Compute the queued rows, several to a pass. If they contradict the old rows, start afresh."""
    keys, stale, solved = factor.keys, factor.state[SIZE] > 0, factor.scratch
    face, column, curved, unit = room.face, room.first, room.lanes, room.by_coordinate[SCALED]
    while factor.state[SIZE] < count:
        first, stop = factor.state[SIZE], min(factor.state[SIZE] + LANES, count)
        factor.state[SIZE] = stop
        for row in range(len(local) if first == 0 else 0):
            copy(local[row], factor.local[row])
        for i in range(first, stop):
            unit[keys[i]] = 1.0
            if face.stacked:
                repeat_column(columns, keys[i], column)
            else:
                spread(face, columns, keys[i : i + 1], unit, column)
            loss.curve(factor.local, column, curved[i - first])
        for i in range(0, stop, _PANEL):
            panel = keys[i : min(i + _PANEL, stop)]
            for lane in range(0, stop - first, 4):
                _fill_products(face, columns, panel, curved[lane:], solved[lane:, i:])
        for i in range(first, stop if face.stacked else first):
            unknowns = columns.first, face.width, face.direction, keys[:stop]
            weigh_by_overlap(*unknowns, keys[i], column, solved[i - first])
        for i in range(stop):
            key, lower = keys[i], factor.packed[span(i)]
            for lane in range(stop - first if face.radial[key] else 0):
                if face.group[keys[first + lane]] == face.group[key]:
                    solved[lane, i] -= face.radial[key] * face.radial[keys[first + lane]]
            if i >= first:
                diagonal = solved[i - first, i] + face.ridge[key]
                copy(solved[i - first, :i], lower)
                pivot = diagonal - dot(lower[:i], lower)
                if stale and pivot < -1e-6 * diagonal:
                    factor.state[SIZE], factor.debt[0], stale = 0, 0.0, False
                    break
                lower[i] = math.sqrt(abs(pivot) + EPS * diagonal) if diagonal > 0 else 1.0
            for lane in range(0, stop - first, 4):
                known, inverse = dot_four(lower[:i], solved[lane:], np.intp(0)), 1 / lower[i]
                for k in range(4):
                    solved[lane + k, i] = (solved[lane + k, i] - known[k]) * inverse


@inner
def _fill_products(face: Face, columns: Columns, keys: Indices, vectors: Array, out: Array) -> None:
    """The products of four vectors with the change in η that each unknown makes."""
    for top in range(0, face.merged.shape[1], columns.tile):
        for i, key in enumerate(keys):
            a = b = c = d = 0.0
            width = 1 if face.stacked else face.width[key] * (face.slot[key] < 0)
            if not width:
                merged = face.merged[face.slot[key], top : top + columns.tile]
                a, b, c, d = dot_four(merged, vectors, top)
            for j in range(key, key + width):
                share = 1.0 if face.stacked else face.direction[j]
                if share != 0:
                    p, q, r, s = columns.dot_four(j, vectors, top)
                    a, b, c, d = a + share * p, b + share * q, c + share * r, d + share * s
            for lane, product in enumerate((a, b, c, d)):
                out[lane, i] = product + (out[lane, i] if top else 0.0)
