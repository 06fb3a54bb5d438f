"""The route that any convex problem can take: CVXPY's own reduction to cones, then a solver."""

import math
from dataclasses import replace
from functools import cached_property

import cvxpy as cp
import numpy as np

from cvxpen.certificates.certificate import Certificate
from cvxpen.certificates.cones import ConeProgram
from cvxpen.compiler.cone_size import ConeSize, measure
from cvxpen.compiler.grid import search_start
from cvxpen.compiler.program import (
    Balance,
    Entries,
    Program,
    Solution,
    Values,
    status_of,
    without_optimum,
)
from cvxpen.compiler.reading import sense
from cvxpen.compiler.reduction import reduced
from cvxpen.dsl.private import ConeData, holding
from cvxpen.solvers.conic import solve_cones
from cvxpen.solvers.settings import Settings
from cvxpen.terms.matrices import dense
from cvxpen.terms.vectors import Array


class ConicProgram(Program):
    """The user's problem as it stands. Any `structure` that was found judges the answer."""

    route = "conic"

    def __init__(
        self, problem: cp.Problem, parameter: cp.Parameter | None, structure: Program | None = None
    ) -> None:
        self.problem, self.parameter, self.structure = problem, parameter, structure
        self.smaller, self.reductions = reduced(problem, parameter)
        self.solver = "SCS" if self.size.prefers_scs else "Clarabel"

    @cached_property
    def size(self) -> ConeSize:
        return measure(self.smaller)

    def describe(self) -> list[str]:
        lines = (self.structure.describe() if self.structure else []) + self.reductions
        if self.size.prefers_scs:
            lines.append(f"semidefinite cone of order {max(self.size.orders)}, slow for Clarabel")
        return lines + ([] if self.size.solvers() else [str(self.size.refusal())])

    def solve(self, lams: Array, settings: Settings) -> list[Solution]:
        solutions = []
        for lam in lams.tolist():
            solutions.append(self._solve_at(lam, settings))
            if settings.progress:
                settings.progress(1)
        return solutions

    def _solve_at(self, lam: float, settings: Settings) -> Solution:
        problem, solvers = self.problem, self.size.solvers()
        if not problem.variables():
            raise ValueError("The problem has no variables.")
        if not solvers:
            raise self.size.refusal()
        with holding({self.parameter: lam}):
            data = ConeData(self.smaller)
            cones = ConeProgram(data.P, data.q, data.A, data.b, data.dims)
            found = solve_cones(cones, data.clarabel_cones(), solvers, settings)
            names = self.route, found.solver
            if found.proof:
                return without_optimum(found.proof, sense(problem), *names, settings.tol)
            values, duals = data.invert(np.nan_to_num(found.x), found.z)
            arrays = {v: _array(values[v.id]).reshape(v.shape) for v in problem.variables()}
            with holding(arrays), np.errstate(all="ignore"):
                value = float(problem.objective.value)
        status = status_of(found.certificate, settings.limited)
        primal = {variable.id: Entries.of(array) for variable, array in arrays.items()}
        solution = Solution(
            status, value, found.certificate, *names, found.iterations, primal, duals
        )
        return self.structure.refine(solution, lam, settings) if self.structure else solution

    def certify(self, values: Values, lam: float, settings: Settings) -> Certificate:
        """How far a point is from feasible, and from the value of a solution that we certify."""
        if self.structure:
            return self.structure.certify(values, lam, settings)
        problem, witness = self.problem, self._solve_at(lam, settings)
        if not witness.primal:  # no point is optimal
            return witness.certificate
        arrays = {variable: np.asarray(values[variable.id]) for variable in problem.variables()}
        with holding({self.parameter: lam, **arrays}), np.errstate(all="ignore"):
            excess = sense(problem) * (float(problem.objective.value) - witness.value)
            violations = [np.max(c.violation(), initial=0.0) for c in problem.constraints]
            violations += [
                np.abs(_array(v.project(x)) - x).max(initial=0.0) for v, x in arrays.items()
            ]
        own = witness.certificate
        # With the witness's multipliers, a feasible point's excess is its complementarity residual.
        residual = math.inf if math.isnan(excess) else max(own.kkt_residual, excess / own.scale)
        extent = max(float(np.abs(x).max(initial=0.0)) for x in arrays.values())
        return replace(
            own, kkt_residual=residual, infeasibility=float(np.max(violations)), extent=extent
        )

    def lam_max(self) -> float | None:
        return self.structure.lam_max() if self.structure else None

    def grid_start(self, settings: Settings) -> float | None:
        if not self.size.solvers():  # before the data are read for a grid that is of no use
            raise self.size.refusal()
        return (
            self.structure.grid_start(settings) if self.structure else search_start(self, settings)
        )

    def balance(self, solution: Solution, variable: cp.Variable, lam: float) -> Balance | None:
        return self.structure.balance(solution, variable, lam) if self.structure else None


def _array(value: object) -> Array:
    return np.asarray(value) if np.isscalar(value) else np.asarray(dense(value))
