"""Models whose answer is a vector of coefficients, or a matrix with a row for each feature."""

from collections.abc import Callable, Iterable
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from cvxpen.certificates.certificate import Certificate
from cvxpen.compiler.choose import compile_problem
from cvxpen.compiler.program import Program, Solution, Values
from cvxpen.data.arrays import read_floats
from cvxpen.data.limits import Limits
from cvxpen.dsl.declaration import Declaration
from cvxpen.dsl.penalties import scaled
from cvxpen.dsl.trees import sketch
from cvxpen.dsl.variables import labelled
from cvxpen.errors import NotConvexError
from cvxpen.results.fit import CoefficientPath, Deferred, Fit, Layout
from cvxpen.results.model import Model, lam_parameter
from cvxpen.results.outcome import outcome_of
from cvxpen.solvers.settings import Settings
from cvxpen.terms.vectors import Array

Penalise = Callable[[cp.Expression], cp.Expression]
Constraints = Callable[[cp.Expression], Iterable[cp.Constraint] | cp.Constraint]


class Coefficients:
    """The unknown of a model, its bounds, and the spreads by which its penalty sees it."""

    def __init__(self, layout: Layout, limits: Limits, spreads: Array) -> None:
        self.layout, self.limits, latent = layout, limits, layout.latent
        self.spreads = spreads if latent is None else spreads[latent]
        shape = (len(self.spreads), *layout.family.shape)
        self.variable = labelled(shape, "beta" if latent is None else "v", layout.describe)

    @property
    def coef(self) -> cp.Expression:
        """β: the variable, or the sum of its parts."""
        latent = self.layout.latent
        if latent is None:
            return self.variable
        return (
            sp.csc_array((np.ones(len(latent)), latent, np.arange(len(latent) + 1))) @ self.variable
        )

    def bounds(self) -> list[cp.Constraint]:
        """The limits as constraints, and zeros for the groups that are excluded."""
        groups, latent = self.layout.groups, self.layout.latent
        lower, upper = self.limits.lower, self.limits.upper
        constraints = []
        if latent is not None:
            # The parts of a shortest sum share its sign, so a bound of zero passes to them.
            constraints = _box(
                self.coef, np.where(lower == 0, -np.inf, lower), np.where(upper == 0, np.inf, upper)
            )
            lower, upper = (
                np.where(lower == 0, 0.0, -np.inf)[latent],
                np.where(upper == 0, 0.0, np.inf)[latent],
            )
        if groups is not None and groups.excluded.any():
            constraints.append(self.variable[groups.by_member(groups.excluded)] == 0)
        return constraints + _box(self.variable, lower, upper)


def _box(x: cp.Expression, lower: Array, upper: Array) -> list[cp.Constraint]:
    if lower.max() == -np.inf and upper.min() == np.inf:
        return []
    fixed = lower == upper
    below, above = (lower > -np.inf) & ~fixed, (upper < np.inf) & ~fixed
    sides = [(fixed, lower, "__eq__"), (below, lower, "__ge__"), (above, upper, "__le__")]
    return [
        getattr(x if m.all() else x[m], relation)(np.multiply.outer(limit[m], np.ones(x.shape[1:])))
        for m, limit, relation in sides
        if m.any()
    ]


