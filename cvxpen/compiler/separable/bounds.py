"""Sign and box constraints, and the attributes of variables, as bounds on coordinates."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from cvxpen.compiler.affine import Affine, Applied, Unknown
from cvxpen.compiler.reading import Condition
from cvxpen.dsl import private
from cvxpen.dsl.trees import evaluate, sketch
from cvxpen.errors import UnsupportedError
from cvxpen.terms.vectors import Array, Indices

_SIGNS = {"nonneg": 0, "pos": 0, "nonpos": 1, "neg": 1}  # which side is bounded by zero


class Bound(NamedTuple):
    """Rows ``scale * x + constant``, or the same with |x|, that one constraint limits."""

    condition: Condition
    coordinates: Indices
    scale: Array
    constant: Array
    absolute: bool = False

    def limits(self) -> tuple[Array, Array]:
        """The lower and the upper limit that each row sets."""
        scale, equal = self.scale, self.condition.kind == "=="
        limit = -self.constant / np.where(scale == 0, 1.0, scale) + 0.0
        broken = (scale == 0) & ((self.constant != 0) if equal else (self.constant > 0))
        upper = np.where((scale > 0) | (equal & (scale < 0)), limit, np.inf)
        lower = np.where((scale < 0) | (equal & (scale > 0)), limit, -np.inf)
        return np.where(broken, np.inf, -upper if self.absolute else lower), upper

    def residual(self, x: Array) -> Array:
        """The constraint's expression at x."""
        picked = x[self.coordinates]
        rows = self.scale * (np.abs(picked) if self.absolute else picked) + self.constant
        rows = rows if len(rows) == self.condition.value.size else rows.max()
        return -rows if isinstance(self.condition.constraint, private.NonNeg) else rows


@dataclass
class Box:
    """The tightest bounds on each coordinate, and the constraints that they came from."""

    lower: Array
    upper: Array
    bounds: list[Bound]

    @property
    def empty(self) -> bool:
        return bool(
            ((self.lower > self.upper) | (self.lower == np.inf) | (self.upper == -np.inf)).any()
        )

    def multipliers(self, x: Array, excess: Array) -> dict[int, Any]:
        """Hand each coordinate's excess pull to the first constraint that binds it."""
        excess, duals = excess.copy(), {}
        for bound in self.bounds:
            (lower, upper), at, pull = (
                bound.limits(),
                x[bound.coordinates],
                excess[bound.coordinates],
            )
            binding = np.flatnonzero(np.where(pull > 0, upper == at, lower == at))
            binding = binding[np.unique(bound.coordinates[binding], return_index=True)[1]]
            rows = np.zeros(len(at))
            rows[binding] = (np.abs(pull) if bound.absolute else pull)[binding] / bound.scale[
                binding
            ]
            excess[bound.coordinates[binding]] = 0.0
            constraint = bound.condition.constraint
            rows = rows if len(rows) == constraint.size else rows.sum()
            duals[constraint.id] = np.reshape(rows, constraint.shape)[()]
        return duals


def read_box(unknowns: list[Unknown], conditions: list[Condition], size: int) -> Box:
    """The box that the attributes and the conditions describe, if they describe nothing else."""
    limits = np.array([[-np.inf], [np.inf]]).repeat(size, axis=1)
    for unknown in unknowns:
        _apply_attributes(unknown, limits[:, unknown.first : unknown.first + unknown.size])
    box = Box(limits[0], limits[1], [_read_bound(condition) for condition in conditions])
    for bound in box.bounds:
        lower, upper = bound.limits()
        np.maximum.at(box.lower, bound.coordinates, lower)
        np.minimum.at(box.upper, bound.coordinates, upper)
    return box


def _apply_attributes(unknown: Unknown, limits: Array) -> None:
    variable, tighten = unknown.variable, (np.maximum, np.minimum)
    for name, setting in variable.attributes.items():
        if setting is None or setting is False:
            continue
        if name != "bounds" and name not in _SIGNS:
            raise UnsupportedError(f"the variable {variable.name()} is declared {name}")
        for side, limit in enumerate(setting) if name == "bounds" else [(_SIGNS[name], 0.0)]:
            value = evaluate(limit, {}) if hasattr(limit, "parameters") else limit
            limits[side] = tighten[side](
                limits[side], np.broadcast_to(value, variable.shape).ravel()
            )


def _read_bound(condition: Condition) -> Bound:
    value = condition.value
    if condition.kind != "cone":
        if selected := value.selection():
            return Bound(condition, *selected, value.offset)
        if bound := _read_absolute_bound(condition, value):
            return bound
    raise UnsupportedError(f"the constraint {sketch(condition.constraint)} is not a simple bound")


def _read_absolute_bound(condition: Condition, value: Affine) -> Bound | None:
    """``abs(x) <= c`` or ``norm_inf(x) <= c``."""
    (source, piece), *others = value.pieces.items()
    if others or piece.rows is not None or not isinstance(source, Applied):
        return None
    argument, (_, index, factor) = source.arguments[0], piece.spelled(value.size)
    if argument is None or argument.shifted or not (selected := argument.selection()):
        return None
    coordinates, scale = selected[0], np.abs(selected[1])
    if isinstance(source.atom, private.Abs):
        return Bound(condition, coordinates[index], factor * scale[index], value.offset, True)
    if isinstance(source.atom, private.NormInf) and source.size == value.size == 1:
        return Bound(condition, coordinates, factor * scale, value.offset.repeat(len(scale)), True)
    return None
