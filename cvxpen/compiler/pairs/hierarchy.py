"""hierNet's problem as a lasso on the corners of its penalty."""

from abc import abstractmethod
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from cvxpen.certificates.certificate import Certificate
from cvxpen.compiler.pairs.declared import Declared, read_declared, unaccompanied
from cvxpen.compiler.pairs.program import PairProgram, scalar
from cvxpen.compiler.program import Entries, Program, Solution, Values
from cvxpen.compiler.reading import Reading
from cvxpen.dsl.pairs import HierarchyNorm
from cvxpen.solvers.settings import Settings
from cvxpen.solvers.working_set.path import Start
from cvxpen.solvers.working_set.schedule import Solved
from cvxpen.terms.pairs.hierarchy import HierarchyFeatures, Products
from cvxpen.terms.pairs.variates import ONES
from cvxpen.terms.vectors import Array, Indices


class Effects(NamedTuple):
    """A point of the problem. If there is an intercept, it is that of centred columns."""

    intercept: float
    beta: Array
    theta: sp.coo_array


class HierarchyProgram(PairProgram):
    """Coordinates are corners. A subclass says which variables hold the effects."""

    features: HierarchyFeatures

    @abstractmethod
    def write(self, effects: Effects) -> dict[int, Entries]:
        """The variables' values."""

    @abstractmethod
    def read(self, values: Values) -> Effects:
        """The effects that the variables' values stand for, made feasible."""

    @abstractmethod
    def charged(self, values: Values) -> tuple[float, float]:
        """The penalty of the variables' values as they stand, and their largest violation."""

    def describe(self) -> list[str]:
        features, form = self.features, self.features.form
        loss = self.describe_loss(len(features.variates.weights), features.variates.p)
        return [
            loss + ", with an intercept" * features.intercept,
            f"{'strong' if form.strong else 'weak'} hierarchy on {features.pairs.count} pairs"
            f"{' and the squares' * bool(form.square_share)}, "
            f"as a lasso on {features.count - 1} columns",
        ]

    def decode(self, coordinates: Indices, points: Array) -> list[dict[int, Entries]]:
        return [self.write(self._effects(coordinates, x)) for x in points]

    def encode(self, values: Values, lam: float) -> tuple[Start, float, float]:
        intercept, beta, theta = self.read(values)
        groups, x = self.features.scatter(beta, theta)
        if self.features.intercept:
            groups, x = np.append(0, groups), np.append(intercept - self.level, x)
        return Start(groups, x), 0.0, 1.0

    def certify(self, values: Values, lam: float, settings: Settings) -> Certificate:
        own, (_, beta, theta) = super().certify(values, lam, settings), self.read(values)
        penalty, violation = self.charged(values)
        # The variables may pay for more than their effects need, as when β⁺ and β⁻ are both large.
        waste = max(penalty - self.features.form.penalty(beta, theta), 0.0) * self.threshold(lam)
        gap = None if own.gap is None else own.gap + waste
        extent = float(self.features.form.budgets(beta, theta).max())
        return replace(own, gap=gap, infeasibility=float(violation), extent=extent)

    def threshold(self, lam: float) -> float:
        """What the penalty is multiplied by."""
        return float(self.rate @ (1, lam))

    def names(self, coordinates: Indices) -> list[str]:
        _, first, second, _ = self.features.corners(coordinates)
        columns = np.union1d(first, second).tolist()
        return ["the intercept" if j == ONES else f"column {j}" for j in columns]

    def solutions(self, solved: list[Solved], lams: Array, settings: Settings) -> list[Solution]:
        solutions, form = super().solutions(solved, lams, settings), self.features.form
        for k, (point, lam) in enumerate(zip(solved, lams.tolist())):
            # Corners that cancel cost the lasso more than they cost the declared problem.
            _, beta, theta = self._effects(point.coordinates, point.values)
            paid = self.features.costs[self.features.kinds(point.coordinates)] @ abs(point.values)
            saved = float(paid - form.penalty(beta, theta)) * self.threshold(lam)
            solutions[k] = replace(solutions[k], value=solutions[k].value - self.sign * saved)
        return solutions

    def _effects(self, coordinates: Indices, x: Array) -> Effects:
        intercept = x[coordinates == 0].sum() + self.level
        return Effects(intercept, *self.features.gather(coordinates, x))

    def feasible(self, theta: Array) -> sp.coo_array:
        """The nearest Θ that is symmetric, and zero on the diagonal, if it has to be."""
        form, found = self.features.form, sp.coo_array(theta)
        found = sp.coo_array((found + found.T) / 2) if form.strong else found
        found.data[found.row == found.col] *= bool(form.square_share)
        found.eliminate_zeros()
        return found


def lower_hierarchy(reading: Reading) -> Program | None:
    """The program of a problem with a `HierarchyNorm`."""
    declared = read_declared(reading, HierarchyNorm, allowed="symmetric")
    if declared is None:
        return None
    mains, products = declared.matrices
    if not (isinstance(products, Products) and mains is products.mains):
        raise unaccompanied(declared.norm)
    return DeclaredHierarchy(reading, declared.weighted(products.variates.weights), products)


class DeclaredHierarchy(HierarchyProgram):
    """The variables are the effects themselves."""

    def __init__(self, reading: Reading, declared: Declared, products: Products) -> None:
        self.intercept, (self.beta, self.theta) = declared.intercept, declared.variables
        form = products.hierarchy(strong=self.theta.attributes["symmetric"])
        self.features = HierarchyFeatures(products.variates, form, declared.rate, intercept=True)
        super().__init__(reading, declared.loss, declared.offset, self.features, declared.constant)

    def write(self, effects: Effects) -> dict[int, Entries]:
        intercept, beta, theta = effects
        places = theta.row.astype(np.intp) * len(beta) + theta.col
        slopes = {self.beta.id: Entries.of(beta), self.theta.id: Entries(places, theta.data)}
        return scalar(self.intercept, intercept) | slopes

    def read(self, values: Values) -> Effects:
        intercept = np.asarray(values[self.intercept.id]).item()
        return Effects(intercept, values[self.beta.id], self.feasible(values[self.theta.id]))

    def charged(self, values: Values) -> tuple[float, float]:
        form, theta = self.features.form, sp.coo_array(values[self.theta.id])
        return form.penalty(values[self.beta.id], theta), abs(theta - theta.T).max() * form.strong
