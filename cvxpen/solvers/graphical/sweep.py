"""Block coordinate ascent on the dual: maximise log det W, one row and column at a time.

The best column j is W β, where β solves a lasso of S[j] on the rest of W. Then
Θ[j, j] = 1 / (W[j, j] - β'Wβ), and the rest of Θ[j] is -Θ[j, j] β.
"""

import math
from typing import NamedTuple

import numpy as np

from cvxpen.solvers.graphical.column import Gram, Lasso, absorb, solve_lasso
from cvxpen.terms.compiled import bare_kernel, inlined
from cvxpen.terms.rows import add_rows, find_large, padded
from cvxpen.terms.vectors import aligned, clear, copy, dot

_PANEL = 16  # New rows are copied into their columns this many at a time, to fill cache lines.
_WORK_PER_CALL = 500_000_000
_ENTRANTS = 24
_WORTH_GATHERING = 0.6  # A working set that is more than this share of a row is read where it lies.

# The fields of an `Iterate` and a `Lasso`. Numba takes microseconds to recognise a named tuple.
Fields = tuple[tuple[np.ndarray, ...], tuple[np.ndarray, ...]]


class Iterate(NamedTuple):
    """Each column's regression on its neighbours.

    The regressions are stored by column, so a sparse graph touches only the first rows' memory.
    """

    neighbours: np.ndarray
    coefficients: np.ndarray
    degrees: np.ndarray
    roots: np.ndarray  # √Θ[j, j]
    column: np.ndarray  # Room for the column in hand: of W, of S, its violations and working set.
    target: np.ndarray
    scores: np.ndarray
    members: np.ndarray

    @classmethod
    def empty(cls, p: int) -> "Iterate":
        # Unsigned indices spare the gathering loops their test for negative ones.
        neighbours, members = np.empty((p, p), np.uint32), np.empty(p + 1, np.uint32)
        roots, column, target, scores = vectors = aligned(4, padded(p))
        vectors.fill(0)
        regressions = neighbours, np.empty((p, p)), np.zeros(p, np.int64), roots
        return cls(*regressions, column, target, scores, members)


@bare_kernel
def sweep(
    S: np.ndarray, penalty: np.ndarray, W: np.ndarray, room: Fields, first: int, tol: float
) -> tuple[int, float, int]:
    """Update columns from ``first`` on, until the last or until Python is due a turn.

    Returns the next column, the squared change in W without units, and the multiplications spent.
    The change is NaN where W would not stay positive definite. Its rows are `padded`.
    """
    iterate, lasso = Iterate(*room[0]), Lasso(*room[1])
    column, p = iterate.column, len(S)
    work, change, stale = 0, 0.0, first
    for j in range(first, p):
        limits = penalty[j % len(penalty)]
        copy(S[j], iterate.target)  # Read in one stream, it costs less than a few scattered misses.
        spent = _regress(W, limits, iterate, lasso, j, stale, tol)
        residual = W[j, j]
        for a in range(iterate.degrees[j]):
            residual -= iterate.coefficients[a, j] * column[iterate.neighbours[a, j]]
        if spent < 0 or not residual > 0:
            return j, math.nan, work
        root = 1 / math.sqrt(residual)
        column[j], iterate.roots[j] = W[j, j], root
        _refresh(W, j, stale, j)
        row, roots = W[j], iterate.roots
        for k in range(len(row)):
            change += ((column[k] - row[k]) * roots[k] * root) ** 2
            row[k] = column[k]
        for i in range(stale, j):
            W[i, j] = row[i]
        work += spent
        if j + 1 in (p, stale + _PANEL) or work > _WORK_PER_CALL:
            for k in range(p):
                _refresh(W, k, stale, j + 1)
            stale = j + 1
            if work > _WORK_PER_CALL:
                break
    return stale, change, work


@inlined
def _refresh(W: np.ndarray, k: int, start: int, stop: int) -> None:
    """Bring row k up to date with the rows that have changed."""
    for i in range(np.uint64(start), np.uint64(stop)):
        W[k, i] = W[i, k]


