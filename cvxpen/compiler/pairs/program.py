"""What the programs of hierNet and glinternet do alike."""

import cvxpy as cp
import numpy as np

from cvxpen.compiler.program import Entries, Solution, Values
from cvxpen.compiler.reading import Reading
from cvxpen.compiler.working_set import WorkingSetProgram
from cvxpen.solvers.settings import Settings
from cvxpen.solvers.working_set.path import Start, solve_path
from cvxpen.solvers.working_set.schedule import Solved
from cvxpen.terms.losses import Loss
from cvxpen.terms.losses.squared import Squared
from cvxpen.terms.pairs.search import PairFeatures
from cvxpen.terms.regression import Regression
from cvxpen.terms.vectors import Array, Indices


class PairProgram(WorkingSetProgram):
    """Coordinate 0 is the intercept, less the `level` taken off a squared loss's target."""

    def __init__(
        self, reading: Reading, loss: Loss, offset: Array, features: PairFeatures, constant: Array
    ) -> None:
        self.variables = [unknown.variable for unknown in reading.unknowns]
        self.rate, self.level = features.rate, 0.0
        self._latest: Start | None = None
        if isinstance(loss, Squared):
            target, weights = loss.target - offset, features.variates.weights
            if features.intercept:
                reference = target[weights.argmax()]
                self.level = reference + weights @ (target - reference)
            loss, offset = Squared(loss.weights, target - self.level), np.zeros(len(offset))
        super().__init__(Regression(loss, offset, features), constant, reading.sign)

    def optimise(self, lams: Array, settings: Settings) -> list[Solved]:
        # A path may be asked for a stretch at a time, so each goes on from where the last ended.
        solved = solve_path(self.regression, lams, settings, self._latest)
        self._latest = Start(solved[-1].groups, solved[-1].values)
        return solved

    def loose_groups(self) -> Indices | None:
        return None if self.rate[0] else np.empty(0, np.intp)

    def values_of(self, solution: Solution) -> Values:
        return {variable.id: solution[variable] for variable in self.variables}

    def describe_loss(self, n: int, p: int) -> str:
        """The first line of a description."""
        return f"{type(self.regression.loss).__name__.lower()} loss on {n} x {p} data and its pairs"


def scalar(variable: cp.Variable, value: float) -> dict[int, Entries]:
    """The primal entry of a variable with one entry."""
    return {variable.id: Entries(np.zeros(1, np.intp), np.array([value]))}
