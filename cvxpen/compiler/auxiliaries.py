"""Eliminating variables that only name an expression: ``r == y - X @ b``, or ``abs(b) <= t``."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
from scipy.special import expit

from cvxpen.certificates.certificate import Certificate
from cvxpen.compiler.affine import Affine, Applied, Multiplied, Scaled, Source, Unknown
from cvxpen.compiler.program import Entries, Probe, Program, Solution, Values
from cvxpen.compiler.reading import Condition, Reading, read
from cvxpen.compiler.separable.program import SeparableProgram
from cvxpen.compiler.terms import FIXED, Term, Terms
from cvxpen.dsl import private
from cvxpen.dsl.trees import evaluate, substitute
from cvxpen.errors import UnsupportedError
from cvxpen.solvers.settings import Settings
from cvxpen.terms.vectors import Array


class Definition(NamedTuple):
    """A variable, the expression that it equals at an optimum, and the conditions that say so."""

    unknown: Unknown
    expression: cp.Expression
    conditions: list[Condition]


def lower_auxiliaries(reading: Reading) -> Program | None:
    """The separable program that is left once defined variables are replaced, if there is one."""
    coupled = any(len(condition.value.pieces) > 1 for condition in reading.conditions)
    definitions = list(_definitions(reading)) if coupled else []
    try:
        return AuxiliaryProgram(reading, definitions) if definitions else None
    except UnsupportedError:
        return None  # the other solvers start from the problem as it was written


def _definitions(reading: Reading) -> Iterator[Definition]:
    """Definitions that are independent: no defined variable appears in another's conditions."""
    objective = reading.objective
    mentions: dict[Unknown, list[Condition]] = {}
    for condition in reading.conditions:
        for unknown in _unknowns(condition.value):
            mentions.setdefault(unknown, []).append(condition)
    kinked = {
        u for term in objective.terms if not _is_smooth(term) for u in _unknowns(term.argument)
    }
    curved = kinked | {u for term in objective.terms for u in _unknowns(term.argument)}
    curved |= {
        u for s in objective.linear if isinstance(s, Multiplied) for u in _unknowns(s.operand)
    }
    used: set[Condition] = set()
    for unknown, conditions in sorted(mentions.items(), key=lambda item: not _stands_alone(*item)):
        sides = [_solved_for(unknown, condition) for condition in conditions]
        declared = {
            name
            for name, on in unknown.variable.attributes.items()
            if on is not None and on is not False
        }
        if used.intersection(conditions) or any(side is None for side in sides):
            continue
        kinds, expression = [condition.kind for condition in conditions], sides[0]
        rising = unknown not in curved and np.all(objective.linear.get(unknown, 0.0) >= 0)
        if kinds == ["<=", "<="] and rising and not kinked and _mirrored(unknown, *conditions):
            expression = cp.abs(expression)
        elif not ((kinds == ["=="] and unknown not in kinked) or (kinds == ["<="] and rising)):
            continue
        if not declared or (declared == {"nonneg"} and expression.is_nonneg()):  # type: ignore[union-attr]
            used.update(conditions)
            yield Definition(unknown, expression, conditions)


def _unknowns(value: Affine) -> Iterator[Unknown]:
    for source in value.pieces:
        if isinstance(source, Unknown):
            yield source
        elif isinstance(source, Multiplied | Scaled):
            yield from _unknowns(source.operand)
        elif isinstance(source, Applied):
            yield from (u for argument in source.arguments if argument for u in _unknowns(argument))


def _is_smooth(term: Term) -> bool:
    known = term.kind == "square" or isinstance(term.atom, private.Logistic)
    return known and not term.argument.curved


def _stands_alone(unknown: Unknown, conditions: list[Condition]) -> bool:
    return any(side is unknown.variable for side in conditions[0].constraint.args)


def _coefficient(unknown: Unknown, condition: Condition) -> float:
    """c, if the condition's value is c times the whole variable plus terms without it; else 0."""
    piece = condition.value.pieces.get(unknown)
    whole = (
        piece and piece.rows is None and piece.columns is None and isinstance(piece.scale, float)
    )
    alone = sum(other is unknown for other in _unknowns(condition.value)) == 1
    plain = isinstance(condition.constraint, private.Inequality | private.Equality)
    fits = condition.constraint.shape == unknown.variable.shape and not condition.value.moving
    return float(piece.scale) if piece and whole and alone and plain and fits else 0.0


def _solved_for(unknown: Unknown, condition: Condition) -> cp.Expression | None:
    """e, if the condition says that the variable equals e, or is at least e."""
    coefficient, variable = _coefficient(unknown, condition), unknown.variable
    if (
        coefficient == 0
        or (coefficient > 0 and condition.kind == "<=")
        or len(condition.value.pieces) == 1
    ):
        return None
    left, right = condition.constraint.args
    if right is variable and left.shape == variable.shape:
        return left
    rest = substitute(
        condition.constraint.expr, {variable.id: cp.Constant(np.zeros(variable.shape))}
    )
    return rest / -coefficient


def _side(unknown: Unknown, condition: Condition) -> Affine:
    """`_solved_for`, as a map."""
    value = condition.value
    pieces = {source: piece for source, piece in value.pieces.items() if source is not unknown}
    return Affine(value.shape, value.constant, pieces).times(-1 / _coefficient(unknown, condition))


