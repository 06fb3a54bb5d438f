"""The Huber loss."""

import math
from typing import NamedTuple

from cvxpen.terms.compiled import compiled
from cvxpen.terms.losses import CURVATURE, RESIDUAL, SPARE
from cvxpen.terms.vectors import Array


@compiled
class Huber(NamedTuple):
    """Σ w_i h(y_i - η_i), where h(r) is r²/2 up to |r| = knot_i, and linear beyond."""

    weights: Array
    target: Array
    knot: Array

    def quadratic(self) -> bool:
        return False

    def diagonal(self) -> bool:
        return False

    def widest(self) -> float:
        return math.inf

    def expand(self, eta: Array, local: Array) -> float:
        total = 0.0
        for i in range(len(eta)):
            weight, knot = self.weights[i], self.knot[i]
            error = self.target[i] - eta[i] if weight > 0 else 0.0
            clipped = min(max(error, -knot), knot)
            # The parabola that lies above h and touches it here has this curvature.
            bound = weight if clipped == error else weight * clipped / error
            local[RESIDUAL, i], local[CURVATURE, i] = weight * clipped, bound
            # A trace of it beyond the knot keeps Newton's system regular when few rows are within.
            local[SPARE, i] = bound if clipped == error else 1e-3 * bound
            total += weight * clipped * (error - clipped / 2)
        return total

    def curve(self, local: Array, vector: Array, out: Array) -> None:
        for i in range(len(vector)):
            out[i] = local[SPARE, i] * vector[i]

    def fenchel_gap(self, eta: Array, value: float, shrink: float) -> float:
        total = 0.0
        for i in range(len(eta) if shrink < 1 else 0):
            error = abs(self.target[i] - eta[i]) if self.weights[i] > 0 else 0.0
            clipped = min(error, self.knot[i])
            total += self.weights[i] * clipped * (error - clipped + (1 - shrink) * clipped / 2)
        return (1 - shrink) * total

    def margins(self) -> None:
        return None
