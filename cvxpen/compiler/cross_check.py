"""Comparing the fast route, the conic route and anyone's answer to one problem."""

import math
import time
from collections.abc import Mapping
from dataclasses import dataclass

import cvxpy as cp
import numpy as np
from numpy.typing import ArrayLike

from cvxpen.certificates.certificate import Certificate
from cvxpen.compiler.choose import compile_problem
from cvxpen.compiler.conic import ConicProgram
from cvxpen.compiler.interface import candidate_values
from cvxpen.compiler.program import Values
from cvxpen.dsl.private import holding
from cvxpen.solvers.settings import Settings


@dataclass(frozen=True, repr=False)
class CrossCheck:
    """Each mapping has the keys "conic", "fast" (if a fast solver applies) and "candidate".

    Attributes:
        objectives: The problem's own objective at each answer.
        distances: The largest difference of any entry from the conic answer. Minimisers need not
            be unique, so this does not count towards `ok`.
        times: Seconds for each solve.
        certificates: The evidence for each answer.
        failures: What does not hold, and by how much.
    """

    objectives: dict[str, float]
    distances: dict[str, float]
    times: dict[str, float]
    certificates: dict[str, Certificate]
    failures: list[str]

    @property
    def ok(self) -> bool:
        """Whether every answer is certified, and all objectives agree to the tolerance."""
        return not self.failures

    def __repr__(self) -> str:
        lines = [f"Cross-check: {'ok' if self.ok else 'FAILED'}"]
        lines.append(f"  {'':9} {'objective':>18} {'distance':>9} {'seconds':>8}")
        for name, objective in self.objectives.items():
            seconds = f"{self.times[name]:.4f}" if name in self.times else ""
            lines.append(f"  {name:9} {objective:18.12g} {self.distances[name]:9.1e} {seconds:>8}")
        return "\n".join(lines + [f"  {failure}" for failure in self.failures])


def cross_check(
    problem: cp.Problem, candidate: Mapping[cp.Variable, ArrayLike] | None = None, tol: float = 1e-6
) -> CrossCheck:
    """Solve by both routes, and compare them with each other and with ``{variable: value}``.

    The conic answer is Clarabel's own, untouched by any fast solver. The problem is left as it was.
    """
    program, variables = compile_problem(problem).program, problem.variables()
    points: dict[str, Values] = {}
    objectives, times, certificates, failures = {}, {}, {}, []
    given = None if candidate is None else candidate_values(problem, candidate)
    for name, route in {"conic": ConicProgram(problem, None), program.route: program}.items():
        settings = Settings(tol)
        solution = route.solve(np.zeros(1), settings)[0]
        times[name] = time.monotonic() - settings.started
        objectives[name], certificates[name] = solution.value, solution.certificate
        if solution.primal:
            points[name] = {variable.id: solution[variable] for variable in variables}
        else:
            failures.append(f"{name}: the problem is {solution.status}")
    if given is not None:
        points["candidate"] = given
        certificates["candidate"] = program.certify(given, 0.0, Settings(tol))
    for name, point in points.items():
        with holding({variable: point[variable.id] for variable in variables}):
            objectives[name] = float(problem.objective.value)
        failures += [f"{name}: {failure}" for failure in certificates[name].failures]

    distances = dict.fromkeys(objectives, math.nan)
    for name, objective in objectives.items():
        pair = certificates[name], certificates["conic"]
        allowed = sum(tol * certificate.scale + certificate.rounding for certificate in pair)
        if objective != objectives["conic"] and not abs(objective - objectives["conic"]) <= allowed:
            failures.append(f"{name}: objective is off by {objective - objectives['conic']:.2e}")
        if name in points and "conic" in points:
            differences = (points[name][v.id] - points["conic"][v.id] for v in variables)
            distances[name] = max(float(np.abs(d).max(initial=0.0)) for d in differences)
    return CrossCheck(objectives, distances, times, certificates, failures)
