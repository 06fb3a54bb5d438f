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
from cvxpen.terms.blocks import dense_log_det, inverse, log_det, pack, subgraph
from cvxpen.terms.compiled import bare_kernel
from cvxpen.terms.graphical import Graphical
from cvxpen.terms.packed import Packed
from cvxpen.terms.rows import add_rows, aligned
from cvxpen.terms.vectors import EPS, clear, copy

_TIGHT = 0.25  # Up to this r, the bound is within a factor of 1.4 of the gap itself.
_TILE = 64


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


def assess(problem: Graphical, precision: Packed) -> Evidence:
    """Judge any symmetric matrix, block by block, with its own inverse as the witness."""
    p = len(problem)
    components = sp.csr_array((np.ones(p), (np.arange(p), problem.components)), shape=(p, p))
    blocks = pack(connected_components(abs(precision.tocsr()) + components, directed=False)[1])
    parts = ((problem.restrict(block), subgraph(precision, block)) for block in blocks)
    return Evidence.total([assess_block(q, part, inverse(part.toarray())) for q, part in parts])


def assess_block(problem: Graphical, precision: Packed, witness: np.ndarray | None) -> Evidence:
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


def _squared_residual(precision: Packed, W: np.ndarray) -> float:
    """tr R² for R = ΘW - I, of which only a few rows and columns are held at once."""
    rows, panel, across = aligned(3, len(W), _TILE)
    room = rows.reshape(_TILE, -1), panel, across[0]
    trace = sum(_border(precision, W, first, *room) for first in range(0, len(W), _TILE))
    return math.inf if math.isnan(trace) else abs(trace)


@bare_kernel
def _border(
    precision: Packed,
    W: np.ndarray,
    first: int,
    rows: np.ndarray,
    panel: np.ndarray,
    across: np.ndarray,
) -> float:
    """Σ R_ij R_ji over the pairs whose greater index is in the tile that begins at `first`."""
    (starts, columns, values), last, total = precision, min(first + _TILE, len(W)), 0.0
    for i in range(first, last):
        row, edges = rows[i - first, :last], slice(starts[i], starts[i + 1])
        clear(row)
        add_rows(W, columns[edges], values[edges], row)
        row[i] -= 1
        total += row[i] ** 2
    for k in range(len(W)):
        copy(W[k, first:last], panel[k])
    for j in range(last):
        edges = slice(starts[j], starts[j + 1])
        clear(across)
        add_rows(panel, columns[edges], values[edges], across[: last - first])
        for a in range(np.uint64(max(j + 1 - first, 0)), np.uint64(last - first)):
            total += 2 * across[a] * rows[a, j]
    return total
