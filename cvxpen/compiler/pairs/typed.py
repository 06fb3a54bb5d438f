"""hierNet's problem as someone typed it in plain CVXPY."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import lsqr

from cvxpen.compiler.pairs.hierarchy import Effects, HierarchyProgram
from cvxpen.compiler.pairs.typed_penalty import Rows, find_rows, read_constraints, read_costs
from cvxpen.compiler.pairs.typed_predictor import read_predictor
from cvxpen.compiler.program import Entries, Probe, Program, Solution, Values
from cvxpen.compiler.reading import Condition, Reading
from cvxpen.compiler.separable.losses import find_loss
from cvxpen.compiler.terms import Terms
from cvxpen.dsl import private
from cvxpen.terms.pairs.hierarchy import Hierarchy, HierarchyFeatures, row_norms
from cvxpen.terms.pairs.variates import ONES
from cvxpen.terms.points import evaluate
from cvxpen.terms.vectors import Array


def lower_typed_hierarchy(reading: Reading) -> Program | None:
    """The program of a problem that ties the l1 norms of a matrix's rows to main effects."""
    rows = find_rows(reading)
    return None if rows is None else TypedHierarchy(reading, rows)


class TypedHierarchy(HierarchyProgram):
    """The effects lie among x, the entries of all variables laid end to end."""

    def __init__(self, reading: Reading, rows: Rows) -> None:
        self.reader, self.unknowns, self.rows = reading.reader, reading.unknowns, rows
        self.constraints = constraints = read_constraints(reading, rows)
        found, rest = find_loss(reading.objective)
        loss, self.eta, costs = found.loss, found.predictor, read_costs(rest, rows, constraints)
        self.predictor = read_predictor(self.eta, loss.weights, self.reader, rows, constraints)
        variates, offset, pair_share, square_share, intercept, _ = self.predictor
        form = Hierarchy(constraints.strong, pair_share, costs.pair, square_share, costs.square)
        self.features = HierarchyFeatures(variates, form, costs.rate, len(intercept) > 0)
        super().__init__(reading, loss, offset, self.features, costs.constant)

    def write(self, effects: Effects) -> dict[int, Entries]:
        return {key: Entries.of(value) for key, value in self._unflat(self._x(effects)).items()}

    def read(self, values: Values) -> Effects:
        x, rows = self._flat(values), self.rows
        beta = x[rows.mains] @ ([1.0, -1.0] if rows.split else [1.0])
        return Effects(float(self.predictor.means @ x), beta, self.feasible(x[rows.cells]))

    def charged(self, values: Values) -> tuple[float, float]:
        x, rows, form, box = self._flat(values), self.rows, self.features.form, self.constraints.box
        theta = sp.coo_array(x[rows.cells])
        violations = [box.lower - x, x - box.upper, abs(theta - theta.T).data * form.strong]
        budgets = form.budgets(x[rows.mains[:, 0]], theta)
        if rows.split:
            budgets = x[rows.mains].sum(axis=1)
            violations.append(row_norms(theta) - budgets)
        return budgets.sum() + form.cost(theta), np.concatenate(violations).max(initial=0.0)

    def probe(self, rng: np.random.Generator, lam: float) -> Probe:
        rows, form, variates = self.rows, self.features.form, self.features.variates
        x = rng.uniform(0.5, 1.5, self.reader.size) * rng.choice((-1.0, 1.0), self.reader.size)
        x[rows.mains] = np.abs(x[rows.mains]) if rows.split else x[rows.mains]
        theta = x[rows.cells] / len(rows.cells)  # so that some rows exceed their main effects
        theta = np.triu(theta) + np.triu(theta, 1).T if form.strong else theta
        x[rows.cells] = theta = theta * (1 - self.constraints.hollow * np.eye(len(theta)))
        values, mains = self._unflat(x), variates.values[:ONES]

        intercept, beta, _ = self.read(values)
        shares = np.where(np.eye(len(theta)), form.square_share, form.pair_share)
        eta = beta @ mains + (((shares * theta) @ mains) * mains).sum(axis=0)
        if self.features.intercept:
            eta += intercept - self.level - variates.weights @ eta
        loss = self.regression.loss_at(self.regression.offset + eta)
        penalty = self.threshold(lam) * self.charged(values)[0]

        excess = rows.scale * (np.abs(theta).sum(axis=1) - x[rows.mains].sum(axis=1))[rows.row]
        residuals = {b.condition.constraint.id: b.residual(x) for b in self.constraints.box.bounds}
        residuals |= {c.constraint.id: 0.0 for c in self.constraints.symmetries}
        for constraint, part in _shared_out(excess, rows.conditions):
            residuals[constraint.id] = -part if isinstance(constraint, private.NonNeg) else part
        return Probe(values, [loss, penalty, *(self.constant * (1, lam))], residuals)

    def duals(self, solution: Solution, lam: float) -> Values:
        rows, constraints, values = self.rows, self.constraints, self.values_of(solution)
        start = self.encode(values, lam)[0]
        residual = evaluate(self.regression.restrict(start.groups)[1], start.values[None]).residuals
        pulled = Terms(self.reader)
        pulled.add(self.eta, residual.repeat(2, axis=0))
        pull, threshold = pulled.linear_coefficients()[1][0], self.threshold(lam)

        # A row's multiplier is what its main effect leaves unused of the threshold.
        mains, pairs = pull[rows.mains], pull[rows.cells]
        unused = np.maximum(threshold - np.abs(mains[:, 0]), 0.0)
        pull[rows.mains] = np.minimum(mains - np.abs(mains), 0.0)
        duals = constraints.box.multipliers(self._flat(values), pull)
        duals |= {c.id: m for c, m in _shared_out(unused[rows.row] / rows.scale, rows.conditions)}
        if constraints.symmetries:
            # Θ_jk and Θ_kj share a sign, and the multiplier evens out the pulls on the two.
            limits = threshold * self.features.form.pair_cost + unused[:, None]
            both = limits + limits.T
            uneven = np.zeros(len(pull))
            uneven[rows.cells] = pairs - limits * (pairs + pairs.T) / np.where(both > 0, both, 1.0)
            found = lsqr(constraints.mirror.T, uneven, atol=1e-14, btol=1e-14)[0]
            duals |= {c.id: m for c, m in _shared_out(found, constraints.symmetries)}
        return duals

    def _x(self, effects: Effects) -> Array:
        (intercept, beta, theta), rows, predictor = effects, self.rows, self.predictor
        x, budgets = np.zeros(self.reader.size), self.features.form.budgets(beta, theta)
        x[rows.cells[theta.row, theta.col]] = theta.data
        x[rows.mains.T] = [(budgets + beta) / 2, (budgets - beta) / 2] if rows.split else [beta]
        means = predictor.means
        x[predictor.intercept] = (intercept - means @ x) / means[predictor.intercept]
        return x

    def _flat(self, values: Values) -> Array:
        return np.concatenate([np.ravel(values[v.id]) for v in self.variables], dtype=float)

    def _unflat(self, x: Array) -> dict[int, Array]:
        return {
            u.variable.id: x[u.first : u.first + u.size].reshape(u.variable.shape)
            for u in self.unknowns
        }


def _shared_out(entries: Array, conditions: list[Condition]) -> Iterator[tuple[Any, Any]]:
    """Each condition's constraint, with its own run of the entries in its shape."""
    ends = np.cumsum([condition.value.size for condition in conditions], dtype=int)
    for condition, part in zip(conditions, np.split(entries, ends[:-1])):
        yield condition.constraint, part.reshape(condition.constraint.shape)[()]
