"""The scalar terms that go with ``log_det``. Unlike CVXPY's spellings, they copy no p x p array."""

from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from cvxpen.dsl.convex import Convex, Norm
from cvxpen.dsl.private import Expansion, register_atom
from cvxpen.terms.vectors import Array


class TraceProduct(Convex):
    """tr(S x) for a finite, symmetric, C-ordered S, whose variables errors call by `labels`."""

    def __init__(self, x: cp.Expression, S: Array, labels: np.ndarray) -> None:
        self.S, self.labels = S, labels
        super().__init__(x)

    def get_data(self) -> list[Any]:
        return [self.S, self.labels]

    def name(self) -> str:
        return f"trace(S @ {self.args[0].name()})"

    def is_atom_concave(self) -> bool:
        return True

    def numeric(self, values: list[Array]) -> float:
        return float(np.vdot(self.S, values[0]))

    def _grad(self, values: list[Array]) -> list[sp.csc_array]:
        return [sp.csc_array(self.S.reshape(-1, 1))]

    def _expand(self, x: cp.Expression) -> Expansion:
        return cp.sum(cp.multiply(self.S, x)), []


class WeightedNorm1(Norm):
    """Σ_ij w_ij |x_ij|, with w_ii = diagonal[i] and the other weights from `weights`.

    That is a symmetric matrix, or one constant row that stands for all of them.
    """

    def __init__(self, x: cp.Expression, weights: Array, diagonal: Array) -> None:
        self.weights, self.diagonal = weights, diagonal
        super().__init__(x)

    def get_data(self) -> list[Any]:
        return [self.weights, self.diagonal]

    def name(self) -> str:
        return f"weighted_norm1({self.args[0].name()})"

    def numeric(self, values: list[Array]) -> float:
        return float(np.vdot(self._full(), np.abs(values[0])))

    def _grad(self, values: list[Array]) -> list[sp.csc_array]:
        return [sp.csc_array((self._full() * np.sign(values[0])).reshape(-1, 1, order="F"))]

    def _expand(self, x: cp.Expression) -> Expansion:
        weights = self._full()
        if not weights.any():
            return cp.Constant(0.0), []
        cells = weights.nonzero()
        size = cp.Variable(len(cells[0]))
        return weights[cells] @ size, [x[cells] <= size, -size <= x[cells]]

    def _full(self) -> Array:
        return np.where(np.eye(len(self.diagonal), dtype=bool), self.diagonal, self.weights)


register_atom(TraceProduct, TraceProduct._expand)
register_atom(WeightedNorm1, WeightedNorm1._expand)