class CoefficientModel(Model[Fit]):
    """Minimise loss + lam · penalty(β), subject to the bounds and constraints(β)."""

    def __init__(
        self,
        coefficients: Coefficients,
        loss: cp.Expression,
        penalty: Penalise,
        lam: float | None,
        constraints: Constraints | None = None,
        intercept: cp.Expression | None = None,
    ) -> None:
        self._coefficients = coefficients
        self._intercepts = [] if intercept is None else intercept.variables()  # it is their sum
        self.method, self.lam = coefficients.layout.method, lam_parameter(lam)
        self._penalty = penalty(scaled(coefficients.spreads, coefficients.variable, "s"))
        ours = self.method != "regression" and constraints is None
        if not ours:
            _check_penalty(self._penalty)
        given = [] if constraints is None else constraints(coefficients.coef)
        given = list(given) if isinstance(given, Iterable) else [given]
        objective = cp.Minimize(loss + self.lam * self._penalty)
        self.problem = (Declaration if ours else cp.Problem)(
            objective, coefficients.bounds() + given
        )

    def certify(
        self, coef: Any, intercept: Any = 0.0, lam: float | None = None, tol: float = 1e-6
    ) -> Certificate:
        """Judge anyone's coefficients and intercept as an answer to this model at `lam`."""
        lam, settings = self._read_lam(lam), Settings(tol)
        values = self._values(self._read_coef(coef), self._read_intercept(intercept))
        return self._compile("auto").program.certify(values, lam, settings)

    def _read_coef(self, coef: Any) -> Array:
        schema, width = self._coefficients.layout.schema, self._coefficients.layout.family.shape
        named = None if width else schema.by_name(coef, "coef")
        coef = (
            read_floats(coef, "coef")
            if named is None
            else schema.read_per_feature(named, "coef", 0.0)
        )
        shape = (schema.size, *width)
        if coef.squeeze().shape != tuple(extent for extent in shape if extent > 1):
            columns = f" and {width[0]} columns of coefficients" if width else ""
            raise ValueError(
                f"coef has shape {coef.shape}, but the model has {schema.size} features{columns}."
            )
        if not np.isfinite(coef).all():
            raise ValueError("coef holds NaN or an infinite value.")
        return coef.reshape(shape)

    def _read_intercept(self, intercept: Any) -> Array:
        family = self._coefficients.layout.family
        shape = family.shape
        given = read_floats(0.0 if intercept is None else intercept, "intercept").squeeze()
        if given.shape not in ((), shape) or not np.isfinite(given).all():
            wanted = f"{shape[0]} finite numbers" if shape else "a finite number"
            raise ValueError(f"intercept must be {wanted}, but it is {intercept!r}.")
        if not self._intercepts and given.any():
            raise ValueError(f"The model has no intercept, but the answer has one of {given}.")
        return family.identified(np.broadcast_to(given, shape))

    def _values(self, coef: Array, intercept: Array) -> Values:
        """The value of every variable, for these coefficients and this intercept."""
        intercepts = {v.id: intercept.reshape(v.shape) for v in self._intercepts}
        return {**self._completed(coef), **intercepts}

    def _completed(self, coef: Array) -> Values:
        """β, with the best values of any other variables that the penalty has."""
        coefficients, known = self._coefficients, (self._coefficients.variable, *self._intercepts)
        others = [v for v in self.problem.variables() if all(v is not k for k in known)]
        latent = coefficients.layout.latent
        if latent is None and not others:
            return {coefficients.variable.id: coef}
        inner = [
            c
            for c in self.problem.constraints
            if others and {v.id for v in c.variables()} & {v.id for v in others}
        ]
        fixed = [coefficients.coef == coef]
        groups = coefficients.layout.groups
        if groups is not None and groups.excluded.any():
            fixed.append(coefficients.variable[groups.by_member(groups.excluded)] == 0)
        completion = cp.Problem(cp.Minimize(self._penalty), fixed + inner)
        solution = compile_problem(completion).program.solve(np.zeros(1), Settings(tol=1e-9))[0]
        values = {
            v.id: solution[v] if solution.primal else np.zeros(v.shape)
            for v in completion.variables()
        }
        if latent is None:
            return {**values, coefficients.variable.id: coef}
        # Sharing each coefficient out in the proportions found makes the parts sum to it exactly.
        shares = np.abs(np.asarray(values[coefficients.variable.id])) + 1e-300
        totals = np.zeros(coef.shape)
        np.add.at(totals, latent, shares)
        return {coefficients.variable.id: shares / totals[latent] * coef[latent]}

    def _fit(self, solution: Solution, lam: float, program: Program) -> Fit:
        coefficients, family = self._coefficients, self._coefficients.layout.family
        terms = [solution.primal[variable.id] for variable in self._intercepts]
        intercept: Any
        if family.shape:
            intercept = terms[0].spread(family.shape) if terms else np.zeros(family.shape)
            intercept = family.identified(intercept)
        else:
            intercept = 0.0
            for term in terms:
                intercept += sum(term.values.tolist())
        parts = solution.primal[coefficients.variable.id]
        balance = Deferred(program.balance, solution, coefficients.variable, lam)
        outcome = outcome_of(solution, lam)
        return self._make_fit(*outcome, intercept, parts, coefficients.layout, balance)

    def _make_fit(self, *fields: Any) -> Fit:
        return Fit(*fields)

    def _path(self, fits: list[Fit], options: dict[str, Any]) -> CoefficientPath:
        return CoefficientPath(fits, self, options)


def _check_penalty(penalty: Any) -> None:
    if not isinstance(penalty, cp.Expression) or penalty.size != 1:
        found = (
            f"shape {penalty.shape}; sum it"
            if isinstance(penalty, cp.Expression)
            else repr(penalty)
        )
        raise ValueError(f"penalty must return a scalar CVXPY expression, but it returned {found}.")
    if not penalty.is_convex():
        raise NotConvexError(f"The penalty {sketch(penalty)} is not convex by CVXPY's rules.")
