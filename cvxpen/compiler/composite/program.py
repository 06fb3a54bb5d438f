"""A composite problem as a program."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import cvxpy as cp
import numpy as np

from cvxpen.certificates.certificate import Certificate
from cvxpen.certificates.composite import Audit
from cvxpen.certificates.gap import transfer
from cvxpen.compiler.composite.lowering import lower
from cvxpen.compiler.composite.separation import refuse_escape
from cvxpen.compiler.grid import search_start
from cvxpen.compiler.program import (
    Entries,
    Probe,
    Program,
    Solution,
    Values,
    refutes,
    status_of,
    without_optimum,
)
from cvxpen.compiler.reading import Reading
from cvxpen.errors import UnsupportedError
from cvxpen.solvers.composite.path import Solved, algorithms, settled, solve, solve_path
from cvxpen.solvers.settings import Settings
from cvxpen.terms.composite import Point
from cvxpen.terms.proximal import Function
from cvxpen.terms.proximal.custom import Custom
from cvxpen.terms.proximal.entrywise import Bounds
from cvxpen.terms.proximal.sets import Simplex
from cvxpen.terms.vectors import Array

_PROBED_ETA = 100.0


class CompositeProgram(Program):
    """Any sum of a smooth loss and functions with a prox."""

    budget: int | None = None  # iterations for each lam, after which another route would be quicker

    def __init__(self, reading: Reading) -> None:
        self.lowered, self.sign = lower(reading), reading.sign
        self.composite, self.coordinates = self.lowered.composite, self.lowered.coordinates
        self.solver = algorithms(self.composite)[0].name

    @property
    def reason(self) -> str:
        if self.solver == "active set":
            return "the loss is smooth, and the penalty is a sorted norm"
        if self.composite.smooth and not self.composite.coupled:
            return "the loss is smooth, and all else has one prox"
        if self.solver == "splitting":
            return "each term has a prox, but their sum has none"
        return "the terms have no joint prox, and all but the loss are piecewise linear"

    def describe(self) -> list[str]:
        composite, lines = self.composite, []
        if smooth := composite.smooth:
            name = type(smooth.loss).__name__.lower()
            lines.append(f"{name} loss on {smooth.design.n} x {smooth.design.edges[-1]} data")
        for k, (f, index) in enumerate(composite.direct.stages):
            lines.append(f"{'then ' * (k > 0)}{f.describe()} on {len(index)} coefficients")
        for f, rows in composite.squares + composite.coupled:
            lines.append(f"{f.describe()} on a {rows.height} x {rows.width} map")
        return lines + ["linear term"] * bool(composite.tilt.any())

    def solve(self, lams: Array, settings: Settings) -> list[Solution]:
        if self.lowered.box.empty:
            names = self.route, self.solver
            return [without_optimum(cp.INFEASIBLE, self.sign, *names, settings.tol)] * len(lams)
        solutions = []
        path = solve_path(self.composite, lams, settings, self.budget)
        for solved, lam in zip(path, lams.tolist()):
            solutions.append(self._solution(solved, lam, settings))
            if settings.progress:
                settings.progress(1)
        return solutions

    def _solution(self, solved: Solved, lam: float, settings: Settings) -> Solution:
        audit = solved.audit
        _verify_user_functions(audit)
        refuse_escape(audit.point, self.coordinates)
        entries = self._entries(audit.point.x)
        values = self.coordinates.by_variable(entries)
        return Solution(
            status_of(audit.certificate, settings.limited),
            self.sign * float(audit.point.objective + self.lowered.constant @ (1.0, lam)),
            audit.certificate,
            self.route,
            solved.algorithm,
            solved.iterations,
            {key: Entries.of(value) for key, value in values.items()},
            self._multipliers(audit, entries),
        )

    def _entries(self, x: Array) -> Array:
        """The variables' entries, with those at a bound exactly on it."""
        box, entries = self.lowered.box, self.coordinates.entries(x)
        for limits in box.lower, box.upper:
            held = np.flatnonzero(np.isfinite(limits))
            held = held[np.abs(entries[held] - limits[held]) <= 1e-15 * np.abs(entries[held])]
            entries[held] = limits[held]
        return entries

    def _multipliers(self, audit: Audit, entries: Array) -> Values:
        box, of, origins = self.lowered.box, self.coordinates.of, self.lowered.origins
        if not (box.bounds or any(origins)):
            return {}
        duals: dict[int, Any] = {}
        excess, stages = np.zeros(self.coordinates.size), audit.problem.direct.stages
        for k, (f, z, y) in enumerate(_subgradients(audit)):
            if origin := origins[k]:
                duals.update(origin.multipliers(f, z, y))
            if isinstance(f, Bounds | Simplex):
                excess[stages[k].index] += y - y.max() * isinstance(f, Simplex)
        binding = (entries == box.lower) | (entries == box.upper)
        shares = excess * self.coordinates.unit / np.maximum(np.bincount(of, binding), 1)
        return {**duals, **box.multipliers(entries, shares[of] * binding)}

    def certify(self, values: Values, lam: float, settings: Settings) -> Certificate:
        given = self.coordinates.flat(values)
        x = self.coordinates.nearest(given)
        certificate = _judged(x, self._witness(x, lam, settings), settings.tol).certificate
        extent = float(np.abs(given).max())
        asymmetry = float(np.abs(self.coordinates.entries(x) - given).max())
        if asymmetry > settings.tol * extent:
            return replace(certificate, infeasibility=asymmetry, extent=extent)
        return certificate

    def _witness(self, x: Array, lam: float, settings: Settings) -> Audit:
        """A point whose multipliers are far better than the tolerance needs."""
        start = settled(self.composite.at(lam).near(x))
        tight = Settings(max(1e-3 * settings.tol, 1e-13))
        witness = solve(start, algorithms(self.composite), tight).audit
        _verify_user_functions(witness)
        refuse_escape(witness.point, self.coordinates)
        return witness

    def refine(self, solution: Solution, lam: float, settings: Settings) -> Solution:
        shapes = {u.variable.id: (u.size,) for u in self.coordinates.unknowns}
        given = self.coordinates.flat({k: solution.primal[k].spread(s) for k, s in shapes.items()})
        x = self.coordinates.nearest(given)
        if settings.limited:
            return solution
        witness = self._witness(x, lam, settings)
        zeroed = witness.problem.direct.projected(np.where(witness.stepped == 0, 0.0, x))
        audit, solver = _judged(zeroed, witness, settings.tol), solution.solver
        if polished := not audit.certificate.ok:
            audit, solver = Audit(witness.point, settings.tol), f"{solver}, polished"
        refined = self._solution(Solved(audit, solver, solution.iterations), lam, settings)
        needless = not refined.certificate.ok or (polished and solution.certificate.ok)
        if needless and not refutes(refined, solution, self.sign):
            return solution
        duals = refined.duals if polished else solution.duals
        return replace(refined, route=solution.route, duals=duals)

    def probe(self, rng: np.random.Generator, lam: float) -> Probe:
        problem, coordinates = self.composite.at(lam), self.coordinates
        for entries in self._draws(rng):
            x = coordinates.nearest(entries)
            if problem.smooth and not problem.quadratic:  # a huge η overflows, or its terms cancel
                x = x / max(np.abs(problem.smooth.times(x)).max() / _PROBED_ETA, 1.0)
            point = Point(problem, x, [])
            if math.isfinite(point.objective):
                break
        else:
            raise UnsupportedError("no point was found at which to check the reading")
        entries = coordinates.entries(point.x)
        residuals = {
            b.condition.constraint.id: b.residual(entries) for b in self.lowered.box.bounds
        }
        functions = [f for f, _ in (*problem.direct.stages, *problem.coupled)]
        arguments = [point.x[index] for _, index in problem.direct.stages] + point.arguments
        for origin, f, z in zip(self.lowered.origins, functions, arguments):
            residuals.update(origin.residuals(f, z) if origin else {})
        summands = [*point.summands, *(self.lowered.constant * (1.0, lam))]
        return Probe(coordinates.by_variable(entries), summands, residuals)

    def _draws(self, rng: np.random.Generator) -> Iterator[Array]:
        """Entries of either sign; then positive ones, with heavy diagonals in square matrices."""
        size = len(self.coordinates.of)
        yield rng.uniform(0.5, 1.5, size) * rng.choice((-1.0, 1.0), size) / math.sqrt(size)
        for _ in range(40):
            entries = rng.uniform(0.5, 1.5, size) / size
            for value in self.coordinates.by_variable(entries).values():
                if value.ndim == 2 and len(value) == len(value.T):
                    value += np.eye(len(value))
                value *= 10 ** rng.uniform(-1, 1)
            yield entries

    def lam_max(self) -> float | None:
        return self._lam_max

    def grid_start(self, settings: Settings) -> float | None:
        known = self._lam_max
        return search_start(self, settings) if known is None or known == math.inf else known

    @cached_property
    def _lam_max(self) -> float | None:
        """The dual norm of the gradient at the null fit, if lam weights a norm and nothing else."""
        composite, problem = self.composite, self.composite.at(1.0)
        fixed = any(f.weights[0].any() for f, _ in composite.direct.stages if not f.constrains)
        shifted = any(rows.offset.any() for _, rows in composite.squares)
        if fixed or shifted or composite.coupled or composite.tilt.any():
            return None
        loose = problem.loose
        if not (problem.direct.homogeneous and loose) or loose.reached.any():
            return None
        null = settled(problem.origin())
        refuse_escape(null, self.coordinates)
        pull = null.descent
        return float(problem.direct.gauge(pull - loose.flats @ pull @ loose.flats))


