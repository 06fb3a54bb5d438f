"""The subproblem that every composite algorithm solves."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cvxpen.solvers.settings import Settings
from cvxpen.terms.composite import Block
from cvxpen.terms.hessian import Hessian
from cvxpen.terms.maps import factorise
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


class Eliminated:
    """The model's quadratic, minimised over the directions that cost nothing, as an intercept's.

    That centres the columns, whose means would otherwise set the step.
    """

    def __init__(self, model: Model) -> None:
        self.model, hessian, flats = model, model.hessian, model.direct.flats
        self.flats = np.empty((0, hessian.size)) if flats is None else flats
        self.descent = model.descent
        if len(self.flats):
            self.bent = np.array([hessian.times(flat) for flat in self.flats])
            self.solve = factorise([self.bent @ self.flats.T], [], np.zeros(len(self.flats)))
            self.shares = self.solve(self.bent)
            self.descent = model.descent - self.flats @ model.descent @ self.shares

    def times(self, d: Array) -> Array:
        product = self.model.hessian.times(d)
        return product - (self.shares @ d) @ self.bent if len(self.flats) else product

    def completed(self, x: Array) -> Array:
        """x, moved to the best place in those directions."""
        if not len(self.flats):
            return x
        pull = self.flats @ self.model.descent - self.bent @ (x - self.model.start)
        return x + self.solve(pull) @ self.flats
