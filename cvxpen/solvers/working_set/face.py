"""The directions in which the objective is smooth near a point: the unknowns of a Newton step."""

import math
from typing import NamedTuple

import numpy as np

from cvxpen.solvers.working_set.line_search import Move
from cvxpen.terms.columns import Columns
from cvxpen.terms.compiled import inner, routine
from cvxpen.terms.separable import Separable, at
from cvxpen.terms.vectors import Array, Four, Indices, add, clear, dot, dot_four

# What is solved for. LENGTHS holds each group's direction; without groups it is COORDINATES.
LENGTHS, COORDINATES, UNPENALISED = range(3)


class Face(NamedTuple):
    """Unknowns that each move a run of coordinates, and are named by its first: their key."""

    columns: Columns
    keys: Indices
    width: Indices  # zero at a coordinate that is no key
    group: Indices
    direction: Array  # how far each coordinate moves with its unknown
    merged: Array  # A times each direction, where that is quicker to read than its columns
    slot: Indices  # each key's row of `merged`, or -1
    ridge: Array  # the penalty's Hessian is diag(ridge) less the outer product of `radial` by group
    radial: Array
    sums: Array  # room for a number for each group


@routine
def find_face(
    columns: Columns, penalty: Separable, x: Array, move: Move, kind: int, lam: float, rows: int
) -> Face:
    """The unknowns at x. The box of `move` is set to where the objective stays smooth."""
    size, count, merging = len(x), 0, 0
    keys, width, group = np.empty(size, np.intp), np.zeros(size, np.intp), np.empty(size, np.intp)
    direction, slot = np.empty(size), np.empty(size, np.intp)
    for g in range(len(penalty.weight)):
        start, stop, length = penalty.starts[g], penalty.starts[g + 1], penalty.length(g, x)
        grouped = at(penalty.weight, g, lam) > 0
        if grouped and (length == 0 or kind == UNPENALISED):
            continue
        whole, work = grouped and kind == LENGTHS, 0
        for j in range(start, stop):
            kinked = whole or at(penalty.l1, j, lam) > 0
            move.low[j] = max(penalty.lower[j], 0.0 if kinked and x[j] >= 0 else -math.inf)
            move.high[j] = min(penalty.upper[j], 0.0 if kinked and x[j] <= 0 else math.inf)
            direction[j], group[j], slot[j] = x[j] / length if whole else 1.0, g, -1
            penalised = kinked or at(penalty.ridge, j, lam) > 0
            if whole:
                work += columns.work(j) if x[j] != 0 else 0
            elif move.low[j] < x[j] < move.high[j] and not (penalised and kind == UNPENALISED):
                keys[count], width[j] = j, 1
                count += 1
        if whole:
            keys[count], width[start] = start, stop - start
            count += 1
            if work > rows:
                slot[start] = merging
                merging += 1
    merged = np.zeros((merging, rows))
    for key in keys[:count]:
        if slot[key] >= 0:
            _add_members(columns, direction, key, width[key], 1.0, merged[slot[key]])
    ridge, radial, sums = np.empty(size), np.empty(size), np.empty(len(penalty.weight))
    return Face(columns, keys[:count], width, group, direction, merged, slot, ridge, radial, sums)


@inner
def _add_members(
    columns: Columns, direction: Array, key: int, width: int, factor: float, out: Array
) -> None:
    for j in range(key, key + width):
        if direction[j] != 0:
            columns.add(j, factor * direction[j], out)


@inner
def add_unknown(face: Face, key: int, factor: float, out: Array) -> None:
    """out += factor * the change in η that an unknown makes."""
    if face.slot[key] >= 0:
        add(factor, face.merged[face.slot[key]], out)
    else:
        _add_members(face.columns, face.direction, key, face.width[key], factor, out)


@inner
def dot_unknown(face: Face, key: int, vector: Array) -> float:
    """The product of a vector with the change in η that an unknown makes."""
    if face.slot[key] >= 0:
        return dot(face.merged[face.slot[key]], vector)
    total = 0.0
    for j in range(key, key + face.width[key]):
        if face.direction[j] != 0:
            total += face.direction[j] * face.columns.dot(j, vector)
    return total


@inner
def dot_unknown_four(face: Face, key: int, vectors: Array) -> Four:
    """`dot_unknown` for four vectors."""
    if face.slot[key] >= 0:
        return dot_four(face.merged[face.slot[key]], vectors, np.intp(0))
    a = b = c = d = 0.0
    for j in range(key, key + face.width[key]):
        if face.direction[j] != 0:
            p, q, r, s = face.columns.dot_four(j, vectors)
            share = face.direction[j]
            a, b, c, d = a + share * p, b + share * q, c + share * r, d + share * s
    return a, b, c, d


@inner
def bend(face: Face, keys: Indices, vector: Array, out: Array) -> None:
    """out = the penalty's Hessian times a vector."""
    clear(face.sums)
    for key in keys:
        face.sums[face.group[key]] += face.radial[key] * vector[key]
    for key in keys:
        out[key] = face.ridge[key] * vector[key] - face.radial[key] * face.sums[face.group[key]]


@inner
def pass_work(face: Face, keys: Indices) -> float:
    """What reading these unknowns' columns once costs."""
    total = 0.0
    for key in keys:
        if face.slot[key] >= 0:
            total += face.merged.shape[1]
        else:
            for j in range(key, key + face.width[key]):
                total += face.columns.work(j)
    return total
