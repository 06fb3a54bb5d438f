"""Finding the loss among the terms. A family is one rule here, and one file of `terms.losses`."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.special import huber

from cvxpen.compiler.affine import Affine, Multiplied
from cvxpen.compiler.predictor import by_response, row_factors
from cvxpen.compiler.separable import log_sums
from cvxpen.compiler.separable.coupling import couple, is_contrast
from cvxpen.compiler.separable.gathering import FoundLoss, applying, joined, ratio, take_linear
from cvxpen.compiler.terms import FIXED, Term, Terms
from cvxpen.dsl import private
from cvxpen.dsl.trees import evaluate, sketch
from cvxpen.errors import NotConvexError, UnsupportedError
from cvxpen.terms.compression import square_root
from cvxpen.terms.losses.huber import Huber
from cvxpen.terms.losses.logistic import Logistic
from cvxpen.terms.losses.poisson import Poisson
from cvxpen.terms.losses.squared import Squared
from cvxpen.terms.matrices import Stored, dense
from cvxpen.terms.vectors import Array

_LARGEST_EXPONENT = 300  # whose exponential can still be squared


def find_loss(objective: Terms) -> tuple[FoundLoss, Terms]:
    """The smooth loss of an objective, and all that is left of the objective besides."""
    terms = [_as_squares(term) for term in objective.terms]
    contrasts = [term for term in terms if is_contrast(term)]
    result = contrasts and _first_loss(objective, _without(terms, contrasts))
    if result and (coupled := couple(result[0], contrasts)):
        return coupled, result[1]
    if result := _first_loss(objective, terms):
        return result
    raise UnsupportedError("the objective has no smooth loss")


def _first_loss(objective: Terms, terms: list[Term]) -> tuple[FoundLoss, Terms] | None:
    curved = any(term.kind == "atom" for term in terms)
    for rule in (*_ATOM_RULES, _squared) if curved else (_squared,):
        rest = replace(objective, linear=dict(objective.linear), terms=terms)
        if found := rule(rest):
            rest.terms = _without(terms, found.terms)
            return found, rest
    return None


def _without(terms: list[Term], taken: list[Term]) -> list[Term]:
    gone = set(taken)
    return [term for term in terms if term not in gone]


def _squared(objective: Terms) -> FoundLoss | None:
    """Squares of anything but single coefficients; failing that, the squares that do not move."""
    squares = [term for term in objective.terms if term.kind == "square"]
    terms = [term for term in squares if term.argument.selection() is None]
    terms = terms or [term for term in squares if not term.weights[1].any()]
    if not terms:
        return None
    argument, weights = joined(terms)
    predictor, target, factors = _as_residuals(argument)
    objective.constant = objective.constant + FIXED * (weights @ (target * (factors == 0)) ** 2)
    weights = 2 * weights * factors**2
    pull = take_linear(objective, predictor, lambda pull: bool(weights[pull != 0].all()))
    if pull is not None:
        shift = pull / np.where(weights == 0, 1.0, weights)
        objective.constant = objective.constant - FIXED * (pull @ (target + shift / 2))
        target = target + shift
    return _entrywise(Squared(weights, target), predictor, terms)


def _huber(objective: Terms) -> FoundLoss | None:
    """Σ w huber(η - y, M). CVXPY's is twice the textbook function."""
    terms = applying(objective, private.Huber)
    if all(term.argument.selection() is not None for term in terms):
        return None
    argument, weights = joined(terms)
    knots = np.concatenate([np.full(t.argument.size, evaluate(t.atom.M, {}), float) for t in terms])
    predictor, target, factors = _as_residuals(argument)
    fixed = 2 * weights @ huber(knots, target * (factors == 0))
    objective.constant = objective.constant + FIXED * fixed
    knots /= np.where(factors == 0, 1.0, np.abs(factors))
    return _entrywise(Huber(2 * weights * factors**2, target, knots), predictor, terms)


