"""Reading constraints as bounds, kinks of infinite slope, and sets that can be projected on."""

from dataclasses import dataclass, replace
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from cvxpen.compiler.affine import Affine, Unknown, stack
from cvxpen.compiler.composite.functions import Found, has_product, read_functions
from cvxpen.compiler.program import Values
from cvxpen.compiler.reading import Condition, Reading
from cvxpen.compiler.separable.bounds import Box, read_box
from cvxpen.compiler.terms import Terms
from cvxpen.dsl import private
from cvxpen.dsl.trees import sketch
from cvxpen.errors import UnsupportedError
from cvxpen.terms.matrices import dense
from cvxpen.terms.proximal.entrywise import Kinks, Squares
from cvxpen.terms.proximal.groups import EuclideanNorms
from cvxpen.terms.proximal.sets import Ball, Simplex
from cvxpen.terms.proximal.spectral import LogDet
from cvxpen.terms.vectors import Array


def is_symmetric(unknown: Unknown) -> bool:
    """Whether a variable is a symmetric or semidefinite matrix, and nothing more."""
    given = unknown.variable.attributes.items()
    declared = {name for name, setting in given if setting is not None and setting is not False}
    return bool(declared) and declared <= {"symmetric", "PSD"} and unknown.variable.ndim == 2


def read_constraints(reading: Reading) -> tuple[Box, list[Found]]:
    """The bounds, and a function for all other constraints."""
    size, bounds, found = reading.reader.size, [], []
    linear: dict[Any, list[Condition]] = {}
    for condition in reading.conditions:
        if _is_bound(condition, size):
            bounds.append(condition)
        elif isinstance(condition.constraint, cp.PSD) and condition.constraint.expr.ndim == 2:
            found.append(Found.of(LogDet(np.zeros(2)), condition.value, size, _Cone(condition)))
        elif condition.kind == "cone" or condition.value.moving:
            raise _unknown(condition)
        elif condition.value.curved:
            found.append(_read_ball(condition, reading))
        else:
            linear.setdefault(has_product(condition.value) and condition, []).append(condition)
    for conditions in linear.values():
        value = stack([condition.value for condition in conditions])
        equal = np.repeat([c.kind == "==" for c in conditions], [c.value.size for c in conditions])
        weights = np.zeros((2, 2, value.size))
        weights[0, 0, equal] = weights[0, 1] = np.inf
        found.append(Found.of(Kinks(weights), value, size, _Rows(conditions)))
    if not all(np.isfinite(part.offset).all() for part in found):
        raise UnsupportedError("a constraint that couples coefficients has an infinite limit")
    for unknown in filter(is_symmetric, reading.unknowns):
        if unknown.variable.attributes["PSD"]:
            found.append(Found.of(LogDet(np.zeros(2)), Affine.of(unknown, (unknown.size,)), size))
    return read_box([u for u in reading.unknowns if not is_symmetric(u)], bounds, size), found


def as_simplex(part: Found, box: Box) -> tuple[Found, Array] | None:
    """If a sum of non-negative entries is fixed: that simplex, and the lower bounds still left."""
    if not (isinstance(part.origin, _Rows) and len(part.offset) == 1):
        return None
    row, (condition,) = dense(part.matrix)[0] * -np.sign(part.offset), part.origin.conditions
    index = np.flatnonzero(row)
    if condition.kind != "==" or not len(index) or row.min() < 0 or box.lower[index].any():
        return None
    matrix = sp.csr_array((row[index], index, np.arange(len(index) + 1)), (len(index), len(row)))
    origin = _Sum(condition, -float(np.sign(part.offset[0])))
    simplex = Found(Simplex(np.abs(part.offset[0])), matrix, np.zeros(len(index)), origin)
    return simplex, np.where(row > 0, -np.inf, box.lower)


def _is_bound(condition: Condition, size: int) -> bool:
    if not condition.value.curved:
        return condition.kind != "cone" and condition.value.selection() is not None
    try:
        read_box([], [condition], size)
    except UnsupportedError:
        return False
    return True


def _read_ball(condition: Condition, reading: Reading) -> Found:
    """A norm, or a sum of squares, that is at most a positive number."""
    if condition.value.size > 1:
        raise _unknown(condition)
    terms = Terms(reading.reader)
    terms.add(condition.value, np.array([[1.0], [0.0]]))
    parts = read_functions(terms)
    constant, linear = terms.linear_coefficients()
    if len(parts) != 1 or linear.any() or not constant[0] < 0:
        raise _unknown(condition)
    part, limit, norm = parts[0], -constant[0], parts[0].function.at(0.0)
    if squared := isinstance(norm, Squares):
        roots, limit = np.sqrt(norm.weights), np.sqrt(limit)
        part = replace(part, matrix=sp.diags_array(roots) @ part.matrix, offset=roots * part.offset)
        norm = EuclideanNorms(np.ones(1), np.array([0, len(roots)]))
    if not norm.homogeneous:
        raise _unknown(condition)
    return replace(part, function=Ball(limit, norm), origin=_Limit(condition, 1 + squared))


def _unknown(condition: Condition) -> UnsupportedError:
    return UnsupportedError(
        f"the constraint {sketch(condition.constraint)} has no known projection"
    )


def _as_written(condition: Condition, value: Any) -> Any:
    return -value if isinstance(condition.constraint, private.NonNeg) else value


def _shaped(condition: Condition, multiplier: Any) -> Values:
    return {condition.constraint.id: np.reshape(multiplier, condition.constraint.shape)[()]}


@dataclass(frozen=True)
class _Rows:
    """Linear constraints, end to end."""

    conditions: list[Condition]

    def _split(self, values: Array) -> list[tuple[Condition, Array]]:
        ends = np.cumsum([condition.value.size for condition in self.conditions])
        return list(zip(self.conditions, np.split(values, ends)))

    def residuals(self, function: Kinks, z: Array) -> Values:
        return {c.constraint.id: _as_written(c, part) for c, part in self._split(z)}

    def multipliers(self, function: Kinks, z: Array, y: Array) -> Values:
        return {k: v for c, part in self._split(y) for k, v in _shaped(c, part).items()}


@dataclass(frozen=True)
class _Cone:
    """A semidefinite constraint."""

    condition: Condition

    def residuals(self, function: LogDet, z: Array) -> Values:
        return {self.condition.constraint.id: z}

    def multipliers(self, function: LogDet, z: Array, y: Array) -> Values:
        return _shaped(self.condition, -y)


@dataclass(frozen=True)
class _Limit:
    """norm(z)^power <= limit^power."""

    condition: Condition
    power: int

    def residuals(self, function: Ball, z: Array) -> Values:
        excess = function.norm.value(z) ** self.power - function.limit**self.power
        return {self.condition.constraint.id: _as_written(self.condition, excess)}

    def multipliers(self, function: Ball, z: Array, y: Array) -> Values:
        return _shaped(self.condition, y @ z / (self.power * function.limit**self.power))


@dataclass(frozen=True)
class _Sum:
    """sign · (Σ z - limit) = 0, the equality of a simplex."""

    condition: Condition
    sign: float

    def residuals(self, function: Simplex, z: Array) -> Values:
        return {self.condition.constraint.id: self.sign * (z.sum() - function.limit)}

    def multipliers(self, function: Simplex, z: Array, y: Array) -> Values:
        return _shaped(self.condition, self.sign * y.max())
