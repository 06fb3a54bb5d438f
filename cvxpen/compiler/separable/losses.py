"""Finding the loss among the terms. A family is one rule here, and one file of `terms.losses`."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from cvxpen.compiler.affine import Affine, Multiplied, stack
from cvxpen.compiler.predictor import row_factors
from cvxpen.compiler.terms import FIXED, Term, Terms
from cvxpen.dsl import private
from cvxpen.dsl.trees import evaluate, sketch
from cvxpen.errors import NotConvexError, UnsupportedError
from cvxpen.terms.compression import square_root
from cvxpen.terms.losses import Loss
from cvxpen.terms.losses.logistic import Logistic
from cvxpen.terms.losses.squared import Squared
from cvxpen.terms.matrices import Stored, dense
from cvxpen.terms.vectors import Array


class FoundLoss(NamedTuple):
    """``loss(predictor)``, and the terms that it stands for."""

    loss: Loss
    predictor: Affine
    terms: list[Term]


def find_loss(objective: Terms) -> tuple[FoundLoss, Terms]:
    """The smooth loss of an objective, and all that is left of the objective besides."""
    for rule in _RULES:
        terms = [_as_squares(term) for term in objective.terms]
        rest = replace(objective, linear=dict(objective.linear), terms=terms)
        if found := rule(rest):
            rest.terms = [term for term in rest.terms if not any(term is t for t in found.terms)]
            return found, rest
    raise UnsupportedError("the objective has no smooth loss")


def _squared(objective: Terms) -> FoundLoss | None:
    """Squares of anything but single coefficients; failing that, the squares that do not move."""
    squares = [term for term in objective.terms if term.kind == "square"]
    terms = [term for term in squares if term.argument.selection() is None]
    terms = terms or [term for term in squares if not term.weights[1].any()]
    if not terms:
        return None
    argument, weights = _joined(terms)
    factors = row_factors(argument)
    # A row whose factor is zero is dropped, if its other pieces are dropped with it.
    linear = Affine(argument.shape, 0.0, argument.pieces)
    reach = Affine(
        linear.shape, 0.0, {s: p._replace(scale=np.abs(p.scale)) for s, p in linear.pieces.items()}
    )
    if not np.all(factors) and reach.at(lambda source: np.ones(source.size))[factors == 0].any():
        factors = 1.0
    divisor = np.where(factors == 0, 1.0, factors)
    predictor, target = linear.times(_reciprocal(divisor)), -argument.offset / divisor
    objective.constant = objective.constant + FIXED * (weights @ (target**2 * (factors == 0)))
    weights = 2 * weights * factors**2
    pull = _take_linear(objective, predictor, lambda pull: bool(weights[pull != 0].all()))
    if pull is not None:
        shift = pull / np.where(weights == 0, 1.0, weights)
        objective.constant = objective.constant - FIXED * (pull @ (target + shift / 2))
        target = target + shift
    return FoundLoss(Squared(weights, target), predictor, terms)


def _logistic(objective: Terms) -> FoundLoss | None:
    """Σ w logistic(±η), with the labels in the signs or in a linear term."""
    terms = [term for term in objective.terms if isinstance(term.atom, private.Logistic)]
    if not terms:
        return None
    predictor, weights = _joined(terms)
    pull = _take_linear(objective, predictor, lambda pull: _is_share(pull, weights))
    target = np.zeros(len(weights)) if pull is None else pull / np.where(weights == 0, 1.0, weights)
    target = np.where(np.abs(target - target.round()) < 1e-12, target.round(), target)
    # logistic(-η) - y(-η) = logistic(η) - (1 - y)η, so signs move from the rows to the labels.
    flipped = np.less(row_factors(predictor), 0)
    if flipped.any():
        predictor = predictor.times(_reciprocal(np.where(flipped, -1.0, 1.0)))
        target = np.where(flipped, 1 - target, target)
    return FoundLoss(Logistic(weights, target), predictor, terms)


_RULES: list[Callable[[Terms], FoundLoss | None]] = [_logistic, _squared]


def _reciprocal(values: Array) -> Array | float:
    return 1 / values if values.ndim else 1 / float(values)


def _is_share(part: Array, whole: Array) -> bool:
    return bool(((part >= -1e-12 * whole) & (part <= (1 + 1e-12) * whole)).all())


def _joined(terms: list[Term]) -> tuple[Affine, Array]:
    for term in terms:
        if term.weights[1].any():
            raise UnsupportedError(f"the path's parameter multiplies the loss {sketch(term.atom)}")
    weights = np.concatenate([term.weights[0] for term in terms])
    return stack([term.argument for term in terms]), weights


def _take_linear(
    objective: Terms, predictor: Affine, allowed: Callable[[Array], bool]
) -> Array | None:
    """If the objective has a term -pull'predictor, and the pull is allowed, take that term out."""
    for source, piece in predictor.pieces.items():
        whole = piece.rows is None and piece.columns is None and np.all(piece.scale)
        if isinstance(source, Multiplied) and whole and source in objective.linear:
            pull = -objective.linear[source][0] / piece.scale
            if not allowed(pull):
                return None
            objective.add(predictor, np.array([pull, np.zeros(len(pull))]))
            for other, part in predictor.pieces.items():
                magnitude = part._replace(scale=np.abs(part.scale)).pull_back(
                    np.abs(pull)[None], other.size
                )
                left = objective.linear[other]
                objective.linear[other] = np.where(np.abs(left) <= 1e-13 * magnitude, 0.0, left)
            return pull
    return None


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
