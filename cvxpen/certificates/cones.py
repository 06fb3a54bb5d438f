"""The KKT conditions of a cone program: minimise x'Px/2 + q'x subject to b - Ax in a cone."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.special import xlogy

from cvxpen.certificates.certificate import Certificate
from cvxpen.terms.matrices import usual_sizes
from cvxpen.terms.vectors import EPS, Array

_FLOOR = 1e-4  # where everything tends to zero, errors are measured against this share of the data
_SPREAD = 1e3  # an entry is wild if it is more than so many times the usual one of its column


class ConeProgram(NamedTuple):
    """The data, and CVXPY's description of the cones."""

    P: sp.sparray
    q: Array
    A: sp.sparray
    b: Array
    dims: Any

    def widths(self) -> Array:
        """The largest entry of each column of A."""
        return abs(self.A).max(axis=0).toarray().ravel() if len(self.b) else 0 * self.q

    def units(self) -> tuple[float, float]:
        """The typical size of x, and of the objective there."""
        finite = np.abs(self.b[np.isfinite(self.b) & (self.b != 0)])
        size = float(np.median(finite)) if len(finite) else 1.0
        # A variable with huge coefficients is tiny itself, so its cost says little.
        slope = (np.abs(self.q) / np.maximum(self.widths() / _SPREAD, 1.0)).max(initial=0.0)
        slope += size * np.abs(self.P.data).max(initial=0.0)
        return size, float(size * slope) or 1.0


def certify_cones(program: ConeProgram, x: Array, s: Array, z: Array, tol: float) -> Certificate:
    """Relative residuals of a primal point x, its slack s, and a dual point z."""
    P, q, A, b, dims = program
    size, value = program.units()
    finite = np.isfinite(b)  # an infinite bound constrains nothing
    b, s, z = (np.where(finite, vector, 0.0) for vector in (b, s, z))
    magnitudes, curvature = abs(A), P @ x
    terms = magnitudes @ np.abs(x) + np.abs(b)
    terms = np.maximum(terms, np.median(terms) + _FLOOR * size) if len(b) else terms
    primal = (np.abs(A @ x + s - b) / terms)[finite].max(initial=0.0)
    primal = max(primal, _outside(s, dims, dual=False) / terms.max(initial=size))
    # Each column is measured in its own units, so that a tiny column cannot hide its residual.
    reach = np.abs(z).max(initial=0.0) + _FLOOR * value / size
    terms = abs(P) @ (np.abs(x) + _FLOOR * size) + np.abs(q) + program.widths() * reach
    dual = (np.abs(curvature + q + A.T @ z) / np.where(terms > 0, terms, 1.0)).max(initial=0.0)
    dual = max(dual, _outside(z, dims, dual=True) / reach, EPS) * _leverage(program)
    scale = max(x @ curvature / 2 + abs(q @ x), _FLOOR * value)
    complementarity = abs(x @ curvature + q @ x + b @ z) / scale
    residual = float(np.max([primal, dual, complementarity]))
    return Certificate(None, math.inf if math.isnan(residual) else residual, tol, float(scale))


def _leverage(program: ConeProgram) -> float:
    """How much wild entries can magnify an error in the multipliers.

    Unless it is squared, one stops pushing back once its row has slack. The solution can then be
    far from a point whose residuals look tiny next to that entry. A row of nothing but
    large entries is merely in other units.
    """
    entries, dims = abs(program.A).tocoo(), program.dims
    if not entries.data.max(initial=0.0) > _SPREAD:
        return 1.0
    squared, first = entries @ program.P.diagonal() > 0, dims.zero + dims.nonneg
    squared[dims.zero :] = False
    squared[first : first + sum(dims.soc)] = True
    least = np.full(len(squared), np.inf)
    np.minimum.at(least, entries.row, entries.data)
    harmless = squared[entries.row] | (entries.data <= _SPREAD * least[entries.row])
    tame = _SPREAD * np.maximum(usual_sizes(entries), 1.0)
    np.maximum.at(tame, entries.col[harmless], entries.data[harmless])
    return max(float((entries.data / tame[entries.col]).max()), 1.0)


def proves_infeasible(program: ConeProgram, z: Array) -> bool:
    """Farkas: a dual-cone z with A'z = 0 and b'z < 0."""
    b = np.where(np.isfinite(program.b), program.b, 0.0)
    terms = (abs(program.A).T @ np.abs(z)).max(initial=0.0)
    balanced = np.abs(program.A.T @ z).max(initial=0.0) <= 1e-6 * terms
    return bool(balanced and b @ z < -1e-9 * (np.abs(b) @ np.abs(z)))


def proves_unbounded(program: ConeProgram, x: Array, s: Array) -> bool:
    """A ray with Px = 0 and -Ax in the cone, along which the objective falls."""
    P, q, A, b, _ = program
    fall, reach = -(q @ x), np.abs(x).max(initial=0.0)
    drift = np.abs(A @ x + s)[np.isfinite(b)].max(initial=0.0)
    flat = np.abs(P @ x).max(initial=0.0) <= 1e-6 * reach * np.abs(P.data).max(initial=0.0)
    return bool(flat and fall > 1e-6 * (np.abs(q) @ np.abs(x)) and drift <= 1e-6 * reach)


def _outside(vector: Array, dims: Any, dual: bool) -> float:
    """Roughly how far a vector is from the cones, or from their duals."""
    return float(np.max([0.0, *_shortfalls(vector, dims, dual)]))


def _shortfalls(vector: Array, dims: Any, dual: bool) -> Iterator[float]:
    sizes = [dims.zero, dims.nonneg, sum(dims.soc), *(k * (k + 1) // 2 for k in dims.psd)]
    sizes += [3 * dims.exp, 3 * len(dims.p3d), *(len(alpha) + 1 for alpha in dims.pnd)]
    parts = iter(np.split(vector, np.cumsum(sizes)))
    yield np.abs(next(parts)).max(initial=0.0) * (not dual)
    yield -next(parts).min(initial=0.0)
    second_order, heads = next(parts), np.cumsum([0, *dims.soc])[:-1]
    if dims.soc:
        tails = second_order**2
        tails[heads] = 0.0
        yield (np.sqrt(np.add.reduceat(tails, heads)) - second_order[heads]).max()
    for order in dims.psd:
        matrix = np.zeros((order, order))
        matrix[np.tril_indices(order)] = next(parts)
        matrix /= np.where(np.eye(order, dtype=bool), 1.0, np.sqrt(2))
        yield -np.linalg.eigvalsh(np.nan_to_num(matrix))[0]
    u, v, w = next(parts).reshape(-1, 3).T
    u, v, w = (u - v, -u, w) if dual else (u, v, w)  # v exp(u / v) <= w, with v >= 0
    yield -np.minimum(v, w).min(initial=0.0)
    v, w = np.maximum(v, 0.0), np.maximum(w, 1e-300)
    yield (u + xlogy(v, v / w)).max(initial=0.0)
    alpha = np.reshape(dims.p3d, (-1, 1))
    powers = [(next(parts).reshape(-1, 3), np.hstack([alpha, 1 - alpha]))]
    for cones, alpha in powers + [(next(parts)[None], np.array([alpha])) for alpha in dims.pnd]:
        bases = cones[:, :-1] / (alpha if dual else 1.0)
        yield -bases.min(initial=0.0)
        yield (np.abs(cones[:, -1]) - (np.maximum(bases, 0.0) ** alpha).prod(axis=1)).max(
            initial=0.0
        )
