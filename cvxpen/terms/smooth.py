"""A smooth loss of a linear predictor, for solvers that take whole vectors rather than columns."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from cvxpen.terms.columns import Columns, accumulate
from cvxpen.terms.compiled import bare_kernel, kernel
from cvxpen.terms.design import Design
from cvxpen.terms.losses import CURVATURE, FELT_MARGIN, RESIDUAL, SATURATING, Loss
from cvxpen.terms.matrices import Explicit
from cvxpen.terms.regression import expand
from cvxpen.terms.tiled import Blocked
from cvxpen.terms.vectors import Array, Indices


class Expansion(NamedTuple):
    """A loss around one linear predictor."""

    loss: Loss
    eta: Array
    value: float
    local: Array

    @property
    def residual(self) -> Array:
        """u = -∇F(η)."""
        return self.local[RESIDUAL]

    @property
    def curvature(self) -> Array:
        """A diagonal that stands in for ∇²F."""
        return self.local[CURVATURE]

    def curve(self, rows: Array) -> Array:
        """``rows @ ∇²F``."""
        out = np.empty(rows.shape)
        _curve(self.loss, self.local, np.ascontiguousarray(rows), out)
        return out

    def fenchel_gap(self, shrink: float) -> float:
        """The loss's part of the duality gap at the dual point ``shrink * residual``."""
        return _fenchel_gap(self.loss, self.eta, self.value, shrink)


@dataclass(frozen=True, eq=False)
class Smooth:
    """loss(offset + A x)."""

    loss: Loss
    design: Design
    offset: Array

    def expand(self, eta: Array) -> Expansion:
        return Expansion(self.loss, eta, *expand(self.loss, eta))

    def times(self, x: Array) -> Array:
        """A x. Where few columns take part, only those are read."""
        support = np.flatnonzero(x != 0)
        if 8 * len(support) < len(x) > 500:
            return combined(self.design.columns(support), x[support], np.zeros(len(self.offset)))
        return self.design.times(x)

    def correlate(self, residual: Array) -> Array:
        """A' residual."""
        return self.design.correlate(residual[None])[0]

    def columns(self, coordinates: Indices) -> Explicit:
        """Some columns, one to a row: an array, or a CSR array if they are mostly zeros."""
        pool, n = self.design.columns(coordinates), self.design.n
        full = pool.slot >= 0
        rows = pool.dense[pool.slot[full], :n]
        if full.all() and self.design.blocks == 1:
            rows *= pool.scale[:, None]
            return rows
        stored = sp.csr_array((pool.data, pool.indices, pool.indptr), (len(pool.indptr) - 1, n))
        both = sp.vstack([sp.csr_array(rows), stored[~pool.slot[~full]]], format="csr")
        both = both[np.argsort(~full, kind="stable").argsort()]
        counts = np.diff(both.indptr)
        entries = both.data * pool.scale.repeat(counts), both.indices + pool.first.repeat(counts)
        return sp.csr_array((*entries, both.indptr), (len(coordinates), len(self.offset)))

    @cached_property
    def norms(self) -> Array:
        """The length of each column."""
        design = self.design
        squares = np.concatenate(
            [
                m.squares() if isinstance(m, Blocked) else squared_sums(m.explicit(), 0)
                for m in design.matrices
            ]
        )
        return np.sqrt(squares)[design.source] * np.abs(design.scale)

    def felt_norms(self, expansion: Expansion) -> Array:
        """`norms`, lowered where they come from wild entries in rows that the loss no longer feels.

        Products with random vectors estimate that in one pass, whatever holds the matrix.
        """
        if not np.abs(expansion.eta).max() > SATURATING * self.loss.widest():
            return self.norms
        stakes = np.abs(expansion.residual) + expansion.curvature
        stakes /= np.sqrt(np.mean(stakes**2)) + 1e-300
        probes = stakes * np.random.default_rng(0).standard_normal((2, len(stakes)))
        return np.fmin(self.norms, FELT_MARGIN * np.hypot(*self.design.correlate(probes)))


def squared_sums(matrix: Explicit, axis: int) -> Array:
    """The sums of squares along an axis."""
    if sp.issparse(matrix):
        return matrix.power(2).sum(axis=axis)
    return np.einsum("ij,ij->" + "ji"[axis], matrix, matrix)


def combined(columns: Columns, factors: Array, offset: Array) -> Array:
    """offset + Σ_j factors[j] a_j."""
    _combine(columns, factors, total := offset.copy())
    return total


@bare_kernel
def _combine(columns: Columns, factors: Array, out: Array) -> None:
    accumulate(columns, factors, out)


@kernel
def _curve(loss: Loss, local: Array, rows: Array, out: Array) -> None:
    for k in range(len(rows)):
        loss.curve(local, rows[k], out[k])


@kernel
def _fenchel_gap(loss: Loss, eta: Array, value: float, shrink: float) -> float:
    return loss.fenchel_gap(eta, value, shrink)
