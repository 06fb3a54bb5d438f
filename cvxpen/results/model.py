"""A declared problem with a lam, and the three ways to solve it."""

from abc import ABC, abstractmethod
from functools import cached_property
from numbers import Integral
from typing import Any, Generic, Self

import cvxpy as cp
import numpy as np

from cvxpen.compiler.choose import Compiled, compile_problem
from cvxpen.compiler.interface import explain, solve_compiled
from cvxpen.compiler.program import Program, Solution
from cvxpen.data.arrays import read_lams, read_number
from cvxpen.errors import NoOptimumError
from cvxpen.results.cross_validation import CrossValidation, Rows, cross_validate
from cvxpen.results.path import FitType, Path
from cvxpen.solvers.settings import Settings
from cvxpen.terms.vectors import Array, Indices


class Model(ABC, Generic[FitType]):
    """A CVXPY problem in which the parameter `lam` weights a penalty. Nothing is solved yet.

    A model refers to the caller's data and owns CVXPY variables, so it serves one thread.

    Attributes:
        method: The name of the function that declared it.
        problem: The `cvxpy.Problem`.
        lam: Its `cvxpy.Parameter`.
    """

    method: str
    problem: cp.Problem
    lam: cp.Parameter

    @cached_property
    def lam_max(self) -> float:
        """The least lam at which nothing penalised is in the model; infinite if there is none."""
        lam_max = self._compile("auto").program.lam_max()
        if lam_max is None:
            raise ValueError("lam_max is not known for this penalty.")
        return float(lam_max)

    def solve(
        self,
        lam: float | None = None,
        solver: str = "auto",
        tol: float = 1e-6,
        max_iter: int | None = None,
        max_time: float | None = None,
    ) -> FitType:
        """Fit at `lam`, which becomes the model's own. The other options are `cvxpen.solve`'s."""
        settings, lam = Settings(tol, max_iter, max_time), self._read_lam(lam)
        compiled = self._compile(solver)
        solution = self._required(solve_compiled(compiled, lam, settings), lam)
        return self._fit(solution, lam, compiled.program).detached()

    def path(
        self,
        lams: Any = None,
        n_lams: int = 100,
        lam_min_ratio: float | None = None,
        solver: str = "auto",
        tol: float = 1e-6,
        max_iter: int | None = None,
        max_time: float | None = None,
    ) -> Path[FitType]:
        """Fit at every one of `lams`, in the order given, each with its certificate.

        By default there are `n_lams`, evenly spaced in logarithm from `lam_max` down to
        `lam_min_ratio` of it: 0.01 if there are more features than rows, and 0.0001 if not.
        `max_iter` applies to each lam, and `max_time` to the whole path.
        """
        settings, compiled = Settings(tol, max_iter, max_time), self._compile(solver)
        lams = (
            self._grid(compiled.program, n_lams, lam_min_ratio) if lams is None else read_lams(lams)
        )
        fits = [
            self._fit(self._required(solution, lam), lam, compiled.program)
            for solution, lam in zip(compiled.solve(lams, settings), lams.tolist())
        ]
        return self._path(fits, {"solver": solver, "tol": tol, "max_iter": max_iter})

    def cv(
        self,
        lams: Any = None,
        folds: Any = 10,
        seed: int = 0,
        n_lams: int = 100,
        lam_min_ratio: float | None = None,
        **options: Any,
    ) -> CrossValidation[FitType]:
        """Choose lam by the mean held-out deviance. Each fold is standardised and fitted afresh.

        `folds` is a count, or a label for each row. Counted folds are shuffled by `seed`, and
        stratified by class. The grid and the other options are those of `path`.
        """
        rows = self._rows()
        if lams is None:
            lams = self._grid(self._compile("auto").program, n_lams, lam_min_ratio)
        return cross_validate(self, rows, read_lams(lams), folds, seed, options)

    def explain(self) -> str:
        """The terms that the compiler reads, and the solver that it chooses."""
        return explain(self.problem)

    def __repr__(self) -> str:
        lam = "" if self.lam.value is None else f", lam={float(self.lam.value):g}"
        return f"Model({self.method}{lam})"

    # What a kind of model supplies.

    @abstractmethod
    def _fit(self, solution: Solution, lam: float, program: Program) -> FitType:
        """Read the answer off a solution. It runs for every lam of a path, so must be quick."""

    def _path(self, fits: list[FitType], options: dict[str, Any]) -> Path[FitType]:
        return Path(fits, self, options)

    def _lam_min_ratio(self) -> float:
        return 0.01

    def _rows(self) -> Rows:
        """The rows that cross-validation splits."""
        raise ValueError(f"This {self.method} has no rows of data to cross-validate on.")

    def _training(self, weights: Array) -> Self:
        """The same method, with all that it learns from data learnt again under these weights."""
        raise NotImplementedError

    def _held_out(self, path: Path[FitType], rows: Indices) -> Array:
        """For each lam of a path from `_training`, the weighted mean error on these rows."""
        raise NotImplementedError

    def _compile(self, solver: str) -> Compiled:
        return compile_problem(self.problem, self.lam, solver)

    def _read_lam(self, lam: Any) -> float:
        if lam is None and self.lam.value is None:
            raise ValueError("lam is not set. Pass lam=..., or choose it with path() or cv().")
        return read_number(self.lam.value if lam is None else lam, "lam")

    def _grid(self, program: Program, count: int, ratio: float | None) -> Array:
        if not isinstance(count, Integral) or count < 1:
            raise ValueError(f"n_lams must be a positive integer, but it is {count!r}.")
        ratio = (
            self._lam_min_ratio()
            if ratio is None
            else read_number(ratio, "lam_min_ratio", 1e-300, 1)
        )
        start = program.grid_start()
        if start is None:
            raise ValueError("lam_max is not known for this penalty, so pass the lams yourself.")
        # Where nothing can enter, every lam gives the same fit, and any grid will do.
        return (start or 1.0) * ratio ** np.linspace(0, 1, count)

    @staticmethod
    def _required(solution: Solution, lam: float) -> Solution:
        if solution.status == cp.INFEASIBLE:
            raise NoOptimumError(
                "No optimum exists: the constraints contradict each other (infeasible)."
            )
        if solution.status == cp.UNBOUNDED:
            raise NoOptimumError(
                f"No optimum exists: the objective is unbounded below at lam = {lam:g}."
            )
        return solution


def lam_parameter(lam: Any) -> cp.Parameter:
    """A model's lam, checked."""
    parameter = cp.Parameter(nonneg=True, name="lam")
    parameter.save_value(None if lam is None else np.float64(read_number(lam, "lam")))
    return parameter
