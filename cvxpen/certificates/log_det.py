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
from cvxpen.terms.compiled import bare_kernel, inner
from cvxpen.terms.graphical import Graphical, Stack, clip_into, cost_of, pin_into
from cvxpen.terms.packed import Packed, PackedStack
from cvxpen.terms.rows import add_rows
from cvxpen.terms.vectors import EPS, Array, aligned, clear, copy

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
    if witness is None:
        return Evidence(math.inf, math.inf, 0.0, math.inf, len(problem))
    return assess_stack(problem.stack, PackedStack.of(precision), witness[None])[0]


def assess_stack(problems: Stack, precisions: PackedStack, witnesses: Array) -> list[Evidence]:
    """As `assess_block`, for each of the witnesses. They may have columns to spare."""
    p, evidence = len(problems.labels), []
    for k, (cost, size, trace) in enumerate(_sums(problems, precisions, witnesses).tolist()):
        volume, squared = log_det(precisions.at(k)), math.inf if math.isnan(trace) else abs(trace)
        if not math.isfinite(cost - volume):
            evidence.append(Evidence(math.inf, math.inf, 0.0, math.inf, p))
            continue
        r = math.sqrt(squared)
        gap = -r - math.log1p(-r) if r < 1 else math.inf
        if r > _TIGHT:
            dual = dense_log_det(problems.at(k).clip(witnesses[k], problems.variances[k])) + p
            gap = min(gap, max(cost - volume - dual, 0.0))
        evidence.append(Evidence(cost - volume, gap, 4 * EPS * (size + abs(volume)), squared, p))
    return evidence


def _sums(problems: Stack, precisions: PackedStack, witnesses: Array) -> Array:
    """For each problem, `Graphical.cost` and then tr R², where R = ΘW - I."""
    count, p = witnesses.shape[:2]
    W, sums = aligned(count, p, p), np.zeros((count, 3))
    _align(*problems[:3], precisions, np.ascontiguousarray(witnesses), W, sums)
    room = aligned(2 * p + 1, _TILE)  # Only a few rows and columns of R are held at once.
    for first in range(0, p, _TILE):
        _add_borders(precisions, W, first, room[:p].reshape(_TILE, p), room[p:], sums)
    return sums


@bare_kernel
def _align(
    S: Array,
    variances: Array,
    penalty: Array,
    precisions: PackedStack,
    witnesses: Array,
    W: Array,
    sums: Array,
) -> None:
    """Move each witness to the feasible W that matches Θ's signs, and note Θ's cost."""
    for k in range(len(W)):
        s, limits = S[k % len(S)], penalty[k % len(penalty)]
        starts, columns, values = precisions.starts[k], precisions.columns[k], precisions.values[k]
        clip_into(s, limits, witnesses[k], variances[k], W[k])
        pin_into(s, limits, variances[k], starts, columns, values, W[k])
        sums[k, 0], sums[k, 1] = cost_of(s, limits, variances[k], starts, columns, values)


@bare_kernel
def _add_borders(
    precisions: PackedStack, W: Array, first: int, rows: Array, panel: Array, sums: Array
) -> None:
    for k in range(len(W)):
        precision = Packed(precisions.starts[k], precisions.columns[k], precisions.values[k])
        sums[k, 2] += _border(precision, W[k], first, rows, panel)


@inner
def _border(precision: Packed, W: Array, first: int, rows: Array, panel: Array) -> float:
    """Σ R_ij R_ji over the pairs whose greater index is in the tile that begins at `first`."""
    starts, columns, values = precision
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
