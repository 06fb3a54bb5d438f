"""What the compiler makes of a problem, and what solving that gives."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np

from cvxpen.certificates.certificate import Certificate
from cvxpen.solvers.settings import Settings
from cvxpen.terms.vectors import Array, Indices

CONIC_REACH = 1e-8  # a conic solver does not get reliably closer than this
Values = Mapping[int, Any]  # an array for each variable or constraint, by its id


class Entries(NamedTuple):
    """A variable's value: zero but for `values` at `positions`, counted in C order."""

    positions: Indices
    values: Array

    @staticmethod
    def of(value: Any) -> "Entries":
        """The non-zero entries of an array."""
        flat = np.ravel(value)
        index = np.flatnonzero(flat != 0)
        return Entries(index, flat[index])

    def spread(self, shape: tuple[int, ...]) -> Array:
        """The whole array."""
        full = np.zeros(math.prod(shape), self.values.dtype)
        full[self.positions] = self.values
        return full.reshape(shape)


@dataclass(frozen=True)
class Solution:
    """The outcome of a solve. ``solution[variable]`` is that variable's value.

    Attributes:
        status: As in CVXPY. It is "optimal" only if the certificate is ok.
        value: The objective; infinite for an infeasible or unbounded problem.
        certificate: The evidence of optimality.
        route: "fast" or "conic".
        solver: The algorithm's name.
        iterations: How many of its iterations were used.
    """

    status: str
    value: float
    certificate: Certificate
    route: str
    solver: str
    iterations: int = 0
    primal: Mapping[int, Entries] = field(default_factory=dict, repr=False)
    duals: Values = field(default_factory=dict, repr=False)

    def __getitem__(self, variable: cp.Variable) -> Array | None:
        return self.primal[variable.id].spread(variable.shape) if self.primal else None


class Probe(NamedTuple):
    """A point with no zero coordinate, and what a program believes of the problem there."""

    values: Values
    summands: list[float]  # of the objective, as it is minimised
    residuals: Values  # ``constraint.expr`` of each constraint


class Program(ABC):
    """A problem in the form that one solver accepts, as a function of the path's parameter."""

    route = "fast"
    solver: str

    @property
    def reason(self) -> str:
        """Why its solver was chosen."""
        return "it accepts every term"

    @abstractmethod
    def describe(self) -> list[str]:
        """The terms that were read, a line each, for `explain`."""

    @abstractmethod
    def solve(self, lams: Array, settings: Settings) -> list[Solution]:
        """Solve at each lam. They come from the largest down."""

    @abstractmethod
    def certify(self, values: Values, lam: float, settings: Settings) -> Certificate:
        """Judge anyone's answer, solving for a dual witness if the answer yields none itself."""

    def probe(self, rng: np.random.Generator, lam: float) -> Probe | None:
        """Evaluate the compiled form at a random point. None if nothing could have been misread."""
        return None

    def duals(self, solution: Solution, lam: float) -> Values:
        """The multipliers of the problem's constraints."""
        return solution.duals

    def refine(self, solution: Solution, lam: float, settings: Settings) -> Solution:
        """Give a conic solver's answer what the structure allows: exact zeros, a duality gap."""
        return solution

    def lam_max(self) -> float | None:
        """The least lam from which the solution stays the same, or None if that is unknown."""
        return None

    def grid_start(self, settings: Settings) -> float | None:
        """Where a path should start: at `lam_max`, or if that is infinite, at heavy shrinkage."""
        return self.lam_max()

    def balance(self, solution: Solution, variable: cp.Variable, lam: float) -> "Balance | None":
        """What pulls on each entry of a variable and what holds it, if the penalty is separable."""
        return None


class Balance(NamedTuple):
    """For each entry: its column's product with the residual, and the thresholds against that."""

    association: Array
    l1: Array
    weight: Array  # of the norm of the entry's group


def status_of(certificate: Certificate, limited: bool) -> str:
    """The status that a certificate earns, given whether a limit cut the solve short."""
    return cp.OPTIMAL if certificate.ok else cp.USER_LIMIT if limited else cp.OPTIMAL_INACCURATE


def refutes(better: Solution, other: Solution, sign: float) -> bool:
    """Whether a feasible point shows that small KKT residuals misled, as on badly scaled data."""
    proof = better.certificate
    margin = 100 * max(proof.tol, CONIC_REACH) * proof.scale
    feasible = proof.infeasibility <= proof.tol * proof.extent
    return feasible and sign * (other.value - better.value) > margin


def without_optimum(status: str, sign: float, route: str, solver: str, tol: float) -> Solution:
    """The outcome of an infeasible or unbounded problem."""
    value = sign * (math.inf if status == cp.INFEASIBLE else -math.inf)
    return Solution(status, value, Certificate(None, math.inf, tol), route, solver)
