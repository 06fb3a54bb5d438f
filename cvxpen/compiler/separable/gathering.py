"""What the rules that find a loss have in common."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cvxpen.compiler.affine import Affine, Multiplied, stack
from cvxpen.compiler.terms import Term, Terms
from cvxpen.dsl.trees import sketch
from cvxpen.errors import UnsupportedError
from cvxpen.terms.losses import Loss
from cvxpen.terms.vectors import EPS, Array


class FoundLoss(NamedTuple):
    """``loss(predictor)``, and the terms that it stands for."""

    loss: Loss
    predictor: Affine
    terms: list[Term]


def applying(objective: Terms, atom: type) -> list[Term]:
    """The terms that apply an atom of this class."""
    return [t for t in objective.terms if t.kind == "atom" and isinstance(t.atom, atom)]


def fixed_weights(terms: list[Term]) -> Array:
    """The weights of a loss's terms, end to end."""
    for term in terms:
        if term.weights[1].any():
            raise UnsupportedError(f"the path's parameter multiplies the loss {sketch(term.atom)}")
    return np.concatenate([term.weights[0] for term in terms])


def joined(terms: list[Term]) -> tuple[Affine, Array]:
    """The arguments and the weights of a loss's terms, end to end."""
    return stack([term.argument for term in terms]), fixed_weights(terms)


def ratio(part: Array, whole: Array) -> Array:
    """part / whole, with what is within rounding of a whole number made one."""
    found = part / np.where(whole == 0, 1.0, whole)
    nearest = found.round()
    return np.where(np.abs(found - nearest) < 1e-12 * np.abs(nearest), nearest, found)


def take_linear(
    objective: Terms, predictor: Affine, allowed: Callable[[Array], object]
) -> Array | None:
    """If the objective has a term -pull'predictor, and the pull is allowed, take that term out."""
    if (pull := find_pull(objective, predictor)) is None or not allowed(pull):
        return None
    remove_pull(objective, predictor, pull)
    return pull


def find_pull(objective: Terms, predictor: Affine) -> Array | None:
    """The pull that the objective's linear part has on the products in a predictor."""
    pull = None
    for source, piece in predictor.pieces.items():
        if isinstance(source, Multiplied) and source in objective.linear:
            rows, index, scale = piece.spelled(predictor.size)
            pull = np.zeros(predictor.size) if pull is None else pull
            own = (scale != 0) & (np.bincount(index)[index] == 1) & (pull[rows] == 0)
            rows, index, scale = (a if own.all() else a[own] for a in (rows, index, scale))
            pull[rows] = -objective.linear[source][0].take(index) / scale
    return pull


def remove_pull(objective: Terms, predictor: Affine, pull: Array) -> None:
    """Add pull'predictor to the objective, leaving no rounding error where that cancels."""
    objective.add(predictor, np.array([pull, np.zeros(len(pull))]))
    rounding = 1e-13 + EPS * len(pull)  # an intercept's weight is a sum over every row
    for source, piece in predictor.pieces.items():
        if source in objective.linear:
            magnitude = piece._replace(scale=np.abs(piece.scale))
            sizes, left = (
                magnitude.pull_back(np.abs(pull)[None], source.size),
                objective.linear[source],
            )
            objective.linear[source] = np.where(np.abs(left) <= rounding * sizes, 0.0, left)
