"""A face of a sorted norm, and the pivots that lead from it to its neighbours.

Entries of equal magnitude form clusters. Each merger or split of clusters changes the inverse of
their Gram matrix by rank one, and when two pass each other it does not change at all.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from cvxpen.terms.clusters import Clusters
from cvxpen.terms.compiled import bare_kernel, inner
from cvxpen.terms.vectors import Array, Indices, add, clear, copy, dot

ZERO = -1  # the cluster of the entries that are zero
_LANES = 16  # vectors are padded with zeros to a multiple of this, so that no loop has a remainder


class Face(NamedTuple):
    """The clusters, numbered from 0 with no gaps. Arrays by cluster have room for more."""

    owners: Indices  # by entry
    signs: Array  # by entry
    ranked: Indices  # the clusters, from the highest level down
    sizes: Indices
    levels: Array
    moves: Array  # what would take each level to the minimum on the face
    columns: Array  # the signed sum of the members' rows of the root
    inverse: Array  # each row is kept only as far as the end of the lanes that hold its diagonal
    scratch: Array


def face_of(root: Array, ridge: Array, x: Array) -> tuple[Face, int]:
    """The face on which x lies, and its number of clusters."""
    clusters = Clusters.of(x, x != 0)
    count = len(clusters.sizes)
    room = _LANES * (1 + min(len(x), 2 * max(count, root.shape[1])) // _LANES)
    face = Face(
        np.full(len(x), ZERO),
        np.sign(x),
        count - 1 - np.arange(room),
        np.zeros(room, np.intp),
        np.zeros(room),
        np.zeros(room),
        np.empty((room, root.shape[1])),
        np.zeros((room, room)),
        np.empty((3, room + 1)),
    )
    face.owners[clusters.members] = np.arange(count).repeat(clusters.sizes)
    face.sizes[:count], face.levels[:count] = clusters.sizes, clusters.levels(x)
    face.columns[:count] = columns = clusters.sums(root)
    gram = columns @ columns.T
    gram.flat[:: count + 1] += np.add.reduceat(ridge[clusters.members], clusters.starts[:-1])
    if count:
        factor = lapack.dpotrf(gram.T, lower=True, overwrite_a=True)[0]
        half = lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]
        face.inverse[:count, :count] = half.T @ half
    return face, count


@bare_kernel
def split(
    face: Face,
    count: int,
    root: Array,
    ridge: Array,
    totals: Array,
    pulls: Array,
    by_pull: Indices,
    work: Indices,
) -> tuple[int, float]:
    """Aim at the minimum, and part from each cluster the members that most want to rise.

    Returns the new number of clusters, and the squared residual of stationarity.
    """
    members, places, ends = work[0], work[1], work[2]
    slacks, excesses = face.scratch[0], face.scratch[2]
    place, error = 0, 0.0
    for k in face.ranked[:count]:
        places[k], place = place, place + face.sizes[k]
        slacks[k] = totals[places[k]] - totals[place]
    places[ZERO] = place
    for j in by_pull:
        k = face.owners[j]
        members[places[k]] = j
        places[k] += 1
        if k != ZERO:
            slacks[k] += pulls[j]
    clear(slacks[count:])
    _multiply(face.inverse, count, slacks, face.moves)
    for k in range(count):
        error += slacks[k] ** 2 / face.sizes[k]

    parting, start = 0.0, 0
    for rank in range(count + 1):
        k = face.ranked[rank] if rank < count else ZERO
        ends[k], excesses[k], pull = start, 0.0, 0.0
        for place in range(start, places[k] - (k != ZERO)):
            pull += pulls[members[place]]
            excess = pull - totals[place + 1] + totals[start]
            if excess > excesses[k]:
                ends[k], excesses[k] = place + 1, excess
        parting += excesses[k] ** 2 / max(ends[k] - start, 1)
        start = places[k]
    if error > parting:  # most splits would be undone on the way to the minimum
        return count, error + parting

    rank = start = 0
    while start < len(pulls):
        k = face.ranked[rank] if rank < count else ZERO
        keen = 2 * excesses[k] ** 2 > parting / (count + 1) and count < len(face.levels)
        if keen and _part(face, count, k, members[start : ends[k]], excesses[k], root, ridge):
            for later in range(count, rank, -1):
                face.ranked[later] = face.ranked[later - 1]
            face.ranked[rank] = count
            rank, count = rank + 1, count + 1
        rank, start = rank + 1, places[k]
    return count, error + parting


@inner
def _part(
    face: Face, new: int, old: int, members: Indices, slack: float, root: Array, ridge: Array
) -> bool:
    """Make a new cluster of some members, unless the moves already planned take up their slack."""
    column, width = face.columns[new], _LANES * (1 + new // _LANES)
    products, along = face.scratch[0, :width], face.scratch[1, :width]
    clear(column)
    clear(products)
    own = 0.0
    for j in members:
        add(face.signs[j], root[j], column)
        own += ridge[j]
    for k in range(new):
        products[k] = dot(column, face.columns[k]) + own * (k == old)
    slack -= dot(products, face.moves)
    if not slack > 0:
        return False
    _multiply(face.inverse, new, products, along)
    for k in range(new):
        along[k] = -along[k]
    pivot = max(dot(column, column) + own + dot(products, along), own / len(face.owners))
    for j in members:
        face.owners[j] = new
    face.sizes[new], along[new] = len(members), 1.0
    _copy(face, new + 1, old, new)
    if old != ZERO:
        face.sizes[old] -= len(members)
        along[new] += along[old]
        add(-1.0, column, face.columns[old])
    add(slack / pivot, along, face.moves)
    _update(face.inverse, new + 1, 1 / pivot, along)
    return True


@bare_kernel
def walk(face: Face, count: int, totals: Array) -> int:
    """Make the moves, and revise them whenever two levels meet. Returns the number of clusters."""
    ranked, sizes, levels, moves = face.ranked, face.sizes, face.levels, face.moves
    for _ in range(10 * count + count**2):
        length, met, level, move = 1.0, -1, 0.0, 0.0
        for rank in range(count - 1, -1, -1):
            k = ranked[rank]
            if move > moves[k] and levels[k] - level < length * (move - moves[k]):
                length, met = max(levels[k] - level, 0.0) / (move - moves[k]), rank
            level, move = levels[k], moves[k]
        for k in range(count):
            levels[k] += length * moves[k]
            moves[k] *= 1 - length
        if met < 0:
            break

        # A force between the two changes the moves along this. The norm can exert only so much.
        upper, lower = ranked[met], ranked[met + 1] if met + 1 < count else ZERO
        along = face.scratch[0, : _LANES * (1 + (count - 1) // _LANES)]
        clear(along)
        _add_row(face.inverse, count, upper, 1.0, along)
        give, closing, limit = along[upper], -moves[upper], np.inf
        if lower != ZERO:
            _add_row(face.inverse, count, lower, -1.0, along)
            give, closing, above = along[upper] - along[lower], closing + moves[lower], 0
            for k in ranked[:met]:
                above += sizes[k]
            limit = totals[above + sizes[upper]] + totals[above + sizes[lower]]
            limit -= totals[above] + totals[above + sizes[upper] + sizes[lower]]
        if not give > 0:
            break
        add(min(closing / give, limit), along, moves)
        if closing / give > limit:
            ranked[met], ranked[met + 1] = lower, upper
            continue
        _update(face.inverse, count, -1 / give, along)
        count -= 1
        for rank in range(met, count):
            ranked[rank] = ranked[rank + 1]
        _merge(face, count, upper, lower)
    return count


@inner
def _merge(face: Face, last: int, gone: int, host: int) -> None:
    """Hand a cluster's members to another, and its number to the last cluster."""
    if host != ZERO:
        face.sizes[host] += face.sizes[gone]
        add(1.0, face.columns[gone], face.columns[host])
    for j in range(len(face.owners)):
        owner = host if face.owners[j] == gone else face.owners[j]
        face.owners[j] = gone if owner == last else owner
    for rank in range(last):
        face.ranked[rank] = gone if face.ranked[rank] == last else face.ranked[rank]
    face.sizes[gone] = face.sizes[last]
    copy(face.columns[last], face.columns[gone])
    _copy(face, last + 1, last, gone)


