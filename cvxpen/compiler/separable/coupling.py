"""A loss on a sum of products, plus squares of other combinations of the same products."""

import numpy as np

from cvxpen.compiler.affine import Affine, Multiplied, Source, add, stack
from cvxpen.compiler.predictor import common, in_order
from cvxpen.compiler.separable.gathering import FoundLoss, fixed_weights
from cvxpen.compiler.terms import Term
from cvxpen.terms.losses.coupled import Coupled
from cvxpen.terms.vectors import Array


def is_contrast(term: Term) -> bool:
    """Whether a term squares a combination of several products, with no constant."""
    products = (isinstance(source, Multiplied) for source in term.argument.pieces)
    return term.kind == "square" and sum(products) > 1 and not term.argument.shifted


def couple(found: FoundLoss, squares: list[Term]) -> FoundLoss | None:
    """One loss on a run for each part of the predictor, so that no product is repeated."""
    predictor, n = found.predictor, found.predictor.size
    if any(term.argument.size != n for term in squares):
        return None
    scales = fixed_weights(squares).reshape(-1, n)
    weights = scales.sum(axis=0)
    counted = weights + found.loss.weights
    shares = [common(row / np.where(weights > 0, weights, 1.0), weights) for row in scales]
    whole = _multiples(predictor, counted)
    parts = [_multiples(term.argument, counted) for term in squares]
    if whole is None or not all(whole.values()) or None in shares:
        return None
    if any(part is None or part.keys() - whole.keys() for part in parts):
        return None

    # Sources that every square treats alike share a run, as do a view and its intercept.
    runs: dict[tuple[float, ...], list[Affine]] = {}
    for source, multiple in whole.items():
        column = tuple((part or {}).get(source, 0.0) / multiple for part in parts)
        piece = predictor.pieces[source]._replace(scale=multiple)
        runs.setdefault(column, []).append(Affine((n,), 0.0, {source: piece}))
    if len(runs) < 2:
        return None
    contrasts = np.sqrt(2 * np.array(shares))[:, None] * np.array(list(runs)).T
    contrasts = contrasts if len(contrasts) <= len(runs) else np.linalg.qr(contrasts).R
    loss = Coupled(
        np.tile(weights, len(runs)),
        found.loss,
        predictor.offset,
        np.ascontiguousarray(contrasts),
        contrasts.T @ contrasts,
    )
    return FoundLoss(loss, stack([add(run, (n,)) for run in runs.values()]), found.terms + squares)


def _multiples(value: Affine, counted: Array) -> dict[Source, float] | None:
    """If a map is a sum of multiples of whole vectors and of scalars: those multiples."""
    multiples = {}
    for source, (rows, index, scale) in value.pieces.items():
        whole = source.size == 1 or (source.size == value.size and in_order(index, value.size))
        if rows is not None or not whole or (multiple := common(scale, counted)) is None:
            return None
        multiples[source] = multiple
    return multiples
