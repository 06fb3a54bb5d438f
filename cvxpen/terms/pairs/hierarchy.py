"""hierNet's penalty as a plain lasso, on products with their main effects added or taken away.

The unit ball of Σ_j max(|β_j|, ‖Θ_j‖₁) + Σ W_jk |Θ_jk| is a polytope. Its corners are a main effect
alone, or one interaction with main effects of the same size and either sign. Each corner is a
column, so hierarchy needs no constraint.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from cvxpen.terms.columns import Columns
from cvxpen.terms.matrices import Explicit, Matrix, Stored
from cvxpen.terms.pairs.numbering import Pairs
from cvxpen.terms.pairs.search import PairFeatures, pooled
from cvxpen.terms.pairs.variates import ONES, Tiles, Variates
from cvxpen.terms.separable import Separable
from cvxpen.terms.vectors import Array, Indices

INTERCEPT, MAIN, SQUARE, PAIR = range(4)

# The signs of the two main effects in each of a pair's four columns.
_STRONG_SIGNS = np.array([[1.0, 1], [-1, 1], [1, -1], [-1, -1]])
_WEAK_SIGNS = np.array([[1.0, 0], [-1, 0], [0, 1], [0, -1]])


class Products(Matrix):
    """Column j p + k is x_j x_k less its mean: halved if j != k, and zero for unwanted squares.

    The variates, which are `mains`, must be centred.
    """

    def __init__(self, variates: Variates, squares: bool) -> None:
        self.variates, self.squares = variates, squares
        self.shape = len(variates.weights), variates.p**2
        self.mains = Stored(variates.values[:ONES].T)

    def hierarchy(self, strong: bool) -> "Hierarchy":
        """The paper's penalty on these products."""
        return Hierarchy(strong, 0.5, 0.5, float(self.squares), 1.0)

    def take(self, columns: Indices) -> Explicit:
        first, second = np.divmod(columns, self.variates.p)
        mix = np.outer(np.where(first == second, self.squares, 0.5), [1.0, 0, 0])
        return self.variates.mixed(first, second, mix, np.ones(len(columns), bool))

    def correlate(self, rows: Array) -> Array:
        values = self.variates.values[:ONES]
        centred = rows - np.outer(rows.sum(axis=1), self.variates.weights)
        shares = np.where(np.eye(len(values)), self.squares, 0.5)
        return np.array([(shares * ((values * row) @ values.T)).ravel() for row in centred])

    def times(self, coefs: Array) -> Array:
        used = np.unique(coefs.nonzero()[0])
        return self.take(used).T @ coefs[used]


class Hierarchy(NamedTuple):
    """The predictor Σ β_j x_j + Σ share_jk Θ_jk x_j x_k, and the penalty on it,

        Σ_j max(|β_j|, ‖Θ_j‖₁) + Σ cost_jk |Θ_jk|.

    If `strong`, Θ is symmetric. Its diagonal is zero if squares have no share.
    """

    strong: bool
    pair_share: float
    pair_cost: float
    square_share: float
    square_cost: float

    def budgets(self, beta: Array, theta: sp.coo_array) -> Array:
        """max(|β_j|, ‖Θ_j‖₁) for each j."""
        return np.maximum(np.abs(beta), row_norms(theta))

    def penalty(self, beta: Array, theta: sp.coo_array) -> float:
        """The whole penalty."""
        return float(self.budgets(beta, theta).sum()) + self.cost(theta)

    def cost(self, theta: sp.coo_array) -> float:
        """Σ cost_jk |Θ_jk|."""
        costs = np.where(theta.row == theta.col, self.square_cost, self.pair_cost)
        return float(costs @ np.abs(theta.data))


def row_norms(theta: sp.coo_array) -> Array:
    """‖Θ_j‖₁ for each j."""
    return np.bincount(theta.row, np.abs(theta.data), theta.shape[0])


class Corners(NamedTuple):
    """A unit of each adds `signs` to β_first and β_second, and if it is a product, one to Θ."""

    kind: Indices
    first: Indices
    second: Indices
    signs: Array


