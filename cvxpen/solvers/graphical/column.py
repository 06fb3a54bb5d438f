"""The small dense lasso that one column of the covariance solves.

It minimises β'Gβ/2 - c'β + Σ_k λ_k |β_k|: by coordinate descent while that is quick, and by
Cholesky steps on the active set once it is not.
"""

import math
from typing import NamedTuple

import numpy as np

from cvxpen.terms.compiled import inner
from cvxpen.terms.rows import aligned
from cvxpen.terms.vectors import add, dot, soft

_ROUNDS = 20


class Lasso(NamedTuple):
    """Room for a lasso of any size up to p. Only the leading entries are in use."""

    gram: np.ndarray
    factor: np.ndarray
    beta: np.ndarray
    slope: np.ndarray  # c - Gβ
    penalty: np.ndarray
    unit: np.ndarray  # Makes an error in the slope free of the variables' units.
    reach: np.ndarray  # 1 / G[k, k]
    step: np.ndarray
    active: np.ndarray

    @classmethod
    def empty(cls, p: int) -> "Lasso":
        width = p // 16 * 16 + 24  # Rows a power of two apart would evict each other from cache.
        gram, factor = aligned(2, p, width)
        beta, slope, penalty, unit, reach, step = vectors = aligned(6, width)
        vectors.fill(0)
        return cls(gram, factor, beta, slope, penalty, unit, reach, step, np.empty(p, np.uint32))


@inner
def padded(size: int) -> int:
    """How far the rows of G run on with zeros, which spares loops their slow, scalar tail."""
    return (size + 15) // 16 * 16


@inner
def solve_lasso(lasso: Lasso, size: int, tol: float) -> int:
    """Solve to ``tol``. Returns the multiplications spent, or -1 if G is not positive definite."""
    work, patience = 0, 6 + size // 6
    for _ in range(_ROUNDS):
        for _ in range(patience):
            work += size * size
            _descend(lasso, size, work)
            if _violation(lasso, size) <= tol:
                return work
        work += size**3 // 4
        if not _solve_active(lasso, size):
            return -1
        if _violation(lasso, size) <= tol:
            break
        patience = 1
    return work


@inner
def absorb(lasso: Lasso, known: int, size: int, tol: float) -> bool:
    """Move only the coefficients past ``known``, and say whether that was enough."""
    for k in range(known, size):
        _update(lasso, size, k)
    return _violation(lasso, size) <= tol


@inner
def _move(lasso: Lasso, size: int, k: int, value: float) -> None:
    change, lasso.beta[k] = lasso.beta[k] - value, value
    if change:
        add(change, lasso.gram[k, : padded(size)], lasso.slope)


@inner
def _descend(lasso: Lasso, size: int, seed: int) -> None:
    """One pass in shuffled order, which a factor shared by the variables slows far less."""
    order = lasso.active
    for k in range(size):
        seed = (seed * 1664525 + 1013904223) & 0xFFFFFFFF
        place = seed * (k + 1) >> 32
        order[k] = order[place]
        order[place] = k
    for a in range(0, size - 3, 4):
        _update_four(lasso, size, order[a], order[a + 1], order[a + 2], order[a + 3])
    for a in range(size - size % 4, size):
        _update(lasso, size, order[a])


@inner
def _update(lasso: Lasso, size: int, k: int) -> None:
    add(_settle(lasso, k, lasso.slope[k]), lasso.gram[k, : padded(size)], lasso.slope)


@inner
def _update_four(lasso: Lasso, size: int, i: int, j: int, k: int, m: int) -> None:
    """Four updates in turn, with one pass over the slopes, for which each would have to wait."""
    slope, gi, gj, gk, gm = lasso.slope, lasso.gram[i], lasso.gram[j], lasso.gram[k], lasso.gram[m]
    di = _settle(lasso, i, slope[i])
    dj = _settle(lasso, j, slope[j] + di * gi[j])
    dk = _settle(lasso, k, slope[k] + di * gi[k] + dj * gj[k])
    dm = _settle(lasso, m, slope[m] + di * gi[m] + dj * gj[m] + dk * gk[m])
    for b in range(padded(size)):
        slope[b] += di * gi[b] + dj * gj[b] + dk * gk[b] + dm * gm[b]


@inner
def _settle(lasso: Lasso, k: int, slope: float) -> float:
    """Give a coefficient its best value, and return by how much it fell."""
    old, step = lasso.beta[k], lasso.reach[k]
    lasso.beta[k] = new = soft(old + step * slope, step * lasso.penalty[k])
    return old - new


@inner
def _violation(lasso: Lasso, size: int) -> float:
    """The length of the violation of the optimality conditions."""
    total = 0.0
    for k in range(size):
        beta, slope, penalty = lasso.beta[k], lasso.slope[k], lasso.penalty[k]
        low, high = penalty if beta > 0 else -penalty, -penalty if beta < 0 else penalty
        total += ((slope - max(low, min(slope, high))) * lasso.unit[k]) ** 2
    return math.sqrt(total)


@inner
def _solve_active(lasso: Lasso, size: int) -> bool:
    """Minimise over the non-zero coefficients, dropping each one that reaches zero on the way."""
    beta, active, step, count = lasso.beta, lasso.active, lasso.step, 0
    for k in range(size):
        active[count] = k
        count += beta[k] != 0
    if not _factorise(lasso, count):
        return False
    while True:
        for a in range(count):
            k = active[a]
            step[a] = lasso.slope[k] - math.copysign(lasso.penalty[k], beta[k]) if beta[k] else 0.0
        _substitute(lasso.factor, step, count)
        length, leaving = 1.0, -1
        for a in range(count):
            k = active[a]
            if lasso.penalty[k] > 0 and beta[k] * (beta[k] + length * step[a]) < 0:
                length, leaving = -beta[k] / step[a], a
        for a in range(count):
            k = active[a]
            if beta[k]:
                _move(lasso, size, k, 0.0 if a == leaving else beta[k] + length * step[a])
        if leaving < 0:
            return True
        _remove(lasso.factor, step, count, leaving)


@inner
def _factorise(lasso: Lasso, count: int) -> bool:
    """The lower Cholesky factor of the active block, if it has one."""
    for a in range(count):
        row, source = lasso.factor[a], lasso.gram[lasso.active[a]]
        for b in range(a + 1):
            other = lasso.factor[b]
            rest = source[lasso.active[b]] - dot(other[:b], row)
            row[b] = rest / other[b] if b < a else math.sqrt(rest)
        if not row[a] > 0:
            return False
    return True


@inner
def _substitute(factor: np.ndarray, x: np.ndarray, count: int) -> None:
    """x ← (LL')⁻¹ x."""
    for a in range(count):
        x[a] = (x[a] - dot(factor[a, :a], x)) / factor[a, a]
    for a in range(count - 1, -1, -1):
        x[a] /= factor[a, a]
        add(-x[a], factor[a, :a], x)


@inner
def _remove(factor: np.ndarray, spare: np.ndarray, count: int, gone: int) -> None:
    """Cut one variable loose from the factor, and rotate its column into those that follow."""
    for a in range(count):
        spare[a] = factor[a, gone]
        factor[max(a, gone), min(a, gone)] = a == gone
    for b in range(gone + 1, count):
        radius = math.hypot(factor[b, b], spare[b])
        cos, sin = factor[b, b] / radius, spare[b] / radius
        for a in range(b, count):
            entry = factor[a, b]
            factor[a, b], spare[a] = cos * entry + sin * spare[a], cos * spare[a] - sin * entry
