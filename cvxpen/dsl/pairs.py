"""Atoms for models with an unknown for every pair of columns. None stores anything per pair."""

from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from cvxpen.dsl.atoms import GroupNorms, Product
from cvxpen.dsl.convex import Norm
from cvxpen.dsl.private import Expansion, register_atom
from cvxpen.terms.pairs.latent import Blocks
from cvxpen.terms.vectors import Array


class FlatProduct(Product):
    """``matrix @ vec(x)``, with x flattened in C order."""

    def name(self) -> str:
        return f"{self.title} @ vec({self.args[0].name()})"

    def shape_from_args(self) -> tuple[int, ...]:
        return self.matrix.shape[:1]

    def numeric(self, values: list[Array]) -> Array:
        return self.matrix.times(np.ravel(values[0]))

    def _grad(self, values: list[Array]) -> list[sp.csc_array]:
        by_column = np.arange(self.args[0].size).reshape(self.args[0].shape).ravel(order="F")
        return [sp.csc_array(self.matrix.take(by_column))]

    def _expand(self, x: cp.Expression) -> Expansion:
        return self.matrix.explicit() @ cp.vec(x, order="C"), []


class HierarchyNorm(Norm):
    """Σ_j max(|β_j|, ‖Θ_j‖₁) + Σ_jk W_jk |Θ_jk|, where W is 1 on the diagonal and ½ off it."""

    def name(self) -> str:
        return f"hierarchy_norm({', '.join(argument.name() for argument in self.args)})"

    def numeric(self, values: list[Array]) -> float:
        beta, theta = values[0], np.abs(values[1])
        return np.maximum(np.abs(beta), theta.sum(axis=1)).sum() + (theta.sum() + theta.trace()) / 2

    def _grad(self, values: list[Array]) -> list[sp.csc_array]:
        beta, theta = values
        slack = np.abs(beta) > np.abs(theta).sum(axis=1)
        rates = ~slack[:, None] + (1 + np.eye(len(beta))) / 2
        slopes = np.sign(beta) * slack, (np.sign(theta) * rates).ravel(order="F")
        return [sp.csc_array(slope[:, None]) for slope in slopes]

    def _expand(self, beta: cp.Expression, theta: cp.Expression) -> Expansion:
        budgets, sizes = cp.Variable(beta.shape), cp.Variable(theta.shape)
        limits = [beta <= budgets, -beta <= budgets, theta <= sizes, -theta <= sizes]
        value = cp.sum(budgets) + (cp.sum(sizes) + cp.trace(sizes)) / 2
        return value, [*limits, cp.sum(sizes, axis=1) <= budgets]


class BlockNorm(Norm):
    """Σ_g ‖w_g‖₂, over the blocks of a matrix's columns."""

    def __init__(self, w: cp.Expression, blocks: Blocks) -> None:
        self.blocks = blocks
        super().__init__(w)

    def get_data(self) -> list[Any]:
        return [self.blocks]

    def name(self) -> str:
        return f"block_norm({self.args[0].name()})"

    def numeric(self, values: list[Array]) -> float:
        used = np.flatnonzero(values[0])
        group = np.unique(self.blocks.groups_of(used), return_inverse=True)[1]
        return np.sqrt(np.bincount(group, values[0][used] ** 2)).sum()

    def _grad(self, values: list[Array]) -> list[sp.csc_array]:
        return [sp.csc_array(self._listed()._grad(values)[0].sum(axis=1)[:, None])]

    def _expand(self, w: cp.Expression) -> Expansion:
        norms, cones = self._listed()._expand(w)
        return cp.sum(norms), cones

    def _listed(self) -> GroupNorms:
        starts, size = self.blocks.spans(np.arange(self.blocks.count))[0], self.blocks.shape[1]
        return GroupNorms(self.args[0], np.arange(size), np.append(starts, size))


register_atom(FlatProduct, FlatProduct._expand)
register_atom(HierarchyNorm, HierarchyNorm._expand)
register_atom(BlockNorm, BlockNorm._expand, second_order=True)
