"""A whole problem, read into terms of affine maps."""

from dataclasses import dataclass
from typing import Any

import cvxpy as cp
import numpy as np

from cvxpen.compiler.affine import Affine, Unknown
from cvxpen.compiler.reader import Reader
from cvxpen.compiler.terms import Terms
from cvxpen.dsl import private


@dataclass(frozen=True, eq=False)
class Condition:
    """``value <= 0`` or ``value == 0``. For the kind "cone", read the constraint itself.

    The constraint's multiplier enters the Lagrangian as ``+ multiplier * value``.
    """

    kind: str
    value: Affine
    constraint: Any


@dataclass(frozen=True, eq=False)
class Reading:
    """Minimise `objective`, which is `sign` times the problem's own, subject to `conditions`."""

    problem: cp.Problem
    sign: float
    objective: Terms
    conditions: list[Condition]
    reader: Reader

    @property
    def unknowns(self) -> list[Unknown]:
        """The variables, in the order in which their entries are numbered."""
        return list(self.reader.unknowns.values())


def read(problem: cp.Problem, parameter: cp.Parameter | None) -> Reading:
    """Read a convex problem. Weights stay linear in `parameter`; other parameters are data."""
    reader, sign = Reader(parameter), sense(problem)
    objective = Terms(reader)
    objective.add(reader.read(problem.objective.expr), np.array([[sign], [0.0]]))
    conditions = [_condition(reader, constraint) for constraint in problem.constraints]
    return Reading(problem, sign, objective, conditions, reader)


def sense(problem: cp.Problem) -> float:
    """1 for a minimisation, -1 for a maximisation."""
    return -1.0 if isinstance(problem.objective, cp.Maximize) else 1.0


def _condition(reader: Reader, constraint: Any) -> Condition:
    if isinstance(constraint, private.Inequality):
        return Condition("<=", reader.read(constraint.expr), constraint)
    if isinstance(constraint, cp.NonNeg):
        return Condition("<=", reader.read(constraint.expr).times(-1.0), constraint)
    if isinstance(constraint, private.Equality | cp.Zero):
        return Condition("==", reader.read(constraint.expr), constraint)
    arguments = [reader.read(argument) for argument in constraint.args]
    return Condition("cone", arguments[0], constraint)
