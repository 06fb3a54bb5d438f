"""The curvature of a smooth loss and some squares, in some of the coordinates."""

from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from cvxpen.terms.clusters import Clusters
from cvxpen.terms.maps import Map, Solve, factorise, is_wide, total
from cvxpen.terms.matrices import Explicit, dense
from cvxpen.terms.smooth import Expansion, Smooth, squared_sums
from cvxpen.terms.vectors import Array, Indices


class Hessian:
    """A' ∇²F A + Σ B' diag(weights) B + diag(damping), multiplied out only where that pays."""

    def __init__(
        self,
        smooth: Smooth | None,
        expansion: Expansion | None,
        norms: Array,
        squares: list[tuple[Map, Array]],
        coordinates: Indices,
        damping: float = 0.0,
    ) -> None:
        self.smooth, self.expansion, self.squares = smooth, expansion, squares
        self.norms, self.coordinates, self.size = norms, coordinates, len(coordinates)
        self.share, self.damping = damping, np.zeros(self.size)
        if smooth and damping:
            self.damping = damping * smooth.loss.weights.mean() * norms**2

    def is_close(self, expansion: Expansion | None, damping: float) -> bool:
        """Whether it would serve about as well as a new one with this expansion and damping."""
        assert expansion and self.expansion
        change = np.abs(expansion.curvature - self.expansion.curvature)
        return self.share < damping <= 1e-6 and (change <= 0.02 * expansion.curvature).all()

    @cached_property
    def _rows(self) -> Map:
        assert self.smooth
        return Map(self.smooth.columns(self.coordinates).T)

    @cached_property
    def _diagonal_loss(self) -> bool:
        assert self.expansion
        return self.expansion.loss.quadratic() or self.expansion.loss.diagonal()

    @cached_property
    def gram(self) -> Explicit:
        """The matrix itself. For a large problem, the loss's diagonal stands in for ∇²F."""
        grams = [rows.gram(weights) for rows, weights in self.squares]
        if self.expansion and (self._diagonal_loss or self._rows.height * self.size > 2**24):
            grams.append(self._rows.gram(self.expansion.curvature))
        elif self.expansion:
            columns = self._rows.transposed
            grams.append(columns @ self.expansion.curve(dense(columns)).T)
        return total(grams, self.damping)

    @cached_property
    def diagonal(self) -> Array:
        if self.is_formed:
            return self.gram.diagonal()
        diagonal = self.damping + sum(squared_sums(rows.weighted(w), 0) for rows, w in self.squares)
        if self.smooth and self.expansion:  # only its scale matters, so rows are weighted alike
            diagonal += self.expansion.curvature.mean() * self.norms**2
        return diagonal

    @cached_property
    def is_formed(self) -> bool:
        """Whether products are quicker with `gram` than with the data."""
        if not self.smooth or self.size <= 300:
            return True
        design = self.smooth.design
        return design.blocks == 1 and self.size <= min(2 * design.density * design.n, 1500)

    @cached_property
    def root(self) -> Array | None:
        """R with RR' + diag(damping) = H, or None if it would be too large."""
        assert self.expansion
        parts = [*self.squares, (self._rows, self.expansion.curvature)]
        height = sum(rows.height for rows, _ in parts)
        if self._diagonal_loss and height <= 2 * self.size and height * self.size <= 2**24:
            roots = [dense(rows.weighted(weights)).T for rows, weights in parts]
            return np.hstack(roots) if self.squares else roots[0]
        if self.size**2 > 2**23:
            return None
        gram = dense(self.gram) - np.diag(self.damping)
        unit = np.sqrt(gram.diagonal().clip(1e-300))
        factor, order, rank, _ = lapack.dpstrf(gram / unit / unit[:, None], lower=True)
        return unit[:, None] * np.tril(factor[:, : max(rank, 1)])[order.argsort()]

    def times(self, vector: Array) -> Array:
        if (root := vars(self).get("root")) is not None:
            return root @ (vector @ root) + self.damping * vector
        if self.is_formed:
            return self.gram @ vector
        assert self.smooth and self.expansion
        whole = self.size == len(self.smooth.norms)  # then no copy of the data is made
        change = self.smooth.design.times(vector) if whole else self._rows.matrix @ vector
        bent = self.expansion.curve(change[None])[0]
        product = self.smooth.correlate(bent) if whole else self._rows.transposed @ bent
        product += self.damping * vector
        for rows, weights in self.squares:
            product += rows.transposed @ (weights * (rows.matrix @ vector))
        return product

    def between(self, clusters: Clusters) -> Array:
        """The Hessian in the clusters' common magnitudes."""
        if self.is_formed:
            return clusters.sums(clusters.sums(self.gram).T)
        assert self.expansion
        columns = clusters.sums(self._rows.transposed)
        parts = [Map(clusters.sums(rows.transposed).T).gram(w) for rows, w in self.squares]
        parts.append(columns @ self.expansion.curve(columns).T)
        return total(parts, np.add.reduceat(self.damping[clusters.members], clusters.starts[:-1]))

    def factorise(self, parts: list[tuple[Map, Array]], diagonal: Array) -> Solve:
        """A solver for H plus each part's B' diag(weights) B and a diagonal."""
        lazy = self.expansion and self._rows.dense and is_wide(self._rows.height, self.size)
        if self.expansion and lazy and self._diagonal_loss:
            parts = [*parts, *self.squares, (self._rows, self.expansion.curvature)]
            return factorise([], parts, diagonal + self.damping)
        return factorise([self.gram], parts, diagonal)
