"""Solving, explaining and certifying any CVXPY problem."""

import time
from collections.abc import Mapping
from typing import Any

import cvxpy as cp
import numpy as np
from numpy.typing import ArrayLike

from cvxpen.certificates.certificate import Certificate
from cvxpen.compiler.choose import Compiled, compile_problem
from cvxpen.compiler.program import Solution, Values
from cvxpen.dsl import private
from cvxpen.solvers.settings import Settings
from cvxpen.terms.matrices import dense


def solve(
    problem: cp.Problem,
    solver: str = "auto",
    tol: float = 1e-6,
    max_iter: int | None = None,
    max_time: float | None = None,
) -> Solution:
    """Solve a convex problem, and set its values, duals and status as CVXPY does.

    Args:
        problem: Any DCP problem. Its parameters must have values.
        solver: "auto" takes a fast solver if one accepts every term, and Clarabel otherwise.
            "fast" raises `UnsupportedError` rather than fall back. "conic" is the reference.
        tol: The status is "optimal" only if ``gap <= tol * scale``; see `Certificate`.
        max_iter: A limit on the solver's iterations.
        max_time: A limit in seconds, after which the best point so far is returned.
    """
    settings = Settings(tol, max_iter, max_time)
    return solve_compiled(compile_problem(problem, None, solver), 0.0, settings)


def solve_path(
    problem: cp.Problem,
    parameter: cp.Parameter,
    values: ArrayLike,
    solver: str = "auto",
    tol: float = 1e-6,
    max_iter: int | None = None,
    max_time: float | None = None,
) -> list[Solution]:
    """Solve at each value of a scalar parameter: a `Solution` for each, in the order given.

    Where the parameter weights penalties, the problem is compiled once and each solve starts from
    the last. The problem is left as a loop over the values would leave it: solved at the last.
    """
    settings, lams = Settings(tol, max_iter, max_time), np.asarray(values, float)
    if not isinstance(parameter, cp.Parameter) or all(
        p is not parameter for p in problem.parameters()
    ):
        raise ValueError(f"parameter must be a cvxpy.Parameter of the problem, not {parameter!r}.")
    if parameter.size != 1:
        raise ValueError(f"parameter must be a scalar, but its shape is {parameter.shape}.")
    if lams.ndim != 1 or not lams.size or not np.isfinite(lams).all():
        raise ValueError("values must be a non-empty list of finite numbers.")
    for lam in lams.min(), lams.max():
        if parameter.project(np.full(parameter.shape, lam)) != lam:
            raise ValueError(
                f"values holds {lam:g}, which the sign or bounds of {parameter.name()} forbid."
            )
    compiled = compile_problem(problem, parameter, solver)
    solutions = compiled.solve(lams, settings)
    _write_back(compiled, solutions[-1], lams[-1], settings)
    return solutions


def explain(problem: cp.Problem, solver: str = "auto") -> str:
    """The terms that were read and the solver chosen, or the term that blocks the fast route."""
    unset = [p for p in problem.parameters() if p.value is None and p.size == 1]
    compiled = compile_problem(problem, unset[0] if len(unset) == 1 else None, solver)
    program = compiled.program
    lines = [f"Route: {program.route}", f"Solver: {program.solver}, because {compiled.reason}"]
    terms = [f"  {line}" for line in program.describe()]
    return "\n".join(lines + ["Terms:"] * bool(terms) + terms)


def certify(problem: cp.Problem, tol: float = 1e-6) -> Certificate:
    """Judge the values that the problem's variables hold now, whoever produced them."""
    program = compile_problem(problem).program
    return program.certify(candidate_values(problem, {}), 0.0, Settings(tol))


def candidate_values(problem: cp.Problem, candidate: Mapping[cp.Variable, ArrayLike]) -> Values:
    """A checked value for each variable: the candidate's, or else the one that it holds."""
    given, values = {variable.id: value for variable, value in candidate.items()}, {}
    for variable in problem.variables():
        value: Any = given.pop(variable.id) if variable.id in given else variable.value
        if value is None:
            raise ValueError(f"The variable {variable.name()} has no value to judge.")
        value = dense(value) if hasattr(value, "toarray") else np.asarray(value)
        if value.squeeze().shape != tuple(extent for extent in variable.shape if extent != 1):
            raise ValueError(
                f"{variable.name()} has shape {variable.shape}, but its value has {value.shape}."
            )
        if not np.isfinite(value).all():
            raise ValueError(f"The value of {variable.name()} holds NaN or an infinite number.")
        values[variable.id] = value.reshape(variable.shape) + np.float64(0)
    if given:
        stranger = next(variable for variable in candidate if variable.id in given)
        raise ValueError(f"The candidate's {stranger.name()} is not a variable of the problem.")
    return values


def solve_compiled(compiled: Compiled, lam: float, settings: Settings) -> Solution:
    """Solve at one lam, and write the answer back to the problem."""
    solution = compiled.solve(np.array([lam]), settings)[0]
    _write_back(compiled, solution, lam, settings)
    return solution


def _write_back(compiled: Compiled, solution: Solution, lam: float, settings: Settings) -> None:
    problem, primal = compiled.problem, solution.primal
    values = {v.id: primal[v.id].spread(v.shape) for v in problem.variables() if primal}
    duals = solution.duals or compiled.program.duals(solution, lam)
    statistics = {
        "solver_name": f"cvxpen: {solution.solver}",
        "solve_time": time.monotonic() - settings.started,
        "num_iters": solution.iterations,
        "extra_stats": solution.certificate,
    }
    if compiled.parameter is not None:
        compiled.parameter.save_value(np.full(compiled.parameter.shape, lam)[()])
    private.write_back(problem, solution.status, solution.value, values, duals, statistics)


def _solve_method(problem: cp.Problem, **options: Any) -> float:
    return solve(problem, **options).value


cp.Problem.register_solve("cvxpen", _solve_method)
