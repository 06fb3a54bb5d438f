"""The Poisson loss."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from cvxpen.terms.compiled import compiled
from cvxpen.terms.losses import CURVATURE, RESIDUAL, SPARE, WIDEST
from cvxpen.terms.losses.elementary import exp, small_expm1
from cvxpen.terms.vectors import Array


@compiled
class Poisson(NamedTuple):
    """Σ w_i [exp η_i - y_i - y_i (η_i - log y_i)], with y_i >= 0."""

    weights: Array
    target: Array
    log_target: Array  # any number where the target is zero

    def quadratic(self) -> bool:
        return False

    def diagonal(self) -> bool:
        return True

    def widest(self) -> float:
        return WIDEST

    def expand(self, eta: Array, local: Array) -> float:
        total = 0.0
        for i in range(len(eta)):
            weight, count, excess = self.weights[i], self.target[i], eta[i] - self.log_target[i]
            mean = exp(eta[i] if weight > 0 else 0.0)
            close = (count > 0) & (abs(excess) < 0.1)  # then a large count keeps its digits
            error = -count * small_expm1(excess) if close else count - mean
            local[RESIDUAL, i] = weight * error
            local[CURVATURE, i] = local[SPARE, i] = weight * mean
            total -= weight * (error + count * excess) if weight > 0 else 0.0
        return total

    def curve(self, local: Array, vector: Array, out: Array) -> None:
        for i in range(len(vector)):
            out[i] = local[SPARE, i] * vector[i]

    def fenchel_gap(self, eta: Array, value: float, shrink: float) -> float:
        # It is a Kullback-Leibler divergence, which the chi-squared one bounds with no logarithm.
        chi_squared = 0.0
        for i in range(len(eta) if shrink < 1 else 0):
            if self.weights[i] > 0:
                mean, count = exp(eta[i]), self.target[i]
                error = count - mean
                chi_squared += self.weights[i] * (error * error / mean if count > 0 else mean)
        return (1 - shrink) * min(value, (1 - shrink) * chi_squared)

    def margins(self) -> sp.sparray:
        rows, counted = sp.eye_array(len(self.target), format="csr"), self.weights > 0
        held = np.flatnonzero(counted & (self.target > 0))
        return sp.vstack([rows[held], -rows[np.flatnonzero(counted)]])
