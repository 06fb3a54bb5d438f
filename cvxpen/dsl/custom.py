"""Penalties that come with a prox of their own."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import cvxpy as cp
import numpy as np

from cvxpen.dsl.convex import Convex
from cvxpen.dsl.private import Expansion, in_cones, register_atom
from cvxpen.dsl.trees import evaluate, sketch
from cvxpen.errors import NotConvexError
from cvxpen.terms.vectors import Array


@dataclass(frozen=True, eq=False)
class Penalty:
    """A convex function f that the fast solvers can use, though the compiler does not know it.

    Calling it on a CVXPY expression gives an expression. Test it with `check_penalty`.

    Attributes:
        expression: A function from a CVXPY vector or matrix x to the scalar expression f(x).
        prox: ``prox(v, t)`` is the x that minimises t f(x) + ½‖x - v‖², in NumPy.
        dual_norm: If f is a norm, ``dual_norm(v)`` is the largest v'x with f(x) <= 1. It gives
            `lam_max`, and a duality gap where there are more features than rows.
        name: What `explain` and errors call it.
    """

    expression: Callable[[cp.Expression], cp.Expression]
    prox: Callable[[Array, float], Array]
    dual_norm: Callable[[Array], float] | None = None
    name: str = "penalty"

    def __post_init__(self) -> None:
        for field in ("expression", "prox", "dual_norm")[: 2 + (self.dual_norm is not None)]:
            if not callable(value := getattr(self, field)):
                raise TypeError(f"{field} must be a function, but it is {type(value).__name__}.")

    def __call__(self, x: cp.Expression) -> cp.Expression:
        return Penalised(x, self)


class Penalised(Convex):
    """``penalty(x)``."""

    def __init__(self, x: cp.Expression, penalty: Penalty) -> None:
        self.penalty, self.blank = penalty, cp.Variable(np.shape(x), name="x")
        self.formula = formula = penalty.expression(self.blank)
        if not isinstance(formula, cp.Expression) or formula.size != 1:
            raise ValueError(f"The expression of {penalty.name} must be a CVXPY scalar.")
        if not formula.is_convex():
            raise NotConvexError(f"The penalty {sketch(formula)} is not convex by CVXPY's rules.")
        if formula.parameters() or any(v is not self.blank for v in formula.variables()):
            raise ValueError(
                f"The expression of {penalty.name} may hold no parameter, and no variable but its "
                "argument, since its prox could not follow them."
            )
        super().__init__(x)

    def get_data(self) -> list[Any]:
        return [self.penalty]

    def name(self) -> str:
        return f"{self.penalty.name}({self.args[0].name()})"

    def sign_from_args(self) -> tuple[bool, bool]:
        return self.formula.is_nonneg(), self.formula.is_nonpos()

    def numeric(self, values: list[Array]) -> float:
        return self.value_at(values[0])

    def value_at(self, x: Array) -> float:
        """f(x), by the user's expression."""
        return np.asarray(evaluate(self.formula, {self.blank.id: x}), float).item()

    def _grad(self, values: list[Array]) -> list[Any]:
        self.blank.value = values[0]
        return [self.formula.grad[self.blank]]

    def _expand(self, x: cp.Expression) -> Expansion:
        return in_cones(cp.reshape(self.penalty.expression(x), (), order="C"))


register_atom(Penalised, Penalised._expand, second_order=True)
