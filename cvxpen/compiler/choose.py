"""Choosing a solver: the first that accounts for every term, or else the conic route."""

from dataclasses import dataclass, replace
from functools import cached_property

import cvxpy as cp
import numpy as np

from cvxpen.certificates.certificate import Certificate
from cvxpen.compiler.checks import agrees, check_problem
from cvxpen.compiler.composite.program import CompositeProgram
from cvxpen.compiler.cone_size import measure
from cvxpen.compiler.conic import ConicProgram
from cvxpen.compiler.grid import search_start
from cvxpen.compiler.lowerings import lowerings
from cvxpen.compiler.program import CONIC_REACH, Program, Solution, Values, refutes
from cvxpen.compiler.reading import read, sense
from cvxpen.dsl.private import holding
from cvxpen.errors import CompilerWarning, ConvergenceWarning, UnsupportedError, warn
from cvxpen.solvers.settings import Settings
from cvxpen.terms.garbage import uncollected
from cvxpen.terms.vectors import Array

_LOST = 1e-2  # a relative gap that more than rounding must have caused
SOLVERS = ("auto", "fast", "conic")


@dataclass(frozen=True)
class Compiled:
    """A problem, the program chosen for it, and why."""

    problem: cp.Problem
    parameter: cp.Parameter | None
    solver: str
    program: Program
    reason: str

    def solve(self, lams: Array, settings: Settings) -> list[Solution]:
        """Solve at each lam, in any order, and warn once of those left without a certificate."""
        given = lams.tolist()
        falling = sorted(set(given), reverse=True)
        try:
            solutions = self.program.solve(np.array(falling), settings)
        except UnsupportedError:  # some obstacles show only in the answer
            if self.solver == "fast":
                raise
            solutions = self._conic.solve(np.array(falling), settings)
        if {solution.status for solution in solutions} != {cp.OPTIMAL}:
            solutions = [self._rescued(s, lam, settings) for s, lam in zip(solutions, falling)]
            _warn_if_unfinished(solutions, falling)
        return list(map(dict(zip(falling, solutions)).__getitem__, given))

    @cached_property
    def _conic(self) -> ConicProgram:
        return ConicProgram(self.problem, self.parameter)

    def _rescued(self, solution: Solution, lam: float, settings: Settings) -> Solution:
        """Hand a stalled solve over to cones, which can also prove that there is no optimum."""
        stalled = solution.status == cp.OPTIMAL_INACCURATE and solution.route == "fast"
        if not (stalled and self.solver == "auto" and self._conic.size.solvers()):
            return solution
        certificate = solution.certificate
        reachable = not replace(certificate, tol=max(certificate.tol, CONIC_REACH)).ok
        lost = certificate.gap is None or not replace(certificate, tol=_LOST).ok
        if not (lost or (reachable and isinstance(self.program, CompositeProgram))):
            return solution
        conic = self._conic.solve(np.array([lam]), replace(settings, progress=None))[0]
        refused = not conic.certificate.ok or refutes(solution, conic, sense(self.problem))
        return solution if conic.primal and refused else conic


def _warn_if_unfinished(solutions: list[Solution], lams: list[float]) -> None:
    unfinished = [k for k, s in enumerate(solutions) if s.primal and s.status != cp.OPTIMAL]
    if unfinished:
        first = solutions[unfinished[0]]
        where = f" at {len(unfinished)} of {len(lams)} lams, first at {lams[unfinished[0]]:.6g}"
        cause = "reached max_iter or max_time" if first.status == cp.USER_LIMIT else "stalled"
        warn(
            f"The answer is not certified optimal{where * (len(lams) > 1)}: "
            f"{'; '.join(first.certificate.failures)}. The solver ({first.solver}) {cause}.",
            ConvergenceWarning,
        )


@uncollected()  # reading thousands of terms would set off a search of the whole heap
def compile_problem(
    problem: cp.Problem, parameter: cp.Parameter | None = None, solver: str = "auto"
) -> Compiled:
    """Check a problem and choose its program, which is a function of the scalar `parameter`."""
    if solver not in SOLVERS:
        raise ValueError(f"solver must be one of {', '.join(map(repr, SOLVERS))}, not {solver!r}.")
    check_problem(problem, parameter)
    try:
        program = _specialise(problem, parameter)
    except UnsupportedError as obstacle:
        if solver == "fast":
            raise UnsupportedError(
                f'No fast solver accepts this problem: {obstacle}. Use solver="auto" to fall '
                "back on the conic route."
            ) from None
        return Compiled(problem, parameter, solver, ConicProgram(problem, parameter), str(obstacle))
    if solver == "auto" and isinstance(program, CompositeProgram) and program.solver == "splitting":
        program.budget = measure(problem).splitting_budget
    if solver == "conic":
        conic = ConicProgram(problem, parameter, program)
        return Compiled(problem, parameter, solver, conic, "it was asked for")
    return Compiled(problem, parameter, solver, program, program.reason)


def _specialise(problem: cp.Problem, parameter: cp.Parameter | None) -> Program:
    try:
        return _lower(problem, parameter)
    except UnsupportedError:
        if parameter is None:
            raise
        return _Recompiled(problem, parameter)


def _lower(problem: cp.Problem, parameter: cp.Parameter | None) -> Program:
    reading, obstacle = read(problem, parameter), None
    for lowering in lowerings(reading):
        try:
            program = lowering(reading)
        except UnsupportedError as error:
            obstacle = error  # each lowering is more general than the last, and gets further
            continue
        if program is None:
            continue
        if agrees(program, problem, parameter):
            return program
        warn(
            f"The form compiled for the {program.solver} solver disagrees with the problem at a "
            "test point, so it is not used. Please report this.",
            CompilerWarning,
        )
        raise UnsupportedError("the compiled form disagrees with the problem at a test point")
    raise obstacle or UnsupportedError("no solver knows its terms")


class _Recompiled(Program):
    """A problem whose parameter is more than a weight on the penalty: compiled at each value."""

    def __init__(self, problem: cp.Problem, parameter: cp.Parameter) -> None:
        self.problem, self.parameter = problem, parameter
        self.sample = self._at(-1.0 if parameter.is_nonpos() else 1.0)
        self.solver = self.sample.solver

    def _at(self, lam: float) -> Program:
        with holding({self.parameter: lam}):
            return _lower(self.problem, None)

    def describe(self) -> list[str]:
        return self.sample.describe()

    def solve(self, lams: Array, settings: Settings) -> list[Solution]:
        return [self._solve_at(lam, settings) for lam in lams.tolist()]

    def _solve_at(self, lam: float, settings: Settings) -> Solution:
        program = self._at(lam)
        solution = program.solve(np.zeros(1), settings)[0]
        return replace(solution, duals=program.duals(solution, 0.0))

    def grid_start(self, settings: Settings) -> float | None:
        return search_start(self, settings)

    def certify(self, values: Values, lam: float, settings: Settings) -> Certificate:
        return self._at(lam).certify(values, 0.0, settings)

    def refine(self, solution: Solution, lam: float, settings: Settings) -> Solution:
        return self._at(lam).refine(solution, 0.0, settings)
