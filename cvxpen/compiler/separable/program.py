"""A loss and a separable penalty on listed columns, as a program."""

from dataclasses import replace
from typing import Any

import cvxpy as cp
import numpy as np

from cvxpen.compiler.predictor import read_design
from cvxpen.compiler.program import Balance, Entries, Probe, Solution, Values, without_optimum
from cvxpen.compiler.reading import Reading
from cvxpen.compiler.separable.bounds import read_box
from cvxpen.compiler.separable.description import describe
from cvxpen.compiler.separable.intercept import Intercept, find_intercept
from cvxpen.compiler.separable.losses import find_loss
from cvxpen.compiler.separable.penalty import Weights
from cvxpen.compiler.working_set import WorkingSetProgram
from cvxpen.dsl.variables import entry_name
from cvxpen.solvers.settings import Settings
from cvxpen.solvers.working_set.path import Start, solve_path
from cvxpen.solvers.working_set.row_space import solve_in_row_space, suits_row_space
from cvxpen.solvers.working_set.schedule import Solved
from cvxpen.terms.compression import compress, pays_to_compress
from cvxpen.terms.losses.squared import Squared
from cvxpen.terms.regression import ListedFeatures, Regression
from cvxpen.terms.smooth import Smooth, combined
from cvxpen.terms.vectors import Array, Indices

_SLACK = 1e-7  # a pull this far inside its threshold, relatively, proves a zero


