"""A log-det problem on the graphical solver."""

import math
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from cvxpen.certificates.certificate import Certificate
from cvxpen.certificates.log_det import Evidence, assess
from cvxpen.compiler.conic import ConicProgram
from cvxpen.compiler.log_det.constraints import Constraints
from cvxpen.compiler.log_det.matrix import MatrixVariable
from cvxpen.compiler.log_det.objective import Objective
from cvxpen.compiler.program import Entries, Probe, Program, Solution, Values, status_of
from cvxpen.compiler.reading import Reading
from cvxpen.dsl.private import LogDet
from cvxpen.errors import UnsupportedError
from cvxpen.solvers.graphical import GraphicalSolution, GraphicalSolver
from cvxpen.solvers.graphical.onset import find_onset
from cvxpen.solvers.settings import Settings
from cvxpen.terms.blocks import inverse, inverse_blocks
from cvxpen.terms.graphical import Graphical, Stack
from cvxpen.terms.missing_edges import Shortlist, shortlist
from cvxpen.terms.packed import Packed
from cvxpen.terms.vectors import Array


def lower_log_det(reading: Reading) -> Program | None:
    """The program of a problem that has a ``log_det`` term."""
    present = any(isinstance(term.atom, LogDet) for term in reading.objective.terms)
    return LogDetProgram(reading) if present else None


