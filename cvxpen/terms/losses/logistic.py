"""The binomial loss."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from cvxpen.terms.compiled import compiled
from cvxpen.terms.losses import CURVATURE, RESIDUAL, SPARE, WIDEST
from cvxpen.terms.losses.elementary import exp, log1p
from cvxpen.terms.vectors import Array


@compiled
class Logistic(NamedTuple):
    """Σ w_i [log(1 + exp η_i) - y_i η_i], with 0 <= y_i <= 1."""

    weights: Array
    target: Array

    def quadratic(self) -> bool:
        return False

    def diagonal(self) -> bool:
        return True

    def widest(self) -> float:
        return WIDEST

    def expand(self, eta: Array, local: Array) -> float:
        total = 0.0
        for i in range(len(eta)):
            # Working with the less likely class keeps every digit when the other is almost sure.
            odds = exp(-abs(eta[i]))
            unlikely = odds / (1 + odds)
            observed = 1 - self.target[i] if eta[i] > 0 else self.target[i]
            error = unlikely - observed if eta[i] > 0 else observed - unlikely
            local[RESIDUAL, i] = self.weights[i] * error
            local[CURVATURE, i] = local[SPARE, i] = self.weights[i] * unlikely * (1 - unlikely)
            total += self.weights[i] * (log1p(odds) + observed * abs(eta[i]))
        return total

    def curve(self, local: Array, vector: Array, out: Array) -> None:
        for i in range(len(vector)):
            out[i] = local[SPARE, i] * vector[i]

    def fenchel_gap(self, eta: Array, value: float, shrink: float) -> float:
        # It is a Kullback-Leibler divergence, which the chi-squared one bounds with no logarithm.
        chi_squared = 0.0
        for i in range(len(eta) if shrink < 1 else 0):
            odds = exp(-min(abs(eta[i]), 600.0))
            observed = 1 - self.target[i] if eta[i] > 0 else self.target[i]
            error = observed * (1 + odds) - odds
            chi_squared += self.weights[i] * error * error / odds
        return (1 - shrink) * min(value, (1 - shrink) * chi_squared)

    def margins(self) -> sp.sparray:
        rows, counted = sp.eye_array(len(self.target), format="csr"), self.weights > 0
        rising, falling = (np.flatnonzero(counted & m) for m in (self.target > 0, self.target < 1))
        return sp.vstack([rows[rising], -rows[falling]])
