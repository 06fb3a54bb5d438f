"""The multinomial loss."""

import math
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from cvxpen.terms.compiled import compiled
from cvxpen.terms.losses import CURVATURE, RESIDUAL, SPARE
from cvxpen.terms.vectors import Array


@compiled
class Softmax(NamedTuple):
    """Σ_i w_i [log Σ_k exp η_ik - Σ_k y_ik η_ik], with each y_i in the simplex.

    Every array has a run of n entries for each class; the runs of weights are alike.
    """

    weights: Array
    target: Array
    classes: int

    def quadratic(self) -> bool:
        return False

    def expand(self, eta: Array, local: Array) -> float:
        size, n, total = len(eta), len(eta) // self.classes, 0.0
        for i in range(n):
            top, weight, others, shortfall = i, self.weights[i], 0.0, 0.0
            for j in range(i + n, size, n):
                top = j if eta[j] > eta[top] else top
            for j in range(i, size, n):
                odds = math.exp(eta[j] - eta[top]) if j != top and weight > 0 else 0.0
                local[SPARE, j] = odds
                others += odds
                shortfall += self.target[j] * (eta[top] - eta[j])
            likeliest = 1 / (1 + others)
            for j in range(i, size, n):
                # Summing the other classes keeps every digit when one is almost sure.
                share = likeliest if j == top else likeliest * local[SPARE, j]
                rest = likeliest * others if j == top else 1 - share
                error = self.target[j] * rest - (1 - self.target[j]) * share
                local[RESIDUAL, j], local[SPARE, j] = weight * error, share
                local[CURVATURE, j] = weight * share * rest
            total += weight * (math.log1p(others) + shortfall) if weight > 0 else 0.0
        return total

    def curve(self, local: Array, vector: Array, out: Array) -> None:
        n = len(vector) // self.classes
        for i in range(n):  # the first run holds each row's mean until its own turn comes, last
            out[i] = local[SPARE, i] * vector[i]
        for k in range(1, self.classes):
            shares, run = local[SPARE, k * n :], vector[k * n :]
            for i in range(n):
                out[i] += shares[i] * run[i]
        for k in range(1, self.classes):
            shares, run, result = local[SPARE, k * n :], vector[k * n :], out[k * n :]
            for i in range(n):
                result[i] = self.weights[i] * shares[i] * (run[i] - out[i])
        for i in range(n):
            out[i] = self.weights[i] * local[SPARE, i] * (vector[i] - out[i])

    def fenchel_gap(self, eta: Array, value: float, shrink: float) -> float:
        # It is a Kullback-Leibler divergence, which Σ_k y_k² / p_k - 1 bounds with no logarithm.
        size, n, chi_squared = len(eta), len(eta) // self.classes, 0.0
        for i in range(n if shrink < 1 else 0):
            for j in range(i, size, n):
                if self.target[j] > 0 and self.weights[i] > 0:
                    inverse = 0.0
                    for other in range(i, size, n):
                        inverse += math.exp(eta[other] - eta[j]) if other != j else 0.0
                    share = self.target[j]
                    chi_squared += self.weights[i] * share * (share * inverse + (share - 1))
        return (1 - shrink) * min(value, (1 - shrink) * chi_squared)

    def margins(self) -> sp.sparray:
        size, rows = len(self.target), sp.eye_array(len(self.target), format="csr")
        seen = np.flatnonzero(self.weights * self.target > 0)
        rivals = (seen + size // self.classes * np.arange(1, self.classes)[:, None]) % size
        return rows[np.tile(seen, self.classes - 1)] - rows[rivals.ravel()]
