"""Block coordinate ascent on the dual: maximise log det W, one row and column at a time.

The best column j is W β, where β solves a lasso of S[j] on the rest of W. Then
Θ[j, j] = 1 / (W[j, j] - β'Wβ), and the rest of Θ[j] is -Θ[j, j] β.
"""

import math
from typing import NamedTuple

import numpy as np

from cvxpen.solvers.graphical.column import Lasso, absorb, padded, solve_lasso
from cvxpen.terms.compiled import inner, kernel
from cvxpen.terms.rows import add_rows, aligned, find_large
from cvxpen.terms.vectors import clear, copy, dot

_PANEL = 16  # New rows are copied into their columns this many at a time, to fill cache lines.
_WORK_PER_CALL = 500_000_000
_ENTRANTS = 24


class Iterate(NamedTuple):
    """W, and each column's regression on its neighbours.

    The regressions are stored by column, so a sparse graph touches only the first rows' memory.
    """

    W: np.ndarray
    neighbours: np.ndarray
    coefficients: np.ndarray
    degrees: np.ndarray
    roots: np.ndarray  # √Θ[j, j]
    column: np.ndarray  # Room for the column in hand: of W, of S, its violations and working set.
    target: np.ndarray
    scores: np.ndarray
    members: np.ndarray

    @classmethod
    def around(cls, W: np.ndarray) -> "Iterate":
        p = len(W)
        # Unsigned indices spare the gathering loops their test for negative ones.
        neighbours, members = np.empty((p, p), np.uint32), np.empty(p + 1, np.uint32)
        roots, column, target, scores = aligned(4, p + -p % 8)[:, :p]
        regressions = neighbours, np.empty((p, p)), np.zeros(p, np.int64), roots
        return cls(W, *regressions, column, target, scores, members)


@kernel
def sweep(
    S: np.ndarray, penalty: np.ndarray, iterate: Iterate, lasso: Lasso, first: int, tol: float
) -> tuple[int, float, int]:
    """Update columns from ``first`` on, until the last or until Python is due a turn.

    Returns the next column, the squared change in W without units, and the multiplications spent.
    The change is NaN where W would not stay positive definite.
    """
    W, column, p = iterate.W, iterate.column, len(S)
    work, change, stale = 0, 0.0, first
    for j in range(first, p):
        limits = penalty[j % len(penalty)]
        copy(S[j], iterate.target)  # Read in one stream, it costs less than a few scattered misses.
        spent = _regress(iterate.target, limits, iterate, lasso, j, stale, tol)
        residual = W[j, j]
        for a in range(iterate.degrees[j]):
            residual -= iterate.coefficients[a, j] * column[iterate.neighbours[a, j]]
        if spent < 0 or not residual > 0:
            return j, math.nan, work
        root = 1 / math.sqrt(residual)
        column[j], iterate.roots[j] = W[j, j], root
        _refresh(W, j, stale, j)
        row, roots = W[j], iterate.roots
        for k in range(p):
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


@inner
def _refresh(W: np.ndarray, k: int, start: int, stop: int) -> None:
    """Bring row k up to date with the rows that have changed."""
    for i in range(np.uint64(start), np.uint64(stop)):
        W[k, i] = W[i, k]


@inner
def _regress(
    s: np.ndarray,
    limits: np.ndarray,
    iterate: Iterate,
    lasso: Lasso,
    j: int,
    stale: int,
    tol: float,
) -> int:
    """Solve column j's lasso on a growing working set, and leave W β in ``iterate.column``."""
    W, members, beta = iterate.W, iterate.members, lasso.beta
    size, known, work = iterate.degrees[j], 0, 0
    tol /= iterate.roots[j]
    for a in range(size):
        members[a], beta[a] = iterate.neighbours[a, j], iterate.coefficients[a, j]
    while True:
        for a in range(known, size):
            _refresh(W, members[a], stale, j)
        _gather(W, members[:size], known, lasso.gram)
        for a in range(known, size):
            k, row = members[a], lasso.gram[a]
            for b in range(known):
                lasso.gram[b, a] = row[b]
            lasso.slope[a], lasso.reach[a] = s[k] - dot(beta[: known or size], row), 1 / row[a]
            lasso.penalty[a], lasso.unit[a] = limits[k], iterate.roots[k]
        for a in range(size):
            clear(lasso.gram[a, size : padded(size)])
        if known == 0 or not absorb(lasso, known, size, 2 * tol):
            spent = solve_lasso(lasso, size, tol)
            if spent < 0:
                return -1
            work, known = work + spent, 0
            clear(iterate.column)
        work += (size - known + 4) * len(s)
        add_rows(W, members[known:size], beta[known:size], iterate.column)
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


@inner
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


@inner
def _admit(
    s: np.ndarray, limits: np.ndarray, iterate: Iterate, j: int, size: int, tol: float
) -> int:
    """Append the worst violators to the working set, and return its new size."""
    members, roots, p = iterate.members, iterate.roots, len(s)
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
