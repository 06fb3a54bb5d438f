"""Losses that are sums of log-sum-exps: over the classes of each row, or over nested risk sets."""

import numpy as np

from cvxpen.compiler.affine import Affine, Multiplied, Piece, stack
from cvxpen.compiler.separable.gathering import (
    FoundLoss,
    applying,
    find_pull,
    fixed_weights,
    ratio,
    remove_pull,
    take_linear,
)
from cvxpen.compiler.terms import FIXED, Term, Terms
from cvxpen.dsl import private
from cvxpen.dsl.likelihood import PartialLikelihood
from cvxpen.terms.losses.softmax import Softmax
from cvxpen.terms.risk_sets import RiskSets
from cvxpen.terms.vectors import Array, Indices


def softmax(objective: Terms) -> FoundLoss | None:
    """Σ_i w_i log_sum_exp(η_i), with the labels in a linear term."""
    terms = applying(objective, private.LogSumExp)
    sizes = {term.argument.size // term.atom.size for term in terms}
    if len(sizes) != 1 or (classes := sizes.pop()) < 2:
        return None
    weights, reader = fixed_weights(terms), objective.reader
    orders = (reader.reduction(term.atom).ravel().argsort(kind="stable") for term in terms)
    by_row = stack([term.argument.picked(order) for term, order in zip(terms, orders)])
    predictor = by_row.picked(reader.positions((len(weights), classes)).T.ravel())
    if (pull := find_pull(objective, predictor)) is None:
        return None
    # The score of a reference class is constant, so its labels are whatever the others leave.
    varying = np.concatenate([p.spelled(predictor.size)[0] for p in predictor.pieces.values()])
    labels = pull.reshape(classes, -1)
    for run, counts in zip(labels, np.bincount(varying, minlength=len(pull)).reshape(classes, -1)):
        if not counts.any():
            run += np.maximum(1 - ratio(labels.sum(axis=0), weights), 0.0) * weights
    if pull.min() < 0 or not np.allclose(labels.sum(axis=0), weights, rtol=1e-12, atol=0):
        return None
    remove_pull(objective, predictor, pull)
    tiled = np.tile(weights, classes)
    room = np.empty((3, len(tiled) // classes)), np.empty(len(tiled))
    return FoundLoss(Softmax(tiled, ratio(pull, tiled), *room), predictor, terms)


def partial_likelihood(objective: Terms) -> FoundLoss | None:
    """Our own atom, which holds its risk sets."""
    terms = applying(objective, PartialLikelihood)
    if len(terms) != 1 or not (factor := fixed_weights(terms).item()):
        return None
    sets = terms[0].atom.sets
    objective.constant = objective.constant + FIXED * factor * sets.floor()
    return FoundLoss(sets.loss(factor), terms[0].argument, terms)


def nested_sets(objective: Terms) -> FoundLoss | None:
    """Σ_t d_t log_sum_exp(η[R_t] + c_t) over nested sets, with the events in a linear term.

    The constants are the logs of the rows' weights and, in Efron's rule, of the events' discounts.
    """
    terms = applying(objective, private.LogSumExp)
    if not terms or any(term.atom.size > 1 for term in terms):
        return None
    masses, (eta, members) = fixed_weights(terms), _one_predictor(terms) or (None, [])
    if eta is None or not masses.all():
        return None
    shift = np.full(eta.size, -np.inf)
    for term, rows in zip(terms, members):
        shift[rows] = np.maximum(shift[rows], term.argument.offset)
    listed = shift > -np.inf
    shift[~listed] = 0.0
    discounted = [term.argument.offset - shift[rows] for term, rows in zip(terms, members)]
    pull = take_linear(objective, eta, lambda pull: pull.min() >= 0 and pull[listed].any())
    if pull is None or pull[~listed].any():
        return None

    # A row's time is the number of sets that hold it, and its stratum is the largest of those.
    time, stratum = np.bincount(np.concatenate(members), minlength=eta.size), np.zeros(eta.size)
    for k in np.argsort([len(rows) for rows in members]):
        stratum[members[k]] = k
    weights = np.where(pull > 0, pull, pull.max() * listed)
    efron = any(logs.min() < -1e-12 for logs in discounted)
    sets = RiskSets.of(time, pull, stratum, weights, efron)
    if not _accounts_for(sets, members, discounted, masses):
        return None
    shift -= np.log(np.where(listed, weights, 1.0))
    objective.constant = objective.constant + FIXED * (sets.floor() + pull @ shift)
    return FoundLoss(sets.loss(1.0), Affine(eta.shape, shift, eta.pieces), terms)


def _one_predictor(terms: list[Term]) -> tuple[Affine, list[Indices]] | None:
    """A sum of products η and the rows R_t, if each argument is η[R_t] plus constants."""
    members, shapes = [], set()
    for term in terms:
        size, pieces = term.argument.size, term.argument.pieces
        rows = next(iter(pieces.values())).spelled(size)[1]
        for source, piece in pieces.items():
            plain = isinstance(source, Multiplied) and piece.rows is None
            if not plain or np.ptp(piece.scale) or (piece.spelled(size)[1] != rows).any():
                return None
        shapes.add(frozenset((s, s.size, np.max(p.scale)) for s, p in pieces.items()))
        members.append(rows)
    sizes = {size for shape in shapes for _, size, _ in shape}
    if len(shapes) > 1 or len(sizes) > 1:
        return None
    parts = {s: Piece(scale=float(np.max(p.scale))) for s, p in terms[0].argument.pieces.items()}
    return Affine((sizes.pop(),), 0.0, parts), members


def _accounts_for(
    sets: RiskSets, members: list[Indices], discounted: list[Array], masses: Array
) -> bool:
    """Whether the terms are exactly those of these sets, in any order, and merged or not."""
    n, owed = len(sets.weights), sets.mass[sets.times].copy()
    position = np.full(n, n)
    position[sets.order] = np.arange(len(sets.order))
    heads = sets.times.searchsorted(np.arange(len(sets.firsts)))
    for rows, logs, mass in zip(members, discounted, masses):
        at = position[rows]
        t = int(sets.starts[1:-1].searchsorted(at.max(), "right"))
        if not np.array_equal(np.sort(at), np.arange(sets.opening[t], sets.starts[t + 1])):
            return False
        event = heads[t] + min(round(-np.expm1(logs.min()) * sets.deaths[t]), sets.deaths[t] - 1)
        if np.abs(logs - np.log1p(-sets.discount[event]) * (at >= sets.firsts[t])).max() > 1e-12:
            return False
        owed[event] -= mass
    owed = owed if sets.efron else np.bincount(sets.times, owed)
    return bool(np.abs(owed).max() <= 1e-12 * masses.max() * sets.deaths.max())