class SeparableProgram(WorkingSetProgram):
    """Coordinate k is ``unit[k]`` times entry ``order[k]`` of the variables, laid end to end.

    The only exception is the intercept, which also holds what centring took from the data.
    """

    _short: Smooth | None = None  # the same least squares, on fewer rows

    def __init__(self, reading: Reading) -> None:
        self.unknowns, size = reading.unknowns, reading.reader.size
        self.box = read_box(self.unknowns, reading.conditions, size)
        (loss, predictor, _), rest = find_loss(reading.objective)
        self.weights = Weights(*rest.linear_coefficients())
        self.weights.add_terms(rest.terms)
        self.order, self.penalty = self.weights.arrange(self.box.lower, self.box.upper)
        self.unit = self.weights.unit
        self.design, offset = read_design(predictor, size, loss.weights)
        if self.weights.weight.size:  # only norms reorder and rescale
            self.unit = self.unit[self.order]
            self.design = self.design.reordered(self.order, 1 / self.unit)
        if isinstance(loss, Squared):
            loss, offset = Squared(loss.weights, loss.target - offset), np.zeros(len(offset))
        self.intercept: Intercept | None
        self.intercept, loss, offset = find_intercept(self.design, self.penalty, loss, offset)
        regression = Regression(loss, offset, ListedFeatures(self.design, self.penalty))
        super().__init__(regression, self.weights.constant, reading.sign)

    def describe(self) -> list[str]:
        return describe(self.regression, self.design, self.penalty, self.intercept is not None)

    def solve(self, lams: Array, settings: Settings) -> list[Solution]:
        if self.box.empty:
            outcome = without_optimum(
                cp.INFEASIBLE, self.sign, self.route, self.solver, settings.tol
            )
            return [outcome] * len(lams)
        return super().solve(lams, settings)

    def optimise(self, lams: Array, settings: Settings) -> list[Solved]:
        loss, design, penalty = self.regression.loss, self.design, self.penalty
        if (
            isinstance(loss, Squared)
            and not self._short
            and pays_to_compress(design.matrices, len(lams), design.blocks)
            and (small := compress(design, loss))
        ):
            self._short = Smooth(small[1], small[0], np.zeros(small[0].n * design.blocks))
        if short := self._short:
            features = ListedFeatures(short.design, penalty)
            return solve_path(Regression(short.loss, short.offset, features), lams, settings)
        if suits_row_space(design, penalty, lams):
            return solve_in_row_space(self.regression, lams, settings)
        wide = design.edges[-1] > 2 * design.n
        if wide and not lams.any():  # so that the solver can step down to fixed weights too
            features = ListedFeatures(design, penalty.with_norms_moving())
            return solve_path(replace(self.regression, features=features), lams + 1, settings)
        return super().optimise(lams, settings)

    def loose_groups(self) -> Indices | None:
        penalty = self.penalty
        fixed = penalty.weight[:, 0].any() or penalty.tilt[:, 1].any()
        if (
            fixed
            or self.box.empty
            or (
                penalty.ridge[:, 0].any() and not penalty.kinked(1.0)[penalty.ridge[:, 0] > 0].all()
            )
        ):
            return None
        return penalty.groups_of(np.flatnonzero(penalty.unpenalised(1.0) | (penalty.l1[:, 0] > 0)))

    def decode(self, coordinates: Indices, points: Array) -> list[dict[int, Entries]]:
        if self.intercept:
            points = self.intercept.uncentred(coordinates, points)
        entries, penalty = self.order[coordinates], self.penalty
        values = points / self.unit[coordinates]
        for limits, own in (penalty.lower, self.box.lower), (penalty.upper, self.box.upper):
            if np.isfinite(limits := limits[coordinates]).any():  # rounding must not leave one
                values = np.where(points == limits, own[entries], values)
        return self._by_variable(entries, values)

    def _by_variable(self, entries: Indices, rows: Array) -> list[dict[int, Entries]]:
        order = entries.argsort()
        entries, rows = entries[order], rows.take(order, axis=1)
        cuts = entries.searchsorted([unknown.first for unknown in self.unknowns]).tolist()
        decoded: list[dict[int, Entries]] = [{} for _ in rows]
        for unknown, start, stop in zip(self.unknowns, cuts, [*cuts[1:], len(entries)]):
            index = entries[start:stop] - unknown.first
            for primal, values in zip(decoded, rows[:, start:stop]):
                primal[unknown.variable.id] = Entries(index, values)
        return decoded

    def encode(self, values: Values, lam: float) -> tuple[Start, float, float]:
        given = self._flat(values)
        feasible = np.minimum(np.maximum(given, self.box.lower), self.box.upper)
        x = feasible[self.order] * self.unit
        required = self.regression.features.required(lam)
        groups = np.union1d(required, self.penalty.groups_of(np.flatnonzero(x)))
        coordinates = self.regression.features.restrict(groups)[0]
        x = x[coordinates]
        if self.intercept:
            x = self.intercept.centred(coordinates, x[None])[0]
        below, above = self.box.lower - given, given - self.box.upper
        bounded = np.isfinite(self.box.lower) | np.isfinite(self.box.upper)
        extent = np.abs(given[bounded if feasible[bounded].any() else slice(None)]).max(initial=0.0)
        return Start(groups, x), float(max(below.max(), above.max(), 0.0)), float(extent)

    def names(self, coordinates: Indices) -> list[str]:
        intercepts = self.design.intercepts
        if intercepts is not None and len(others := np.setdiff1d(coordinates, intercepts)):
            coordinates = others  # centring makes the intercept move with any of them
        entries = self._by_variable(self.order[coordinates], np.ones((1, len(coordinates))))[0]
        variables = [unknown.variable for unknown in self.unknowns]
        return [
            entry_name(v, index) for v in variables for index in entries[v.id].positions.tolist()
        ]

    def probe(self, rng: np.random.Generator, lam: float) -> Probe:
        size, box = len(self.unit), self.box
        draw = rng.uniform(0.5, 1.5, size) * rng.choice((-1.0, 1.0), size) / np.sqrt(size)
        if not self.regression.loss.quadratic():  # an exponential would overflow, or drown the rest
            draw /= max(np.abs(self.design.times(draw[self.order] * self.unit)).max() / 10, 1.0)
        given = np.minimum(np.maximum(draw, box.lower), box.upper)
        given = np.where(given == 0, np.minimum(np.maximum(-draw, box.lower), box.upper), given)
        given = draw if box.empty else given
        x = given[self.order] * self.unit
        eta = self.regression.offset + self.design.times(x)
        loss = self.regression.loss_at(eta - self.intercept.level if self.intercept else eta)
        penalty = self.penalty.values(x, lam)
        summands = [loss, *penalty, *(self.constant * (1, lam))]
        residuals = {b.condition.constraint.id: b.residual(given) for b in box.bounds}
        return Probe(self._unflat(given), summands, residuals)

    def duals(self, solution: Solution, lam: float) -> Values:
        if not (self.box.bounds and solution.primal):
            return {}
        x = self._flat(self.values_of(solution))
        return self.box.multipliers(x, self.weights.excess(x, self._scores(solution), lam))

    def balance(self, solution: Solution, variable: cp.Variable, lam: float) -> Balance:
        unknown = next(unknown for unknown in self.unknowns if unknown.variable is variable)
        own, mix, weights = (
            slice(unknown.first, unknown.first + unknown.size),
            (1.0, lam),
            self.weights,
        )
        association = (self._scores(solution) - mix @ weights.tilt) / weights.unit
        weight = np.append(mix @ weights.weight, 0.0)[weights.group]
        return Balance(association[own], (mix @ weights.l1 / weights.unit)[own], weight[own])

    def cleaned(self, rough: Solution, exact: Solution, lam: float) -> Values:
        x = self._flat(self.values_of(exact))
        pinned = self.weights.pinned(x, self._scores(exact), lam, self.box, _SLACK)
        return self._unflat(np.where(pinned, x, self._flat(self.values_of(rough))))

    def _scores(self, solution: Solution) -> Array:
        """Minus the loss's derivative in each entry of the variables."""
        x = self._flat(self.values_of(solution))[self.order] * self.unit
        smooth = self._short or Smooth(self.regression.loss, self.design, self.regression.offset)
        used = x != 0
        if self.intercept:
            used[self.design.intercepts] = True
        columns = smooth.design.columns(used := np.flatnonzero(used))
        x = self.intercept.centred(used, x[None, used])[0] if self.intercept else x[used]
        residual = smooth.expand(combined(columns, x, smooth.offset)).residual
        if self.intercept and not self._short:
            # It sums to zero, and large column means would magnify its rounding.
            runs = residual.reshape(self.design.blocks, -1)
            runs -= runs.sum(axis=1, keepdims=True) * self.design.weights
        scores = np.empty(len(self.unit))
        scores[self.order] = smooth.correlate(residual) * self.unit
        return scores

    def values_of(self, solution: Solution) -> Values:
        return {unknown.variable.id: solution[unknown.variable] for unknown in self.unknowns}

    def _flat(self, values: Values) -> Array:
        return np.concatenate([np.ravel(values[u.variable.id]) for u in self.unknowns], dtype=float)

    def _unflat(self, flat: Array) -> dict[int, Any]:
        return {
            u.variable.id: flat[u.first : u.first + u.size].reshape(u.variable.shape)
            for u in self.unknowns
        }