@inner
def _copy(face: Face, count: int, source: int, target: int) -> None:
    """Give one cluster the level, the move, and the row and column of the inverse of another."""
    held, inverse = source != ZERO, face.inverse
    face.levels[target] = face.levels[source] if held else 0.0
    face.moves[target] = face.moves[source] if held else 0.0
    diagonal = inverse[source, source] if held else 0.0
    for k in range(count):
        inverse[target, k] = inverse[k, target] = (
            inverse[max(source, k), min(source, k)] if held else 0.0
        )
    inverse[target, target] = diagonal


@inner
def _add_row(inverse: Array, count: int, row: int, factor: float, out: Array) -> None:
    add(factor, inverse[row, :row], out)
    for k in range(row, count):
        out[k] += factor * inverse[k, row]


@inner
def _multiply(inverse: Array, count: int, vector: Array, out: Array) -> None:
    clear(out)
    for k in range(count):
        row, edge, entry, total = inverse[k], k - k % _LANES, vector[k], 0.0
        for i in range(edge):
            total += row[i] * vector[i]
            out[i] += row[i] * entry
        out[k] += total + dot(vector[edge : edge + _LANES], row[edge:])


@inner
def _update(inverse: Array, count: int, factor: float, vector: Array) -> None:
    for k in range(count):
        add(factor * vector[k], vector[: k - k % _LANES + _LANES], inverse[k])
