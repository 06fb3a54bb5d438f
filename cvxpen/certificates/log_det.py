"""The duality gap of the graphical lasso.

The dual is to maximise log det W + p over |W - S| ≤ Λ. Take a feasible W with
W_ij = S_ij + Λ_ij sign(Θ_ij) wherever Θ_ij ≠ 0. Then the gap is Σ_i μ_i - 1 - log μ_i, over the
eigenvalues μ of ΘW. It is of second order in the error of Θ, and r² = Σ (μ_i - 1)² = tr (ΘW - I)²
bounds it by -r - log(1 - r), with no cancellation and no factorisation of W. Far from the optimum
that W may be indefinite, so the dual is then evaluated at the feasible point nearest the witness.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from cvxpen.certificates.certificate import Certificate
from cvxpen.terms.blocks import dense_log_det, inverse, log_det, pack, subgraph
from cvxpen.terms.compiled import bare_kernel
from cvxpen.terms.graphical import Graphical
from cvxpen.terms.packed import Packed
from cvxpen.terms.rows import add_rows, aligned
from cvxpen.terms.vectors import EPS, Array, Indices, clear, copy

_TIGHT = 0.25  # Up to this r, the bound is within a factor of 1.4 of the gap itself.
_TILE = 64


class Evidence(NamedTuple):
    """The objective at a point and a bound on its gap. Every field adds up over blocks."""

    objective: float
    gap: float
    rounding: float
    squared_residual: float
    size: int

    @classmethod
    def total(cls, blocks: Sequence["Evidence"]) -> "Evidence":
        """The evidence for a block-diagonal Θ, where |S_ij| ≤ Λ_ij between blocks."""
        return cls(*map(sum, zip(*blocks)))

    def against(self, other: "Evidence") -> "Evidence":
        """Tighten the gap with the lower bound that another point of the same problem proves."""
        gap = max(self.objective - other.objective + other.gap, 0.0)
        return self._replace(gap=gap, rounding=2 * other.rounding) if gap < self.gap else self

    def worse_by(self, excess: float) -> "Evidence":
        """The evidence for a point whose objective is higher by this much."""
        return self._replace(objective=self.objective + excess, gap=self.gap + excess)

    def certificate(self, tol: float, weight: float = 1.0) -> Certificate:
        """The verdict on a multiple of the objective. Its scale is the number of variables."""
        residual = math.sqrt(self.squared_residual / self.size)
        return Certificate(
            weight * self.gap, residual, tol, weight * self.size, weight * self.rounding
        )


def assess(problem: Graphical, precision: Packed) -> Evidence:
    """Judge any symmetric matrix, block by block, with its own inverse as the witness."""
    p = len(problem)
    components = sp.csr_array((np.ones(p), (np.arange(p), problem.components)), shape=(p, p))
    blocks = pack(connected_components(abs(precision.tocsr()) + components, directed=False)[1])
    parts = ((problem.restrict(block), subgraph(precision, block)) for block in blocks)
    return Evidence.total([assess_block(q, part, inverse(part.toarray())) for q, part in parts])


def assess_block(problem: Graphical, precision: Packed, witness: np.ndarray | None) -> Evidence:
    """Judge a symmetric Θ that stores no zeros, given an untrusted guess at its inverse."""
    p, volume, (cost, size) = precision.p, log_det(precision), problem.cost(precision)
    if witness is None or not math.isfinite(cost - volume):
        return Evidence(math.inf, math.inf, 0.0, math.inf, p)

    W = problem.clip(witness, problem.variances)
    problem.pin(W, precision)
    squared = _squared_residual(precision, W)
    r = math.sqrt(squared)
    gap = -r - math.log1p(-r) if r < 1 else math.inf
    if r > _TIGHT:
        del W
        dual = dense_log_det(problem.clip(witness, problem.variances)) + p
        gap = min(gap, max(cost - volume - dual, 0.0))
    rounding = 4 * EPS * (size + abs(volume))
    return Evidence(cost - volume, gap, rounding, squared, p)


def _squared_residual(precision: Packed, W: np.ndarray) -> float:
    """tr R² for R = ΘW - I, of which only a few rows and columns are held at once."""
    p, trace = len(W), 0.0
    room = aligned(2 * p + 1, _TILE)
    rows, panel = room[:p].reshape(_TILE, p), room[p:]
    for first in range(0, p, _TILE):
        trace += _border(*precision, W, first, rows, panel)
    return math.inf if math.isnan(trace) else abs(trace)


@bare_kernel
def _border(
    starts: Indices,
    columns: np.ndarray,
    values: Array,
    W: Array,
    first: int,
    rows: Array,
    panel: Array,
) -> float:
    """Σ R_ij R_ji over the pairs whose greater index is in the tile that begins at `first`."""
    last, across, total = min(first + _TILE, len(W)), panel[len(W)], 0.0
    for i in range(first, last):
        row, edges = rows[i - first, :last], slice(starts[i], starts[i + 1])
        clear(row)
        add_rows(W, columns[edges], values[edges], row)
        row[i] -= 1
        total += row[i] ** 2
        for a in range(i - first):
            total += 2 * row[first + a] * rows[a, i]
    for k in range(len(W) if first else 0):
        copy(W[k, first:last], panel[k])
    for j in range(first):
        edges = slice(starts[j], starts[j + 1])
        clear(across)
        add_rows(panel, columns[edges], values[edges], across[: last - first])
        for a in range(last - first):
            total += 2 * across[a] * rows[a, j]
    return total
