"""Atoms that keep a declaration small: a product with a lazy matrix, and many norms at once."""

from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from cvxpen.dsl.convex import Norm
from cvxpen.dsl.private import AffAtom, Expansion, register_atom
from cvxpen.terms.matrices import Matrix
from cvxpen.terms.vectors import Array, Indices


class Product(AffAtom):
    """``matrix @ x``. Unlike CVXPY's own product, it neither copies nor expands the matrix."""

    def __init__(self, x: cp.Expression, matrix: Matrix, title: str = "X") -> None:
        self.matrix, self.title = matrix, title
        super().__init__(x)

    def get_data(self) -> list[Any]:
        return [self.matrix, self.title]

    def name(self) -> str:
        operand = self.args[0]
        return f"{self.title} @ {f'({operand.name()})' if operand.args else operand.name()}"

    def shape_from_args(self) -> tuple[int, ...]:
        return (self.matrix.shape[0], *self.args[0].shape[1:])

    def sign_from_args(self) -> tuple[bool, bool]:
        return False, False

    def is_incr(self, idx: int) -> bool:
        return False

    def is_decr(self, idx: int) -> bool:
        return False

    def numeric(self, values: list[Array]) -> Array:
        return self.matrix.times(values[0])

    def _grad(self, values: list[Array]) -> list[sp.csc_array]:
        responses = sp.eye_array(int(np.prod(self.shape[1:])))
        return [sp.csc_array(sp.kron(responses, self.matrix.explicit().T))]

    def _expand(self, x: cp.Expression) -> Expansion:
        return self.matrix.explicit() @ x, []


class GroupNorms(Norm):
    """The vector of ‖x_g‖₂, where group g is ``members[starts[g]:starts[g + 1]]``."""

    def __init__(self, x: cp.Expression, members: Indices, starts: Indices) -> None:
        self.members, self.starts = members, starts
        super().__init__(x)

    def get_data(self) -> list[Any]:
        return [self.members, self.starts]

    def name(self) -> str:
        return f"group_norms({self.args[0].name()})"

    def shape_from_args(self) -> tuple[int, ...]:
        return (len(self.starts) - 1,)

    def numeric(self, values: list[Array]) -> Array:
        return np.sqrt(np.add.reduceat(values[0][self.members] ** 2, self.starts[:-1]))

    def _grad(self, values: list[Array]) -> list[sp.csc_array]:
        lengths = self.numeric(values).repeat(np.diff(self.starts))
        slopes = values[0][self.members] / np.where(lengths > 0, lengths, 1)
        return [sp.csc_array((slopes, self.members, self.starts), (len(values[0]), self.size))]

    def _expand(self, x: cp.Expression) -> Expansion:
        norms, sizes, cones = cp.Variable(self.size), np.diff(self.starts), []
        for size in np.unique(sizes):  # one vectorised cone for all the groups of a size
            groups = np.flatnonzero(sizes == size)
            members = self.members[self.starts[groups] + np.arange(size)[:, None]]
            cones.append(cp.SOC(norms[groups], x[members], axis=0))
        return norms, cones


register_atom(Product, Product._expand)
register_atom(GroupNorms, GroupNorms._expand, second_order=True)
