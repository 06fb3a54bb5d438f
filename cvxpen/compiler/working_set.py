"""What every program of the working-set solver does alike, however its columns are held."""

from abc import abstractmethod
from dataclasses import replace
from functools import cached_property
from itertools import groupby

import numpy as np

from cvxpen.certificates.certificate import Certificate
from cvxpen.certificates.gap import certify_points, transfer
from cvxpen.certificates.recession import escaping_coordinates
from cvxpen.compiler.program import CONIC_REACH, Entries, Program, Solution, Values, status_of
from cvxpen.errors import NoOptimumError
from cvxpen.solvers.settings import Settings
from cvxpen.solvers.working_set.lam_max import Onset, find_onset
from cvxpen.solvers.working_set.path import Start, solve_path
from cvxpen.solvers.working_set.schedule import Solved
from cvxpen.terms.points import evaluate
from cvxpen.terms.regression import Regression
from cvxpen.terms.vectors import Array, Indices

_SATURATED = 12.0  # a linear predictor this large may be on its way to infinity


class WorkingSetProgram(Program):
    """``sign * (regression + constant)``. A subclass maps variables to coordinates and back."""

    solver = "working set"

    def __init__(self, regression: Regression, constant: Array, sign: float) -> None:
        self.regression, self.constant, self.sign = regression, constant, sign

    @abstractmethod
    def decode(self, coordinates: Indices, points: Array) -> list[dict[int, Entries]]:
        """The variables' values at each row of points."""

    @abstractmethod
    def encode(self, values: Values, lam: float) -> tuple[Start, float, float]:
        """The nearest feasible point with the required groups, the distance to it, and its size."""

    @abstractmethod
    def values_of(self, solution: Solution) -> Values:
        """Each variable's value in full."""

    @abstractmethod
    def names(self, coordinates: Indices) -> list[str]:
        """What an error should call these coordinates."""

    def loose_groups(self) -> Indices | None:
        """The groups with a free coordinate or a fixed l1; None if the onset cannot be found."""
        return np.empty(0, np.intp)

    def optimise(self, lams: Array, settings: Settings) -> list[Solved]:
        """A point for each lam. A subclass may know a quicker form with the same objectives."""
        return solve_path(self.regression, lams, settings)

    def solve(self, lams: Array, settings: Settings) -> list[Solution]:
        solved = self.optimise(lams, settings)
        self._refuse_escape(solved[-1], lams[-1])
        return self.solutions(solved, lams, settings)

    def solutions(self, solved: list[Solved], lams: Array, settings: Settings) -> list[Solution]:
        """Solved points in the problem's own terms."""
        primals: list[dict[int, Entries]] = []
        for _, run in groupby(solved, lambda point: id(point.coordinates)):
            points = list(run)
            primals += self.decode(points[0].coordinates, np.array([p.values for p in points]))
        limited = settings.limited
        constants = (self.constant[0] + lams * self.constant[1]).tolist()
        return [
            Solution(
                status_of(point.certificate, limited),
                self.sign * (point.objective + constant),
                point.certificate,
                self.route,
                self.solver,
                point.iterations,
                primal,
            )
            for point, primal, constant in zip(solved, primals, constants)
        ]

    def certify(self, values: Values, lam: float, settings: Settings) -> Certificate:
        start, infeasibility, extent = self.encode(values, lam)
        point = self.judge(start, lam, settings)
        if not point.certificate.ok:
            point = self.witnessed(point, self.witness(start, lam, settings))
        return replace(point.certificate, infeasibility=infeasibility, extent=extent)

    def judge(self, start: Start, lam: float, settings: Settings) -> Solved:
        """A point with the certificate that it earns by itself."""
        (coordinates, restricted), lams = self.regression.restrict(start.groups), np.array([lam])
        points = evaluate(restricted, start.values[None])
        outside = self.regression.features.scan(points.residuals, lams, start.groups, 1).outside
        objectives, certificates = certify_points(restricted, points, lams, outside, settings.tol)
        point = Solved(start.groups, coordinates, start.values, objectives[0], certificates[0], 0)
        self._refuse_escape(point, lam)
        return point

    def witness(self, start: Start, lam: float, settings: Settings) -> Solved:
        """A point near `start` whose dual point is far better than the tolerance needs."""
        tight = Settings(tol=max(settings.tol * 1e-3, 1e-15))
        witness = solve_path(self.regression, np.array([lam]), tight, start)[0]
        self._refuse_escape(witness, lam)
        return witness

    @staticmethod
    def witnessed(point: Solved, witness: Solved) -> Solved:
        """The point, with its gap measured from the witness's dual point if that is closer."""
        excess = float(point.objective - witness.objective)
        return point._replace(certificate=transfer(point.certificate, excess, witness.certificate))

    def refine(self, solution: Solution, lam: float, settings: Settings) -> Solution:
        lams, solver = np.array([lam]), solution.solver
        witness = self.witness(self.encode(self.values_of(solution), lam)[0], lam, settings)
        cleaned = self.cleaned(solution, self.solutions([witness], lams, settings)[0], lam)
        point = self.witnessed(self.judge(self.encode(cleaned, lam)[0], lam, settings), witness)
        if (settings.tol < CONIC_REACH or not point.certificate.ok) and not settings.limited:
            certificate = replace(witness.certificate, tol=settings.tol)
            point, solver = witness._replace(certificate=certificate), f"{solver}, polished"
        refined = self.solutions([point], lams, settings)[0]
        duals = solution.duals if solver == solution.solver else self.duals(refined, lam)
        return replace(
            refined,
            route=solution.route,
            solver=solver,
            iterations=solution.iterations,
            duals=duals,
        )

    def cleaned(self, rough: Solution, exact: Solution, lam: float) -> Values:
        """The values of a conic answer, with the zeros of an exact one."""
        zeros = {key: value == 0 for key, value in self.values_of(exact).items()}
        return {key: np.where(zeros[key], 0.0, x) for key, x in self.values_of(rough).items()}

    def lam_max(self) -> float | None:
        return self._onset and self._onset.lam_max

    def grid_start(self, settings: Settings) -> float | None:
        return self._onset and self._onset.start

    @cached_property
    def _onset(self) -> Onset | None:
        loose = self.loose_groups()
        if loose is None:
            return None
        onset = find_onset(self.regression, loose)
        self._refuse_escape(onset.null, 1.0)
        return onset

    def _refuse_escape(self, point: Solved | Start, lam: float) -> None:
        if self.regression.loss.quadratic():
            return
        coordinates, restricted = self.regression.restrict(point.groups)
        if np.abs(evaluate(restricted, point.values[None]).eta).max() < _SATURATED:
            return
        if len(escaping := escaping_coordinates(restricted, lam)):
            names = self.names(coordinates[escaping])
            raise NoOptimumError(
                f"No optimum exists: the data are separated by {', '.join(names[:8])}"
                f"{', ...' * (len(names) > 8)}, which nothing penalises, so the loss keeps falling "
                "as the coefficients grow. Penalise, bound or remove what separates them."
            )
