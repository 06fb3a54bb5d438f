"""The directions in which the objective is smooth near a point: the unknowns of a Newton step."""

import math
from typing import NamedTuple

import numpy as np

from cvxpen.solvers.working_set.stacked import is_stacked
from cvxpen.terms.columns import Columns, accumulate, correlate
from cvxpen.terms.compiled import inner
from cvxpen.terms.regression import Restricted
from cvxpen.terms.separable import Separable, at
from cvxpen.terms.vectors import Array, Indices, add, clear, dot, padded_rows

# What is solved for. LENGTHS holds each group's direction, and frees each ungrouped coordinate.
LENGTHS, COORDINATES, UNPENALISED = range(3)
_SHARING = 0.2
_CACHED_ROWS = 2000  # in longer vectors, sparse columns pick entries that are not at hand


class Face(NamedTuple):
    """Unknowns that each move a run of coordinates, and are named by its first: their key.

    Vectors over the unknowns are indexed by key, and are zero elsewhere.
    """

    keys: Indices
    width: Indices  # zero at a coordinate that is no key
    group: Indices
    slot: Indices  # each key's row of `merged`, or -1
    merged: Array  # A times each direction, where that is quicker to read than its columns
    direction: Array  # how far each coordinate moves with its unknown
    ridge: Array  # the penalty's Hessian is diag(ridge) less the outer product of `radial` by group
    radial: Array
    shares: Array  # an entry for each coordinate, to work in
    sharing: float  # what a pass over the columns costs each of many vectors that share it
    stacked: bool  # as `is_stacked` says


def empty_face(problem: Restricted) -> Face:
    """Room for any face of a problem."""
    (_, offset, columns, penalty), work = problem, problem.columns.total_work
    rows, size = len(offset), len(penalty.l1)
    merging = min(size - len(penalty.weight), len(penalty.weight), work // rows)
    dense = np.count_nonzero(columns.slot >= 0) * columns.height / max(work, 1)
    keys, width, group, slot = np.zeros((4, size), np.intp)
    merged = padded_rows(merging, rows, np.empty)
    direction, ridge, radial, shares = np.zeros((4, size))
    scattered = min(max(math.sqrt(rows / _CACHED_ROWS), 1.0), 1 / _SHARING)
    sharing = float(_SHARING * (dense + (1 - dense) * scattered))
    if stacked := is_stacked(problem):
        sharing /= rows // columns.height
    vectors = direction, ridge, radial, shares
    return Face(keys, width, group, slot, merged, *vectors, sharing, stacked)


@inner
def find_face(
    face: Face,
    columns: Columns,
    penalty: Separable,
    x: Array,
    low: Array,
    high: Array,
    kind: int,
    lam: float,
    slight: float,
) -> int:
    """Fill in the unknowns at x, and the box in which the objective stays smooth. Count them.

    A group whose weighted norm is at most `slight` stays where it is.
    """
    count = merging = 0
    for g in range(len(penalty.weight)):
        start, stop, weight = penalty.starts[g], penalty.starts[g + 1], at(penalty.weight, g, lam)
        length = penalty.length(g, x) if weight > 0 and kind != UNPENALISED else 0.0
        grouped = weight > 0
        frozen = grouped and weight * length <= slight
        whole, work = grouped and kind == LENGTHS and not frozen, 0
        for j in range(start, stop):
            kinked = whole or at(penalty.l1, j, lam) > 0
            low[j], high[j] = penalty.smooth_range(j, x[j], kinked)
            held = frozen or (kind == UNPENALISED and (kinked or at(penalty.ridge, j, lam) > 0))
            face.direction[j], face.group[j], face.slot[j] = x[j] / length if whole else 1.0, g, -1
            face.width[j] = low[j] < x[j] < high[j] and not (whole or held)
            if whole and x[j] != 0:
                work += columns.work(j)
        if whole:
            face.width[start] = stop - start
        if work > face.merged.shape[1] and merging < len(face.merged):
            clear(face.merged[merging])
            for j in range(start, stop):
                if x[j] != 0:
                    columns.add(j, face.direction[j], face.merged[merging])
            face.slot[start] = merging
            merging += 1
        for j in range(start, stop):
            if face.width[j]:
                face.keys[count] = j
                count += 1
    return count


@inner
def spread(face: Face, columns: Columns, keys: Indices, amounts: Array, out: Array) -> None:
    """out = the change in η that these amounts of the unknowns make."""
    clear(out)
    clear(face.shares)
    for key in keys:
        if face.slot[key] >= 0:
            add(amounts[key], face.merged[face.slot[key], : len(out)], out)
        for j in range(key, key + face.width[key] * (face.slot[key] < 0)):
            face.shares[j] = amounts[key] * face.direction[j]
    accumulate(columns, face.shares, out)


@inner
def gather(face: Face, columns: Columns, keys: Indices, vector: Array, out: Array) -> None:
    """The adjoint of `spread`, added to out."""
    clear(face.shares)
    for key in keys:
        if face.slot[key] >= 0:
            out[key] += dot(vector, face.merged[face.slot[key]])
        for j in range(key, key + face.width[key] * (face.slot[key] < 0)):
            face.shares[j] = face.direction[j]
    correlate(columns, vector, face.shares)
    for key in keys:
        for j in range(key, key + face.width[key]):
            out[key] += face.shares[j]


@inner
def bend(face: Face, keys: Indices, vector: Array, out: Array) -> None:
    """out = the penalty's Hessian times a vector. The keys are in order."""
    for j in range(len(out)):
        out[j] = face.ridge[j] * vector[j]
    first, along = 0, 0.0
    for k in range(len(keys) if dot(face.radial, face.radial) > 0 else 0):
        along += face.radial[keys[k]] * vector[keys[k]]
        if k + 1 == len(keys) or face.group[keys[k + 1]] != face.group[keys[k]]:
            for key in keys[first : k + 1]:
                out[key] -= face.radial[key] * along
            first, along = k + 1, 0.0
