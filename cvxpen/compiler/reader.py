"""Turning an expression tree into an affine map of variables, products and atoms."""

import math
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from cvxpen.compiler.affine import Affine, Applied, Multiplied, Scaled, Source, Unknown, add, stack
from cvxpen.dsl import private
from cvxpen.dsl.atoms import Product
from cvxpen.dsl.trees import evaluate, sketch
from cvxpen.errors import UnsupportedError
from cvxpen.terms.matrices import Matrix, Stored, dense
from cvxpen.terms.vectors import Array, Indices

_LARGEST_JACOBIAN = 2**24  # entries, for affine atoms that have no rule of their own


class Lam(Source):
    """The path's parameter."""

    size, moving = 1, True


class Reader:
    """Reads the trees of one problem. Equal products become one source, however often written."""

    def __init__(self, parameter: cp.Parameter | None) -> None:
        self.parameter, self.lam = parameter, Lam()
        self.unknowns: dict[int, Unknown] = {}
        self.size = 0
        self._read: dict[int, tuple[Any, Affine]] = {}
        self._products: dict[tuple[Any, ...], list[Multiplied]] = {}
        self._positions: dict[tuple[int, ...], Indices] = {}

    def read(self, node: cp.Expression) -> Affine:
        """The map that a node stands for."""
        if id(node) not in self._read:
            self._read[id(node)] = node, self._read_anew(node)  # the node keeps its id in use
        return self._read[id(node)][1]

    def is_data(self, node: cp.Expression) -> bool:
        """Whether a node holds neither a variable nor the path's parameter."""
        if not node.args:
            return node.is_constant() and node is not self.parameter
        return node.is_constant() and all(p is not self.parameter for p in node.parameters())

    def positions(self, shape: tuple[int, ...]) -> Indices:
        """0, 1, 2, ... in this shape."""
        if shape not in self._positions:
            self._positions[shape] = np.arange(math.prod(shape)).reshape(shape)
        return self._positions[shape]

    def _read_anew(self, node: Any) -> Affine:
        if self.is_data(node):
            return Affine(node.shape, self._numbers(node), {})
        if self.parameter is not None and node is self.parameter:
            return Affine.of(self.lam, node.shape)
        if isinstance(node, cp.Variable):
            if node.id not in self.unknowns:
                self.unknowns[node.id] = Unknown(node, self.size)
                self.size += node.size
            return Affine.of(self.unknowns[node.id], node.shape)
        if isinstance(node, private.AffAtom):
            return self._affine_atom(node)
        if not isinstance(node, private.Atom):
            raise UnsupportedError(f"{type(node).__name__} is not an ordinary atom")
        arguments = [None if self.is_data(arg) else self.read(arg) for arg in node.args]
        if self.parameter is not None and any(p is self.parameter for p in node.parameters()):
            raise UnsupportedError(f"{self.parameter.name()} is inside {sketch(node)}")
        return Affine.of(Applied(node, arguments), node.shape)

    def _numbers(self, node: Any) -> Array | float:
        while isinstance(node, private.PICKING) and node.args[0].size == 1:
            node = node.args[0]  # a promoted number stays a number
        value = evaluate(node, {}) if node.args else node.value
        value = np.asarray(value.toarray() if sp.issparse(value) else value, float)
        return value.item() if value.size == 1 else value.ravel()

    def _affine_atom(self, node: Any) -> Affine:
        first = node.args[0]
        if type(node) in private.PICKING:
            picked = private.apply(node, [self.positions(first.shape)])
            return self.read(first).picked(np.asarray(picked, np.intp).reshape(node.shape))
        if isinstance(node, Product):
            return self._product(node.matrix, self.read(first), node.shape)
        if isinstance(node, private.Add):
            return add([self.broadcast(arg, node.shape) for arg in node.args], node.shape)
        if isinstance(node, private.Negate):
            return self.read(first).times(-1.0)
        if isinstance(node, private.Multiply):
            return self._multiply(node, *(self.broadcast(arg, node.shape) for arg in node.args))
        if isinstance(node, private.Divide) and self.is_data(node.args[1]):
            divisor = self.broadcast(node.args[1], node.shape).constant
            return self.broadcast(first, node.shape).times(np.divide(1.0, divisor))
        if isinstance(node, private.MatMul):
            return self._matmul(node, *node.args)
        if isinstance(node, private.Sum):
            return self.read(first).placed(self.reduction(node).ravel(), node.shape)
        if isinstance(node, private.Trace) and first.ndim == 2:
            diagonal = self.read(first).picked(self.positions(first.shape).diagonal())
            return diagonal.placed(np.zeros(diagonal.size, np.intp), node.shape)
        if isinstance(node, private.UNCHANGING):
            return self.read(first)
        if isinstance(node, private.PLACING):
            return self._place(node)
        return self._by_jacobian(node)

    def reduction(self, node: Any) -> Indices:
        """For an atom that reduces along an axis: the entry that each of its argument's goes to."""
        shape = node.args[0].shape
        if node.size == 1:
            return np.zeros(shape, np.intp)
        axes = np.atleast_1d(node.axis) % len(shape)
        kept = tuple(1 if axis in axes else extent for axis, extent in enumerate(shape))
        return np.broadcast_to(self.positions(kept), shape)

    def broadcast(self, node: Any, shape: tuple[int, ...]) -> Affine:
        """A node's map, repeated to fill a shape."""
        value = self.read(node)
        if node.shape == shape:
            return value
        return value.picked(np.broadcast_to(self.positions(node.shape), shape))

    def _multiply(self, node: Any, factor: Affine, other: Affine) -> Affine:
        if other.pieces.keys() <= {self.lam} and (factor.pieces or not other.pieces):
            factor, other = other, factor
        if not factor.pieces:
            return other.times(factor.constant)
        if factor.pieces.keys() != {self.lam} or other.moving:
            raise UnsupportedError(f"{sketch(node)} is not linear in the path's parameter")
        rows, _, slope = factor.pieces[self.lam]
        if rows is not None:
            slope = np.bincount(rows, factor.pieces[self.lam].spelled(factor.size)[2], factor.size)
        moving = Affine.of(Scaled(other.times(slope)), other.shape)
        return (
            add([moving, other.times(factor.constant)], other.shape) if factor.shifted else moving
        )

    def _matmul(self, node: Any, left: Any, right: Any) -> Affine:
        if max(left.ndim, right.ndim) > 2:
            raise UnsupportedError(f"{sketch(node)} multiplies stacks of matrices")
        if node.size == 1:  # an inner product
            terms = self._multiply(node, self.read(left), self.read(right))
            return terms.placed(np.zeros(terms.size, np.intp), node.shape)
        if self.is_data(left):
            return self._data_product(self._matrix(left), self.read(right), node.shape)
        if not self.is_data(right):
            raise UnsupportedError(f"neither side of {sketch(node)} is plain data")
        matrix, operand = self._matrix(right, transposed=True), self.read(left)
        if left.ndim == 1:
            return self._data_product(matrix, operand, node.shape)
        operand = operand.picked(self.positions(left.shape).T)
        product = self._data_product(matrix, operand, node.shape[::-1])
        return product.picked(self.positions(node.shape[::-1]).T)

    def _matrix(self, node: Any, transposed: bool = False) -> Stored:
        value = evaluate(node, {})
        value = value.T if transposed else value
        if not sp.issparse(value):
            return Stored(np.atleast_2d(np.asarray(value, float)))
        value = sp.csc_array(value.reshape(1, -1) if value.ndim == 1 else value, dtype=float)
        if not value.has_canonical_format:
            value = value.copy()
            value.sum_duplicates()
        return Stored(value)

    def _data_product(self, matrix: Stored, operand: Affine, shape: tuple[int, ...]) -> Affine:
        """A product, unless the matrix only picks and scales, as a diagonal one does."""
        array, (n, p) = matrix.array, matrix.shape
        count = array.nnz if sp.issparse(array) else np.count_nonzero(array[:8])
        if count <= (n if sp.issparse(array) else min(n, 8)) and p > 1:
            rows, columns, values = sp.find(array)
            if len(np.unique(rows)) == len(rows):
                picks, factors, width = np.zeros(n, np.intp), np.zeros(n), operand.size // p
                picks[rows], factors[rows] = columns, values
                picked = operand.picked(self.positions((p, width))[picks].reshape(shape))
                return picked.times(factors.repeat(width))
        return self._product(matrix, operand, shape)

    def _product(self, matrix: Matrix, operand: Affine, shape: tuple[int, ...]) -> Affine:
        alike = self._products.setdefault((matrix.shape, *operand.pieces), [])
        for product in alike:
            if product.operand.equals(operand) and product.matrix.equals(matrix):
                return Affine.of(product, shape)
        alike.append(Multiplied(matrix, operand))
        return Affine.of(alike[-1], shape)

    def _place(self, node: Any) -> Affine:
        entries = stack([self.read(arg) for arg in node.args])
        ends = np.cumsum([arg.size for arg in node.args])
        labels = [
            np.arange(end - arg.size + 1, end + 1).reshape(arg.shape)
            for arg, end in zip(node.args, ends)
        ]
        placed = np.ravel(dense(private.apply(node, labels))).astype(np.intp)
        if placed.all():
            return entries.picked(placed.reshape(node.shape) - 1)
        targets = np.flatnonzero(placed)
        return entries.picked(placed[targets] - 1).placed(targets, node.shape)

    def _by_jacobian(self, node: Any) -> Affine:
        varying = [not self.is_data(arg) for arg in node.args]
        varied = node.args[varying.index(True)]
        if sum(varying) > 1 or varied.is_constant() or node.size * varied.size > _LARGEST_JACOBIAN:
            raise UnsupportedError(f"{sketch(node)} has no lazy form")
        point = [np.zeros(a.shape) if a is varied else evaluate(a, {}) for a in node.args]
        matrix = sp.csc_array(private.jacobians(node, point)[varying.index(True)])
        return self._product(Stored(matrix), self.read(varied), node.shape)
