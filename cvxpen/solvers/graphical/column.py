"""The small dense lasso that one column of the covariance solves.

It minimises β'Gβ/2 - c'β + Σ_k λ_k |β_k|: by coordinate descent while that is quick, and by
Cholesky steps on the active set once it is not.
"""

import math
from typing import NamedTuple

import numpy as np

from cvxpen.terms.compiled import inlined, inner
from cvxpen.terms.rows import add_rows
from cvxpen.terms.vectors import add, aligned, clear, dot

_ROUNDS = 20


class Lasso(NamedTuple):
    """Room for a lasso of any size up to p. Only the leading entries are in use."""

    gathered: np.ndarray  # Room for a G that is not read where it lies.
    factor: np.ndarray
    beta: np.ndarray
    slope: np.ndarray
    penalty: np.ndarray
    unit: np.ndarray  # Makes an error in the slope free of the variables' units.
    reach: np.ndarray  # 1 / G[k, k]
    step: np.ndarray
    active: np.ndarray
    counting: np.ndarray  # 0, 1, 2, ...

    @classmethod
    def empty(cls, p: int) -> "Lasso":
        width = p // 16 * 16 + 24  # Rows a power of two apart would evict each other from cache.
        gathered, factor = aligned(2, p, width)
        beta, slope, penalty, unit, reach, step = vectors = aligned(6, width)
        vectors.fill(0)
        active, counting = np.empty(p, np.uint32), np.arange(p, dtype=np.uint32)
        return cls(gathered, factor, beta, slope, penalty, unit, reach, step, active, counting)


class Gram(NamedTuple):
    """G is ``matrix[places][:, places]``, and c - Gβ is ``slope[places]``."""

    matrix: np.ndarray
    places: np.ndarray
    slope: np.ndarray


@inlined
def solve_lasso(lasso: Lasso, gram: Gram, tol: float) -> int:
    """Solve to ``tol``. Returns the multiplications spent, or -1 if G is not positive definite."""
    size = len(gram.places)
    work, patience = 0, 6 + size // 6
    for _ in range(_ROUNDS):
        for _ in range(patience):
            work += size * size
            _descend(lasso, gram, work)
            if _violation(lasso, gram) <= tol:
                return work
        work += size**3 // 4
        if not _solve_active(lasso, gram):
            return -1
        if _violation(lasso, gram) <= tol:
            break
        patience = 1
    return work


@inlined
def absorb(lasso: Lasso, gram: Gram, known: int, tol: float) -> bool:
    """Move only the coefficients past ``known``, and say whether that was enough."""
    for k in range(known, len(gram.places)):
        _update(lasso, gram, k)
    return _violation(lasso, gram) <= tol


@inlined
def _shift(gram: Gram, k: int, fall: float) -> None:
    """Bring the slopes up to date with a coefficient's fall."""
    add(fall, gram.matrix[gram.places[k], : len(gram.slope)], gram.slope)


@inlined
def _descend(lasso: Lasso, gram: Gram, seed: int) -> None:
    """One pass in shuffled order, which a factor shared by the variables slows far less."""
    order, size = lasso.active, len(gram.places)
    for k in range(size):
        seed = (seed * 1664525 + 1013904223) & 0xFFFFFFFF
        place = seed * (k + 1) >> 32
        order[k] = order[place]
        order[place] = k
    for a in range(0, size - 3, 4):
        _update_four(lasso, gram, order[a], order[a + 1], order[a + 2], order[a + 3])
    for a in range(size - size % 4, size):
        _update(lasso, gram, order[a])


@inlined
def _update(lasso: Lasso, gram: Gram, k: int) -> None:
    _shift(gram, k, _settle(lasso, k, gram.slope[gram.places[k]]))


@inlined
def _update_four(lasso: Lasso, gram: Gram, a: int, b: int, c: int, d: int) -> None:
    """Four updates in turn, with one pass over the slopes, for which each would have to wait."""
    G, places, slope = gram
    i, j, k, m = places[a], places[b], places[c], places[d]
    gi, gj, gk, gm = G[i], G[j], G[k], G[m]
    di = _settle(lasso, a, slope[i])
    dj = _settle(lasso, b, slope[j] + di * gi[j])
    dk = _settle(lasso, c, slope[k] + di * gi[k] + dj * gj[k])
    dm = _settle(lasso, d, slope[m] + di * gi[m] + dj * gj[m] + dk * gk[m])
    for n in range(len(slope)):
        slope[n] += di * gi[n] + dj * gj[n] + dk * gk[n] + dm * gm[n]