@inlined
def _regress(
    W: np.ndarray,
    limits: np.ndarray,
    iterate: Iterate,
    lasso: Lasso,
    j: int,
    stale: int,
    tol: float,
) -> int:
    """Solve column j's lasso on a growing working set, and leave W β in ``iterate.column``."""
    s, column, members, beta = iterate.target, iterate.column, iterate.members, lasso.beta
    size, known, work = iterate.degrees[j], 0, 0
    tol /= iterate.roots[j]
    for a in range(size):
        members[a], beta[a] = iterate.neighbours[a, j], iterate.coefficients[a, j]
    while True:
        for a in range(known, size):
            k = members[a]
            _refresh(W, k, stale, j)
            lasso.penalty[a], lasso.unit[a], lasso.reach[a] = (
                limits[k],
                iterate.roots[k],
                1 / W[k, k],
            )
        in_place = padded(size) > _WORTH_GATHERING * len(s)
        if in_place:
            gram = Gram(W, members[:size], lasso.slope[: len(s)])
            if known == 0:
                clear(column)
                add_rows(W, members[:size], beta, column)
            _subtract(s, column, gram.slope)
        else:
            gram = Gram(lasso.gathered, lasso.counting[:size], lasso.slope[: padded(size)])
            _extend(gram, W, s, members, beta, known)
        if known == 0 or not absorb(lasso, gram, known, 2 * tol):
            spent = solve_lasso(lasso, gram, tol)
            if spent < 0:
                return -1
            work, known = work + spent, 0
            clear(column)
        work += (size - known + 4) * len(s)
        if in_place:
            _subtract(s, gram.slope, column)
        else:
            add_rows(W, members[known:size], beta[known:size], column)
        known, size = size, _admit(s, limits, iterate, j, size, tol)
        if size == known:
            break
        for a in range(known, size):
            beta[a] = 0.0
    degree = 0
    for a in range(size):
        iterate.neighbours[degree, j], iterate.coefficients[degree, j] = members[a], beta[a]
        degree += beta[a] != 0
    iterate.degrees[j] = degree
    return work


@inlined
def _subtract(a: np.ndarray, b: np.ndarray, out: np.ndarray) -> None:
    for k in range(len(out)):
        out[k] = a[k] - b[k]


@inlined
def _extend(
    gram: Gram, W: np.ndarray, s: np.ndarray, members: np.ndarray, beta: np.ndarray, known: int
) -> None:
    """Copy the rows and columns of the members past ``known`` out of W, and find their slopes."""
    G, size = gram.matrix, len(gram.places)
    _gather(W, members[:size], known, G)
    for a in range(known, size):
        for b in range(known):
            G[b, a] = G[a, b]
        gram.slope[a] = s[members[a]] - dot(beta[: known or size], G[a])
    for a in range(size):
        clear(G[a, size : len(gram.slope)])


@inlined
def _gather(W: np.ndarray, members: np.ndarray, first: int, gram: np.ndarray) -> None:
    """The rows of W[members][:, members] from ``first`` on, four to a pass."""
    last = len(members) - 1
    for a in range(first, last + 1, 4):
        b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
        wa, wb, wc, wd = W[members[a]], W[members[b]], W[members[c]], W[members[d]]
        ga, gb, gc, gd = gram[a], gram[b], gram[c], gram[d]
        for i in range(last + 1):
            k = members[i]
            ga[i], gb[i], gc[i], gd[i] = wa[k], wb[k], wc[k], wd[k]


@inlined
def _admit(
    s: np.ndarray, limits: np.ndarray, iterate: Iterate, j: int, size: int, tol: float
) -> int:
    """Append the worst violators to the working set, and return its new size."""
    members, roots, p = iterate.members, iterate.roots, len(limits)
    column, scores = iterate.column, iterate.scores
    for k in range(p):
        scores[k] = max(abs(column[k] - s[k]) - limits[k], 0.0) * roots[k]
    scores[j] = 0.0
    for a in range(size):
        scores[members[a]] = 0.0
    end = size + find_large(scores, tol, members[size:])
    while end - size > _ENTRANTS + size:
        mean, kept = 0.0, size
        for a in range(size, end):
            mean += scores[members[a]] / (end - size)
        for a in range(size, end):
            members[kept] = members[a]
            kept += scores[members[a]] > mean
        end = kept if size < kept < end else (size + end) // 2  # Ties leave nothing to choose.
    return end
