"""The duality gap of the graphical lasso.

The dual is to maximise log det W + p over |W - S| ≤ Λ. Take a feasible W with
W_ij = S_ij + Λ_ij sign(Θ_ij) wherever Θ_ij ≠ 0. Then the gap is Σ_i μ_i - 1 - log μ_i, over the
eigenvalues μ of ΘW. It is of second order in the error of Θ, and r² = Σ (μ_i - 1)² = tr (ΘW - I)²
bounds it by -r - log(1 - r), with no cancellation and no factorisation of W. Far from the optimum
that W may be indefinite, so the dual is then evaluated at the feasible point nearest the witness.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from cvxpen.certificates.certificate import Certificate
from cvxpen.terms.blocks import dense_log_det, inverse, log_det, pack, submatrix
from cvxpen.terms.compiled import kernel
from cvxpen.terms.graphical import Graphical
from cvxpen.terms.rows import add_rows
from cvxpen.terms.vectors import EPS, clear

_TIGHT = 0.25  # Up to this r, the bound is within a factor of 1.4 of the gap itself.
_TILE = 32
_WORK_PER_CALL = 1_000_000_000


@dataclass(frozen=True)
class Evidence:
    """The objective at a point and a bound on its gap. Every field adds up over blocks."""

    objective: float
    gap: float
    rounding: float
    squared_residual: float
    size: int

    @classmethod
    def total(cls, blocks: Sequence["Evidence"]) -> "Evidence":
        """The evidence for a block-diagonal Θ, where |S_ij| ≤ Λ_ij between blocks."""
        return cls(*map(sum, zip(*(vars(block).values() for block in blocks))))

    def against(self, other: "Evidence") -> "Evidence":
        """Tighten the gap with the lower bound that another point of the same problem proves."""
        gap = max(self.objective - other.objective + other.gap, 0.0)
        return replace(self, gap=gap, rounding=2 * other.rounding) if gap < self.gap else self

    def worse_by(self, excess: float) -> "Evidence":
        """The evidence for a point whose objective is higher by this much."""
        return replace(self, objective=self.objective + excess, gap=self.gap + excess)

    def certificate(self, tol: float, weight: float = 1.0) -> Certificate:
        """The verdict on a multiple of the objective. Its scale is the number of variables."""
        gap, scale, rounding = (float(weight * x) for x in (self.gap, self.size, self.rounding))
        residual = math.sqrt(self.squared_residual / self.size)
        return Certificate(gap, residual, tol, scale, rounding)


def assess(problem: Graphical, precision: sp.csr_array) -> Evidence:
    """Judge any symmetric matrix, block by block, with its own inverse as the witness."""
    p = len(problem)
    components = sp.csr_array((np.ones(p), (np.arange(p), problem.components)), shape=(p, p))
    blocks = pack(connected_components(abs(precision) + components, directed=False)[1])
    parts = ((problem.restrict(block), submatrix(precision, block)) for block in blocks)
    return Evidence.total([assess_block(q, part, inverse(part.toarray())) for q, part in parts])


def assess_block(
    problem: Graphical, precision: sp.csr_array, witness: np.ndarray | None
) -> Evidence:
    """Judge a symmetric Θ that stores no zeros, given an untrusted guess at its inverse."""
    p, volume, costs = len(problem), log_det(precision), problem.costs(precision)
    cost = float(costs.sum())
    if witness is None or not math.isfinite(cost - volume):
        return Evidence(math.inf, math.inf, 0.0, math.inf, p)

    squared = _squared_residual(precision, problem.align(witness, precision))
    r = math.sqrt(squared)
    gap = -r - math.log1p(-r) if r < 1 else math.inf
    if r > _TIGHT:
        dual = dense_log_det(problem.clip(witness, problem.variances)) + p
        gap = min(gap, max(cost - volume - dual, 0.0))
    rounding = 4 * EPS * (float(np.abs(costs).sum()) + abs(volume))
    return Evidence(cost - volume, gap, rounding, squared, p)


def _squared_residual(precision: sp.csr_array, W: np.ndarray) -> float:
    """tr (ΘW - I)²."""
    residual, step = np.empty_like(W), _WORK_PER_CALL // precision.nnz + 1
    starts, columns = precision.indptr.astype(np.int64), precision.indices.astype(np.uint32)
    for first in range(0, len(W), step):
        _multiply(starts[first : first + step + 1], columns, precision.data, W, residual[first:])
    residual.flat[:: len(W) + 1] -= 1
    trace = _trace_of_square(residual)
    return math.inf if math.isnan(trace) else abs(trace)


@kernel
def _multiply(
    starts: np.ndarray, columns: np.ndarray, values: np.ndarray, W: np.ndarray, out: np.ndarray
) -> None:
    for i in range(len(starts) - 1):
        first, last = starts[i], starts[i + 1]
        clear(out[i])
        add_rows(W, columns[first:last], values[first:last], out[i])


@kernel
def _trace_of_square(R: np.ndarray) -> float:
    total = 0.0
    for first in range(0, len(R), _TILE):
        last = min(first + _TILE, len(R))
        for j in range(last):
            for i in range(np.uint64(max(first, j + 1)), np.uint64(last)):
                total += 2 * R[j, i] * R[i, j]
    for i in range(len(R)):
        total += R[i, i] ** 2
    return total
