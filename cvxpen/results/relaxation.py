"""Relaxed refits (Meinshausen, 2007): keep what a fit selected, and shrink it less."""

from itertools import groupby

import cvxpy as cp
import numpy as np

from cvxpen.compiler.choose import Compiled, compile_problem
from cvxpen.compiler.program import Solution
from cvxpen.errors import NoOptimumError, UnsupportedError
from cvxpen.solvers.settings import Settings
from cvxpen.terms.vectors import Array


def relaxed(
    compiled: Compiled, solutions: list[Solution], lams: Array, relax: float, settings: Settings
) -> list[Solution]:
    """Solve again at (1 - relax) · lam, with what each solution left out held at zero."""
    problem, refits = compiled.problem, list[Solution]()
    penalised = _penalised(problem, compiled.parameter)
    # A model that is quick only through its structure could exhaust the memory as cones.
    solver = "fast" if compiled.program.route == "fast" else compiled.solver

    def support(k: int) -> list[list[int]]:
        entries = (solutions[k].primal[variable.id] for variable in penalised)
        return [positions[values != 0].tolist() for positions, values in entries]

    for kept, run in groupby(range(len(lams)), support):
        alike = lams[list(run)]
        zeros = [_zero_but(v, index) for v, index in zip(penalised, kept) if len(index) < v.size]
        restricted = type(problem)(problem.objective, problem.constraints + zeros)
        try:
            again = compile_problem(restricted, compiled.parameter, solver)
            refits += again.solve((1 - relax) * alike, settings)
        except UnsupportedError:
            raise UnsupportedError(
                'No fast solver accepts the relaxed form of this model. Pass solver="conic".'
            ) from None
        except NoOptimumError as error:
            raise NoOptimumError(
                f"The refit at lam = {alike[0]:.4g} needs relax < 1. {error}"
            ) from None
    return refits


def _penalised(problem: cp.Problem, lam: cp.Parameter | None) -> list[cp.Variable]:
    terms = [t for t in problem.objective.expr.args if any(p is lam for p in t.parameters())]
    return list({v.id: v for term in terms for v in term.variables()}.values())


def _zero_but(variable: cp.Variable, kept: list[int]) -> cp.Constraint:
    out = np.ones(variable.shape, bool)
    out.flat[kept] = False
    return (variable if out.all() else variable[out]) == 0