def _logistic(objective: Terms) -> FoundLoss | None:
    """Σ w logistic(±η), with the labels in the signs or in a linear term."""
    if not (terms := applying(objective, private.Logistic)):
        return None
    predictor, weights = joined(terms)
    pull = take_linear(objective, predictor, lambda pull: _is_share(pull, weights))
    target = np.zeros(len(weights)) if pull is None else ratio(pull, weights).clip(0, 1)
    # logistic(-η) - y(-η) = logistic(η) - (1 - y)η, so signs move from the rows to the labels.
    flipped = np.less(row_factors(predictor), 0)
    if flipped.any():
        predictor = predictor.times(_reciprocal(np.where(flipped, -1.0, 1.0)))
        target = np.where(flipped, 1 - target, target)
    return _entrywise(Logistic(weights, target), predictor, terms)


def _poisson(objective: Terms) -> FoundLoss | None:
    """Σ w exp(η), with the counts in a linear term."""
    if not (terms := applying(objective, private.Exp)):
        return None
    predictor, weights = joined(terms)
    pull = take_linear(objective, predictor, lambda p: p.min() >= 0 and weights[p > 0].all())
    target = np.zeros(len(weights)) if pull is None else ratio(pull, weights)
    # Moving log exposures into the weights lets the intercept start at the mean rate.
    if np.abs(predictor.offset).max() < _LARGEST_EXPONENT:
        objective.constant = objective.constant - FIXED * (weights @ (target * predictor.offset))
        exposure, predictor = np.exp(predictor.offset), replace(predictor, constant=0.0)
        weights, target = weights * exposure, target / exposure
    logs = np.log(np.where(target > 0, target, 1.0))
    objective.constant = objective.constant + FIXED * (weights @ (target - target * logs))
    return _entrywise(Poisson(weights, target, logs), predictor, terms)


_ATOM_RULES: list[Callable[[Terms], FoundLoss | None]] = [
    _logistic,
    _poisson,
    _huber,
    log_sums.partial_likelihood,
    log_sums.softmax,
    log_sums.nested_sets,
]


def _entrywise(loss: Any, predictor: Affine, terms: list[Term]) -> FoundLoss:
    """A loss of each entry by itself, with a run of entries for each response."""
    if (order := by_response(predictor)) is None:
        return FoundLoss(loss, predictor, terms)
    return FoundLoss(loss._make(field[order] for field in loss), predictor.picked(order), terms)


def _as_residuals(argument: Affine) -> tuple[Affine, Array, Array | float]:
    """η, y and a with ``argument = a (η - y)``, except that it is -y where a is zero."""
    linear, factors = Affine(argument.shape, 0.0, argument.pieces), row_factors(argument)
    if not np.all(factors):  # such a row is dropped, if its other pieces are dropped with it
        sizes = {s: p._replace(scale=np.abs(p.scale)) for s, p in linear.pieces.items()}
        reach = Affine(linear.shape, 0.0, sizes).at(lambda source: np.ones(source.size))
        factors = 1.0 if reach[factors == 0].any() else factors
    divisor = np.where(factors == 0, 1.0, factors)
    return linear.times(_reciprocal(divisor)), -argument.offset / divisor, factors


def _reciprocal(values: Array) -> Array | float:
    return 1 / values if values.ndim else 1 / float(values)


def _is_share(part: Array, whole: Array) -> bool:
    return bool(((part >= -1e-12 * whole) & (part <= (1 + 1e-12) * whole)).all())


def _as_squares(term: Term) -> Term:
    """x'Gx as ‖Rx‖², or as weighted squares if G is diagonal."""
    if not isinstance(term.atom, private.QuadForm) or not term.argument.pieces:
        return term
    matrix = evaluate(term.atom.args[1], {})
    weights = term.weights
    if (weights < 0).any():  # a concave form, in a maximisation
        matrix, weights = -matrix, -weights
    diagonal = matrix.diagonal()
    nonzeros = matrix.count_nonzero() if sp.issparse(matrix) else np.count_nonzero(matrix)
    if nonzeros == np.count_nonzero(diagonal > 0):
        return Term("square", term.argument, weights * diagonal, term.atom)
    gram = dense(matrix)
    root, missed = square_root((gram + gram.T) / 2)
    if missed > 1e-8:
        raise NotConvexError(f"The matrix of {sketch(term.atom)} is not positive semidefinite.")
    argument = Affine.of(Multiplied(Stored(root), term.argument), (len(root),))
    return Term("square", argument, weights.repeat(len(root), axis=1), term.atom)
