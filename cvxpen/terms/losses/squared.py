"""The gaussian loss."""

import math
from typing import NamedTuple

from cvxpen.terms.compiled import compiled
from cvxpen.terms.losses import CURVATURE, RESIDUAL
from cvxpen.terms.vectors import Array


@compiled
class Squared(NamedTuple):
    """½ Σ w_i (y_i - η_i)²."""

    weights: Array
    target: Array

    def quadratic(self) -> bool:
        return True

    def diagonal(self) -> bool:
        return True

    def widest(self) -> float:
        return math.inf

    def expand(self, eta: Array, local: Array) -> float:
        total = 0.0
        for i in range(len(eta)):
            error = self.target[i] - eta[i] if self.weights[i] > 0 else 0.0
            local[RESIDUAL, i] = self.weights[i] * error
            local[CURVATURE, i] = self.weights[i]
            total += self.weights[i] * error * error
        return total / 2

    def curve(self, local: Array, vector: Array, out: Array) -> None:
        for i in range(len(vector)):
            out[i] = self.weights[i] * vector[i]

    def fenchel_gap(self, eta: Array, value: float, shrink: float) -> float:
        return (1 - shrink) * (1 - shrink) * value

    def margins(self) -> None:
        return None
