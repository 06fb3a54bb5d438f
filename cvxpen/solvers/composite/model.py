"""The subproblem that every composite algorithm solves."""

from dataclasses import dataclass
from typing import NamedTuple

from cvxpen.solvers.settings import Settings
from cvxpen.terms.composite import Block
from cvxpen.terms.hessian import Hessian
from cvxpen.terms.proximal.composed import Composed
from cvxpen.terms.vectors import Array


@dataclass(frozen=True, eq=False)
class Model:
    """Minimise level - descent'd + d'Hd / 2 + direct(x) + Σ coupled over x = start + d."""

    hessian: Hessian
    descent: Array
    level: float
    start: Array
    direct: Composed
    coupled: list[Block]
    duals: list[Array]


class Goal(NamedTuple):
    """When to stop: once the error has shrunk by `reduction`, or after so many iterations."""

    reduction: float
    iterations: int
    settings: Settings


class Step(NamedTuple):
    """Where an algorithm got to, and whether that met its goal."""

    x: Array
    duals: list[Array]
    iterations: int
    reached: bool