class LogDetProgram(Program):
    """``sign * (constant + weight * graphical lasso)``."""

    solver = "graphical"

    def __init__(self, reading: Reading) -> None:
        self.sign, self.theta = reading.sign, MatrixVariable(reading)
        self.objective = Objective(reading.objective, self.theta)
        self.constraints = Constraints(reading.conditions, self.theta)
        self.problem, self.parameter = reading.problem, reading.reader.parameter
        self._lone: GraphicalSolution | None = None  # the last solution, unless of a path

    def describe(self) -> list[str]:
        name, p, penalty = self.theta.variable.name(), self.theta.p, self.objective.penalty
        lines = [f"-log det {name} + trace(S {name}), where {name} is {p} x {p}"]
        if penalty:
            diagonal = "penalised" if self._diagonal(1.0).any() else "free"
            lines.append(f"weighted L1 penalty on the entries, with the diagonal {diagonal}")
        if pairs := len(self.constraints.cells) // 2:
            lines.append(f"{pairs} pair{'s' * (pairs > 1)} forced to zero")
        if any(np.any(floor.shift) for floor in self.constraints.floors):
            lines.append("a lower limit on the eigenvalues, which sends it to Clarabel if it binds")
        return lines

    def at(self, lam: float) -> Graphical:
        """The numbers at one lam."""
        return self.along(np.array([lam])).at(0)

    def along(self, lams: Array) -> Stack:
        """The numbers at each lam."""
        objective, p = self.objective, self.theta.p
        mix = 1, lams if len(lams) > 1 else lams[0]  # A lone factor of one spares a copy.
        S, variances = objective.total(objective.linear, mix)
        penalty, diagonal = objective.total(objective.penalty, mix)
        S = S if S.shape[-2] == p else np.zeros((p, p))
        variances = np.add(variances, diagonal, out=np.empty((len(lams), p)))
        return Stack.of(S, variances, self._forced(penalty), objective.labels)

    def _forced(self, penalty: Array) -> Array:
        if len(cells := self.constraints.cells):
            p = self.theta.p
            penalty = np.broadcast_to(penalty, (*penalty.shape[:-2], p, p)).copy()
            penalty.reshape(-1, p * p)[:, cells] = np.inf
        return penalty

    def _diagonal(self, lam: float) -> Array:
        return self.objective.total(self.objective.penalty, (1, lam))[1]

    def solve(self, lams: Array, settings: Settings) -> list[Solution]:
        solutions, found = [], None
        for lam, found in zip(lams.tolist(), GraphicalSolver(settings).follow(self.along, lams)):
            self._check_floors(found)
            certificate = self._certificate(found.evidence, settings)
            solution = Solution(
                status_of(certificate, settings.limited),
                self._value(found.evidence, lam),
                certificate,
                self.route,
                self.solver,
                found.sweeps,
                self._primal(found.precision),
                self._multipliers(found) if self.problem.constraints else {},
            )
            solutions.append(solution)
            if settings.progress:
                settings.progress(1)
        self._lone = found if len(lams) == 1 else None
        return solutions

    def shortlist(self, precision: Packed, lam: float, count: int) -> Shortlist:
        """The numbers at Θ's entries, and at the `count` missing edges nearest to coming in."""
        found = self._lone
        if found and found.precision.values is precision.values:  # Its W spares an inversion.
            return shortlist(found.problem, precision, zip(found.blocks, found.duals), count)
        return shortlist(self.at(lam), precision, inverse_blocks(precision), count)

    def certify(self, values: Values, lam: float, settings: Settings) -> Certificate:
        given, problem = np.asarray(values[self.theta.variable.id], float), self.at(lam)
        precision = self._feasible(given)
        evidence = assess(problem, Packed.of(precision))
        if self.theta.symmetric or self.constraints.symmetries:
            violation = np.abs(given - precision).max()
        else:  # Asymmetry is allowed, but it costs penalty.
            violation = np.abs(given.flat[self.constraints.cells]).max(initial=0)
            weights = np.where(np.isinf(problem.penalty), 0, problem.penalty)
            excess = float(np.sum(weights * (np.abs(given) - np.abs(precision))))
            evidence = evidence.worse_by(excess)
        violation = max(violation, self.constraints.shortfall(lambda: precision))
        try:
            certificate = self._certificate(self._witnessed(evidence, problem, settings), settings)
        except UnsupportedError:
            return ConicProgram(self.problem, self.parameter).certify(values, lam, settings)
        return replace(certificate, infeasibility=float(violation), extent=np.abs(given).max())

    def refine(self, solution: Solution, lam: float, settings: Settings) -> Solution:
        """Set an entry to zero where the dual's slack is larger, on the scale of correlations."""
        problem, variable = self.at(lam), self.theta.variable
        precision = self._feasible(solution.primal[variable.id].spread(variable.shape))
        if (W := inverse(precision)) is None:
            return solution
        size = np.outer(precision.diagonal(), precision.diagonal())
        slack = (problem.penalty - np.abs(W - problem.S)) * size > np.abs(precision)
        np.fill_diagonal(slack, False)
        for candidate in np.where(slack & slack.T, 0, precision), precision:
            sparse = Packed.of(candidate)
            try:
                evidence = self._witnessed(assess(problem, sparse), problem, settings)
            except UnsupportedError:
                break
            certificate = self._certificate(evidence, settings)
            if certificate.ok and not self.constraints.shortfall(sparse.toarray):
                value, primal = self._value(evidence, lam), self._primal(sparse)
                status = status_of(certificate, settings.limited)
                return replace(
                    solution, status=status, value=value, certificate=certificate, primal=primal
                )
        return solution

    def probe(self, rng: np.random.Generator, lam: float) -> Probe | None:
        objective, constraints, p = self.objective, self.constraints, self.theta.p
        if not (objective.spelled_out or constraints.floors or constraints.symmetries):
            return None
        (S, variances), (penalty, diagonal) = (
            objective.total(parts, (1, lam)) for parts in (objective.linear, objective.penalty)
        )
        # Small entries keep the point definite, and the units give every term a like size.
        noise = np.triu(rng.uniform(0.2, 0.8, (p, p)) * rng.choice([-1, 1], (p, p)), 1) / p
        units = np.where(variances + diagonal > 0, variances + diagonal, 1) ** -0.5
        off = (noise + noise.T) * np.outer(units, units)
        point = off + np.diag(rng.uniform(1, 2, p) * units**2)
        summands = [
            -np.linalg.slogdet(point)[1],
            np.sum(S * off) + variances @ point.diagonal(),
            np.sum(penalty * np.abs(off)) + diagonal @ point.diagonal(),
        ]
        summands = [objective.constant @ (1, lam), *(objective.weight * s for s in summands)]
        return Probe({self.theta.variable.id: point}, summands, constraints.residuals(point))

    def lam_max(self) -> float | None:
        return self._onset

    @cached_property
    def _onset(self) -> float | None:
        objective = self.objective
        moving = objective.total(objective.linear, (0, 1))[0]
        fixed = objective.total(objective.penalty, (1, 0))[0]
        for matrix in moving, fixed:
            if np.count_nonzero(matrix) > np.count_nonzero(matrix.diagonal()):
                return None
        return find_onset(self.at)

    def _check_floors(self, found: GraphicalSolution) -> None:
        if self.constraints.floors and self.constraints.shortfall(found.precision.toarray):
            raise UnsupportedError("the lower limit on the eigenvalues binds")

    def _multipliers(self, found: GraphicalSolution) -> dict[int, Any]:
        cells = self.constraints.cells
        pull = found.dual_at(cells) - found.problem.S.flat[cells]
        return self.constraints.multipliers(self.objective.weight * pull)

    def _feasible(self, given: Array) -> Array:
        precision = (given + given.T) / 2
        precision.flat[self.constraints.cells] = 0
        return precision

    def _witnessed(self, evidence: Evidence, problem: Graphical, settings: Settings) -> Evidence:
        """Where a point's own inverse does not prove it optimal, measure from a solved one."""
        if evidence.certificate(settings.tol).ok or not math.isfinite(evidence.objective):
            return evidence
        tight = Settings(max(settings.tol * 1e-3, 1e-15))
        self._check_floors(found := GraphicalSolver(tight).solve(problem))
        return evidence.against(found.evidence)

    def _certificate(self, evidence: Evidence, settings: Settings) -> Certificate:
        return evidence.certificate(settings.tol, self.objective.weight)

    def _value(self, evidence: Evidence, lam: float) -> float:
        weight, (fixed, moving) = self.objective.weight, self.objective.constant.tolist()
        return self.sign * float(weight * evidence.objective + fixed + lam * moving)

    def _primal(self, precision: Packed) -> dict[int, Entries]:
        return {self.theta.variable.id: Entries(precision.cells, precision.values)}