class HierarchyFeatures(PairFeatures):
    """A column for each main effect, two for each square, and four for each pair."""

    def __init__(self, variates: Variates, form: Hierarchy, rate: Array, intercept: bool) -> None:
        p, self.form = variates.p, form
        super().__init__(variates, Pairs.among(np.arange(p), p, variates.levels), rate, intercept)
        self._edges = np.array([0, 1, 1 + p, 1 + p + 2 * p * (form.square_share != 0)])
        self.count = self.size = int(self._edges[PAIR]) + 4 * self.pairs.count
        self._signs = _STRONG_SIGNS if form.strong else _WEAK_SIGNS
        entries = 1 + form.strong  # of Θ, that a pair's column fills
        self._shares = np.array([0.0, 0.0, form.square_share, entries * form.pair_share])
        self.costs = np.array([0.0, 1.0, 1 + form.square_cost, entries * (1 + form.pair_cost)])

    def kinds(self, groups: Indices) -> Indices:
        """Whether each of these columns is the intercept, a main effect, a square or a pair."""
        return self._edges.searchsorted(groups, side="right") - 1

    def corners(self, groups: Indices) -> Corners:
        """What these columns stand for."""
        kind = self.kinds(groups)
        number, variant = np.divmod(groups - self._edges[kind], np.array([1, 1, 2, 4])[kind])
        first, paired = np.where(kind == INTERCEPT, ONES, number), kind == PAIR
        second, signs = first.copy(), _WEAK_SIGNS[variant]
        first[paired], second[paired] = self.pairs.members(number[paired])
        signs[paired] = self._signs[variant[paired]]
        return Corners(kind, first, second, signs)

    def restrict(self, groups: Indices) -> tuple[Indices, Columns, Separable]:
        kind, first, second, signs = self.corners(groups)
        mix = np.column_stack([self._shares[kind], signs])
        mix[kind == INTERCEPT] *= self.intercept
        rows = self.variates.mixed(first, second, mix, (kind != INTERCEPT) & self.intercept)
        columns = pooled(np.arange(len(groups)), np.ones(len(groups)), rows)
        return groups, columns, self.penalty(np.ones_like(groups), self.costs[kind])

    def single_pulls(self, residuals: Array) -> Array:
        mains = residuals @ self.variates.values[:ONES].T
        if not self.form.square_share:
            return np.abs(mains)
        every = np.arange(self.variates.p)
        squares = self._shares[SQUARE] * self.variates.scores(every, every, residuals)
        signed = np.stack([squares + mains, squares - mains], axis=2).reshape(len(mains), -1)
        return np.abs(np.hstack([mains, signed / self.costs[SQUARE]]))

    def pair_pulls(self, pairs: Indices, residuals: Array) -> tuple[Indices, Array]:
        first, second = self.pairs.members(pairs)
        mains = residuals @ self.variates.values.T
        products = self.variates.scores(first, second, residuals)
        mix = np.column_stack([np.full(4, self._shares[PAIR]), self._signs]) / self.costs[PAIR]
        scores = mix @ np.stack([products, mains[:, first], mains[:, second]], axis=1)
        groups = self._edges[PAIR] + 4 * pairs + np.arange(4)[:, None]
        return groups, np.abs(scores, out=scores)

    @cached_property
    def _extent(self) -> float:
        """The largest 4-norm of a column. It bounds 2-norms, and its square those of products."""
        squares = np.square(self.variates.values[:ONES])
        return float((np.square(squares, out=squares) @ self.variates.weights).max() ** 0.25) or 1.0

    @cached_property
    def reach(self) -> float:  # type: ignore[override]
        mains = (1 + self.form.strong) * self._extent
        return (abs(self._shares[PAIR]) * self._extent**2 + mains) / self.costs[PAIR]

    @cached_property
    def tiles(self) -> Tiles:
        return Tiles(self.variates, self.pairs, self._extent)

    def sweep(self, residual: Array) -> Iterator[Array]:
        mains = np.abs(self.variates.values[:ONES] @ residual) / self.costs[PAIR]
        mains = mains.astype(self.tiles.dtype)
        share = float(abs(self._shares[PAIR]) * self._extent**2 / self.costs[PAIR])
        join = np.add if self.form.strong else np.maximum
        for band, tile in zip(self.tiles.bands, self.tiles.products(residual)):
            np.abs(tile, out=tile)
            tile *= share
            tile += join.outer(mains[band], mains[band.start :])
            yield tile

    def gather(self, groups: Indices, x: Array) -> tuple[Array, sp.coo_array]:
        """β and Θ at a point of these columns."""
        used, p = (x != 0) & (groups > 0), self.variates.p
        (kind, first, second, signs), x = self.corners(groups[used]), x[used]
        beta = np.bincount(first, signs[:, 0] * x, p) + np.bincount(second, signs[:, 1] * x, p)
        upper, lower = (kind >= SQUARE) & (signs[:, 0] != 0), signs[:, 1] != 0
        places = np.append((first * p + second)[upper], (second * p + first)[lower])
        places, position = np.unique(places, return_inverse=True)
        values = np.bincount(position, np.append(x[upper], x[lower]), len(places))
        theta = sp.coo_array((values[values != 0], np.divmod(places[values != 0], p)), (p, p))
        return np.where(np.abs(beta) > 1e-13 * row_norms(theta), beta, 0.0), theta

    def rank(self, beta: Array, theta: sp.coo_array) -> int:
        """The dimension that the columns of a point span."""
        groups, x = self.scatter(beta, theta)
        groups = groups[np.abs(x) > 1e-10 * np.abs(x).max(initial=0.0)]  # not those of rounding
        rows = self.restrict(groups)[1].dense * np.sqrt(self.variates.weights)
        return int(np.linalg.matrix_rank(rows)) if len(groups) else 0

    def scatter(self, beta: Array, theta: sp.coo_array) -> tuple[Indices, Array]:
        """Penalised columns in order, and a point on them with this β, Θ and penalty."""
        norms = row_norms(theta)
        carried = np.clip(beta, -norms, norms)  # the part of β that comes free with its row
        leaning = carried / np.where(norms > 0, norms, 1.0)
        rows, columns = theta.row.astype(np.intp), theta.col.astype(np.intp)
        squares, pairs = rows[(rows == columns) & (self.form.square_share != 0)], rows != columns
        numbers = self.pairs.in_triangle(*np.sort([rows[pairs], columns[pairs]], axis=0))
        groups = np.concatenate(
            [
                self._edges[MAIN] + np.flatnonzero(beta != carried),
                (self._edges[SQUARE] + 2 * np.sort(squares)[:, None] + np.arange(2)).ravel(),
                (self._edges[PAIR] + 4 * np.unique(numbers)[:, None] + np.arange(4)).ravel(),
            ]
        )
        if len(groups) == 0:
            return groups, np.empty(0)
        kind, first, second, signs = self.corners(groups)
        lookup = theta.tocsr()
        entries = np.where(signs[:, 0] != 0, lookup[first, second], lookup[second, first])
        # Each entry is split among its columns so that their main effects add up to `carried`.
        agreement = signs * np.sign(entries)[:, None] * leaning[np.column_stack([first, second])]
        shares = np.where(signs == 0, 1.0, (1 + agreement) / 2).prod(axis=1)
        x = np.where(kind == MAIN, (beta - carried)[first], entries * shares)
        return groups[x != 0], x[x != 0]