def _judged(x: Array, witness: Audit, tol: float) -> Audit:
    """Any point, judged by a witness's multipliers."""
    with np.errstate(all="ignore"):
        audit = Audit(Point(witness.problem, x, witness.duals), tol)
        own, lent = audit.certificate, witness.certificate
    excess = audit.point.objective - witness.point.objective
    excess = excess if math.isfinite(excess) else math.inf
    if lent.gap is not None:
        audit.certificate = transfer(own, excess, lent)
    elif own.gap is None:
        # With the witness's multipliers, a feasible point's excess is its complementarity residual.
        residual = max(lent.kkt_residual, excess / max(lent.scale, 1e-300))
        audit.certificate = replace(own, kkt_residual=min(own.kkt_residual, residual))
    return audit


def _subgradients(audit: Audit) -> Iterator[tuple[Function, Array, Array]]:
    """Each stage and coupled block, with its argument and its multiplier."""
    direct, x = audit.problem.direct, audit.point.x
    shares = direct.subgradients(x + audit.step * audit.pull, audit.step)
    yield from ((f, x[index], y) for (f, index), y in zip(direct.stages, shares))
    yield from zip((f for f, _ in audit.problem.coupled), audit.point.arguments, audit.duals)


def _verify_user_functions(audit: Audit) -> None:
    problem = audit.problem
    if any(isinstance(f, Custom) for f, _ in (*problem.direct.stages, *problem.coupled)):
        for f, z, y in _subgradients(audit):
            if isinstance(f, Custom) and (z.any() or y.any()):
                step = math.sqrt(z @ z / (y @ y)) if z.any() and y.any() else audit.step
                f.verify(z + step * y, step)