@inlined
def _settle(lasso: Lasso, k: int, slope: float) -> float:
    """Give a coefficient its best value, and return by how much it fell."""
    old, step = lasso.beta[k], lasso.reach[k]
    limit = step * lasso.penalty[k]
    # This is soft thresholding, arranged to shorten the wait of the next update.
    fall = min(max(old, -limit - step * slope), limit - step * slope)
    lasso.beta[k] = old - fall
    return fall


@inlined
def _violation(lasso: Lasso, gram: Gram) -> float:
    """The length of the violation of the optimality conditions."""
    total = 0.0
    for k in range(len(gram.places)):
        beta, slope, penalty = lasso.beta[k], gram.slope[gram.places[k]], lasso.penalty[k]
        low, high = penalty if beta > 0 else -penalty, -penalty if beta < 0 else penalty
        total += ((slope - max(low, min(slope, high))) * lasso.unit[k]) ** 2
    return math.sqrt(total)


@inner
def _solve_active(lasso: Lasso, gram: Gram) -> bool:
    """Minimise over the non-zero coefficients, dropping each one that reaches zero on the way."""
    beta, active, step, count = lasso.beta, lasso.active, lasso.step, 0
    for k in range(len(gram.places)):
        active[count] = k
        count += beta[k] != 0
    if not _factorise(lasso, gram, count):
        return False
    while True:
        for a in range(count):
            k = active[a]
            slope = gram.slope[gram.places[k]]
            step[a] = slope - math.copysign(lasso.penalty[k], beta[k]) if beta[k] else 0.0
        _substitute(lasso.factor, step, count)
        length, leaving = 1.0, -1
        for a in range(count):
            k = active[a]
            if lasso.penalty[k] > 0 and beta[k] * (beta[k] + length * step[a]) < 0:
                length, leaving = -beta[k] / step[a], a
        for a in range(count):
            k, old = active[a], beta[active[a]]
            if old:
                beta[k] = 0.0 if a == leaving else old + length * step[a]
                _shift(gram, k, old - beta[k])
        if leaving < 0:
            return True
        _remove(lasso.factor, step, count, leaving)


@inner
def _factorise(lasso: Lasso, gram: Gram, count: int) -> bool:
    """The upper Cholesky factor of the active block, if it has one."""
    U, weights, stop = lasso.factor, lasso.step, count + -count % 8
    for a in range(count):
        row, source, first = U[a], gram.matrix[gram.places[lasso.active[a]]], a - a % 8
        clear(row[first:stop])  # Whole cache lines are updated, whatever lies beside the triangle.
        for b in range(np.uint64(a), np.uint64(count)):
            row[b] = source[gram.places[lasso.active[b]]]
        for b in range(a):
            weights[b] = -U[b, a]
        add_rows(U, lasso.counting[:a], weights, row[first:stop], first)
        if not row[a] > 0:
            return False
        scale = 1 / math.sqrt(row[a])
        for b in range(np.uint64(first), np.uint64(stop)):
            row[b] *= scale if b >= a else 0.0
    return True


@inner
def _substitute(U: np.ndarray, x: np.ndarray, count: int) -> None:
    """x ← (U'U)⁻¹ x."""
    for a in range(count):
        x[a] /= U[a, a]
        add(-x[a], U[a, a + 1 : count], x[a + 1 :])
    for a in range(count - 1, -1, -1):
        x[a] = (x[a] - dot(U[a, a + 1 : count], x[a + 1 :])) / U[a, a]


@inner
def _remove(U: np.ndarray, spare: np.ndarray, count: int, gone: int) -> None:
    """Cut one variable loose from the factor, and rotate its row into those that follow."""
    for a in range(count):
        spare[a] = U[gone, a] if a > gone else 0.0
        U[min(a, gone), max(a, gone)] = a == gone
    for a in range(gone + 1, count):
        row, rest = U[a, a:count], spare[a:]
        radius = math.hypot(row[0], rest[0])
        cos, sin = row[0] / radius, rest[0] / radius
        for b in range(len(row)):
            row[b], rest[b] = cos * row[b] + sin * rest[b], cos * rest[b] - sin * row[b]
