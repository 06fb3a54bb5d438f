"""Weighted means and scatter, in a form that can be merged without cancellation."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from cvxpen.terms.vectors import Array


class Moments(NamedTuple):
    """Σ w, the weighted mean, and Σ w (x - mean)(x - mean)' or only its diagonal.

    A column that is constant where there is weight has a scatter of exactly zero.
    """

    total: float
    mean: Array
    scatter: Array

    @classmethod
    def of_nothing(cls) -> "Moments":
        """Those of no rows, which leave any others as they are."""
        return cls(0.0, np.empty(0), np.empty(0))

    @classmethod
    def of_columns(cls, tile: Array, weights: Array) -> "Moments":
        """Those of each column alone."""
        origin, total = tile[weights.argmax()], float(weights.sum())
        deviations = tile - origin
        shift = weights @ deviations / (total or 1.0)
        deviations -= shift
        return cls(total, origin + shift, weights @ np.square(deviations, out=deviations))

    def plus(self, other: "Moments") -> "Moments":
        """Those of both sets of rows (Chan, Golub and LeVeque, 1983)."""
        if not (self.total and other.total):
            return self if self.total else other
        total, step = self.total + other.total, other.mean - self.mean
        apart = step * np.sqrt(self.total / total * other.total)
        scatter = np.outer(apart, apart) if self.scatter.ndim == 2 else apart * apart
        scatter += self.scatter
        scatter += other.scatter
        return Moments(total, self.mean + step * (other.total / total), scatter)


def joined(tiles: Iterable[tuple[int, Moments]]) -> Moments:
    """The moments of each column of a matrix, from each tile's first column and moments."""
    runs: dict[int, Moments] = {}
    for first, moments in tiles:
        runs[first] = runs[first].plus(moments) if first in runs else moments
    totals, means, scatters = zip(*(runs[first] for first in sorted(runs)))
    return Moments(totals[0], np.concatenate(means), np.concatenate(scatters))