def _mirrored(unknown: Unknown, first: Condition, second: Condition) -> bool:
    """Whether the conditions are ``-t <= x`` and ``x <= t``, for distinct entries x."""
    side = _side(unknown, first)
    selected = side.selection()
    distinct = (
        selected is not None and len(np.unique(selected[0])) == side.size and selected[1].all()
    )
    return bool(distinct) and side.equals(_side(unknown, second).times(-1.0))


class AuxiliaryProgram(Program):
    """A separable program in the variables that are left, from which the others follow."""

    def __init__(self, reading: Reading, definitions: list[Definition]) -> None:
        self.reading, self.definitions = reading, definitions
        problem, parameter = reading.problem, reading.reader.parameter
        self.defining = {c.constraint.id: c.constraint for d in definitions for c in d.conditions}
        replacements = {d.unknown.variable.id: d.expression for d in definitions}
        objective = type(problem.objective)(substitute(problem.objective.expr, replacements))
        kept = [c for c in problem.constraints if c.id not in self.defining]
        self.reduced = SeparableProgram(read(cp.Problem(objective, kept), parameter))
        self.solver = self.reduced.solver
        if len(self.reduced.unknowns) + len(definitions) != len(reading.unknowns):
            raise UnsupportedError("a variable appears only in a definition")

    def describe(self) -> list[str]:
        names = ", ".join(d.unknown.variable.name() for d in self.definitions[:5])
        return [
            *self.reduced.describe(),
            f"{names}{', ...' * (len(self.definitions) > 5)} eliminated",
        ]

    def solve(self, lams: Array, settings: Settings) -> list[Solution]:
        return [self._extended(solution) for solution in self.reduced.solve(lams, settings)]

    def refine(self, solution: Solution, lam: float, settings: Settings) -> Solution:
        refined = self._extended(self.reduced.refine(solution, lam, settings))
        return (
            refined
            if refined.solver == solution.solver
            else replace(refined, duals=self.duals(refined, lam))
        )

    def probe(self, rng: np.random.Generator, lam: float) -> Probe:
        probe = self.reduced.probe(rng, lam)
        values = self._completed(probe.values)
        defining = {
            key: evaluate(constraint.expr, values) for key, constraint in self.defining.items()
        }
        return Probe(values, probe.summands, {**probe.residuals, **defining})

    def certify(self, values: Values, lam: float, settings: Settings) -> Certificate:
        own, completed = self.reduced.certify(values, lam, settings), self._completed(values)
        parameter, objective = self.reading.reader.parameter, self.reading.problem.objective.expr
        at = {} if parameter is None else {parameter.id: lam}
        given, least = (
            np.sum(evaluate(objective, {**point, **at})) for point in (values, completed)
        )
        excess = max(float(self.reading.sign * (given - least)), 0.0)
        violation, extent = own.infeasibility, own.extent
        for unknown, _, conditions in self.definitions:
            short = completed[unknown.variable.id] - values[unknown.variable.id]
            violation = max(
                violation, (np.abs(short) if conditions[0].kind == "==" else short).max()
            )
            extent = max(extent, np.abs(completed[unknown.variable.id]).max())
        residual = max(own.kkt_residual, excess / own.scale if excess and own.scale else excess)
        gap = None if own.gap is None else own.gap + excess
        return replace(
            own,
            gap=gap,
            kkt_residual=residual,
            infeasibility=float(violation),
            extent=float(extent),
        )

    def duals(self, solution: Solution, lam: float) -> Values:
        if not solution.primal:
            return {}
        duals, gradient = dict(self.reduced.duals(solution, lam)), self._gradient(solution, lam)
        for unknown, _, conditions in self.definitions:
            shares = [gradient[unknown.first : unknown.first + unknown.size]]
            if len(conditions) == 2:  # t's weight is split so as to cancel the pull on x
                coordinates, scale = _side(unknown, conditions[0]).selection()  # type: ignore[misc]
                lean = np.clip(-gradient[coordinates] / scale, -shares[0], shares[0])
                shares = [(shares[0] + lean) / 2, (shares[0] - lean) / 2]
            for condition, share in zip(conditions, shares):
                multiplier = -share / _coefficient(unknown, condition)
                duals[condition.constraint.id] = multiplier.reshape(unknown.variable.shape)[()]
        return duals

    def _gradient(self, solution: Solution, lam: float) -> Array:
        """Of the objective's smooth terms as written, in every entry of every variable."""

        def value_of(source: Source) -> Array:
            if isinstance(source, Unknown):
                return solution.primal[source.variable.id].spread((source.size,))
            assert isinstance(source, Multiplied)
            return source.matrix.times(
                source.operand.at(value_of).reshape(-1, source.width)
            ).ravel()

        objective, mix = self.reading.objective, np.array([1.0, lam])
        tangent = Terms(objective.reader, linear=dict(objective.linear))
        for term in filter(_is_smooth, objective.terms):
            argument = term.argument.at(value_of)
            slope = 2 * argument if term.kind == "square" else expit(argument)
            tangent.add(term.argument, np.outer(FIXED, mix @ term.weights * slope))
        return mix @ tangent.linear_coefficients()[1]

    def _completed(self, values: Values) -> dict[int, Any]:
        defined = {d.unknown.variable.id: evaluate(d.expression, values) for d in self.definitions}
        return {**values, **defined}

    def _extended(self, solution: Solution) -> Solution:
        if not solution.primal:
            return solution
        kept = {u.variable.id: solution[u.variable] for u in self.reduced.unknowns}
        return replace(
            solution, primal={key: Entries.of(x) for key, x in self._completed(kept).items()}
        )
