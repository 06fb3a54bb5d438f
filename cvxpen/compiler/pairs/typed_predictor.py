"""Finding main effects and their products in a predictor, however the products were written."""

from typing import NamedTuple

import numpy as np

from cvxpen.compiler.affine import Affine, Multiplied, Source
from cvxpen.compiler.pairs.typed_penalty import Constraints, Rows
from cvxpen.compiler.predictor import read_design
from cvxpen.compiler.reader import Reader
from cvxpen.compiler.terms import Terms
from cvxpen.errors import UnsupportedError
from cvxpen.terms.matrices import dense
from cvxpen.terms.pairs.variates import Variates
from cvxpen.terms.vectors import Array, Indices

_AGREEMENT = 1e-13  # of a score, relative to the size of its terms


class Predictor(NamedTuple):
    """``offset + Σ β_j x_j + Σ share_jk Θ_jk x_j x_k``, but for a constant if it has an intercept.

    `intercept` lists that coordinate, if any. `means` has the mean of each coordinate's column.
    """

    variates: Variates
    offset: Array
    pair_share: float
    square_share: float
    intercept: Indices
    means: Array


def read_predictor(
    value: Affine, weights: Array, reader: Reader, rows: Rows, constraints: Constraints
) -> Predictor:
    """Take the main effects' columns, and check that those of Θ are their products."""
    if value.curved or value.moving or not weights.any():
        raise UnsupportedError("the argument of the loss is not a fixed affine map")
    weights, p, used = weights / weights.sum(), len(rows.cells), np.append(rows.cells, rows.mains)
    intercept = np.setdiff1d(np.arange(reader.size), used)
    if len(intercept) > 1 or len(used) + len(intercept) != reader.size:
        raise UnsupportedError("a hierarchy has unknowns other than its effects and an intercept")
    pieces = {s: piece for s, piece in value.pieces.items() if not _is_theta(s, rows)}
    if not pieces:
        raise UnsupportedError("the loss of a hierarchy has no main effects")
    design, offset = read_design(Affine(value.shape, value.constant, pieces), reader.size, weights)

    def columns(coordinates: Indices) -> Array:
        fetched = [dense(design.fetch(source)).ravel() for source in design.source[coordinates]]
        return np.array(fetched).T * design.scale[coordinates] * (weights > 0)[:, None]

    mains = columns(rows.mains[:, 0])
    if rows.split and not np.array_equal(mains, -columns(rows.mains[:, 1])):
        raise UnsupportedError("the two parts of a main effect do not have opposite columns")
    if len(intercept) and (np.ptp(ones := columns(intercept)[weights > 0]) or not ones.any()):
        raise UnsupportedError("a hierarchy has an unpenalised column that is not constant")

    # Columns that differ have different products with a random residual.
    residual = weights * np.random.default_rng(0).standard_normal(len(weights))
    residual -= weights * residual.sum() * len(intercept)
    pulled = Terms(reader)
    pulled.add(value, np.array([residual, weights]))
    scores, means = pulled.linear_coefficients()[1]
    scores = scores[rows.cells]
    scores = (scores + scores.T) / 2 if constraints.strong else scores
    products, sizes = (mains.T * residual) @ mains, (abs(mains).T * abs(residual)) @ abs(mains)
    off, on = ~np.eye(p, dtype=bool), np.eye(p, dtype=bool)
    pair_share = _ratio(scores[off], products[off], sizes[off])
    square_share = 0.0 if constraints.hollow else _ratio(scores[on], products[on], sizes[on])
    return Predictor(
        Variates.of(mains, weights), offset, pair_share, square_share, intercept, means
    )


def _is_theta(source: Source, rows: Rows) -> bool:
    """Whether a source is linear in Θ alone."""
    if isinstance(source, Multiplied):
        operand = source.operand
        return not np.any(operand.constant) and all(_is_theta(s, rows) for s in operand.pieces)
    return source is rows.theta


def _ratio(scores: Array, products: Array, sizes: Array) -> float:
    """The one number that takes the products to the scores."""
    units = np.where(sizes > 0, sizes, 1.0)
    scores, products = scores / units, products / units
    ratio = float(scores @ products / (products @ products)) if products.any() else 0.0
    if (np.abs(scores - ratio * products) > _AGREEMENT * abs(ratio) * (sizes > 0)).any():
        raise UnsupportedError(
            "the interactions of a hierarchy are not products of its main effects"
        )
    return ratio
