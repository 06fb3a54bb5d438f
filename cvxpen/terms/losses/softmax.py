"""The multinomial loss."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from cvxpen.terms.compiled import compiled
from cvxpen.terms.losses import CURVATURE, RESIDUAL, SPARE, WIDEST
from cvxpen.terms.losses.elementary import exp, log1p
from cvxpen.terms.vectors import Array, clear, copy


@compiled
class Softmax(NamedTuple):
    """Σ_i w_i [log Σ_k exp η_ik - Σ_k y_ik η_ik], with each y_i in the simplex.

    Every array has a run of n entries for each class; the runs of weights are alike.
    """

    weights: Array
    target: Array
    room: Array  # three rows of n entries to work in
    odds: Array  # as long as η, likewise

    def quadratic(self) -> bool:
        return False

    def diagonal(self) -> bool:
        return False

    def widest(self) -> float:
        return WIDEST

    def normalise(self, eta: Array, odds: Array) -> None:
        """Write each class's odds against the likeliest.

        `room` is left with each row's largest η, and the sum of the other classes' odds.
        """
        top, others, best = self.room[0], self.room[1], self.room[2]
        copy(eta[: len(top)], top)
        for first in range(len(top), len(eta), len(top)):
            run = eta[first:]
            for i in range(len(top)):
                top[i] = run[i] if run[i] > top[i] else top[i]
        clear(others)
        clear(best)
        for first in range(0, len(eta), len(top)):
            run, own = eta[first:], odds[first:]
            for i in range(len(top)):
                own[i] = exp(run[i] - top[i])
            for i in range(len(top)):
                others[i] += min(own[i], best[i])
                best[i] = max(own[i], best[i])

    def expand(self, eta: Array, local: Array) -> float:
        self.normalise(eta, local[SPARE])
        top, others, inverse = self.room[0], self.room[1], self.room[2]
        weights, total = self.weights, 0.0
        for i in range(len(top)):
            total += weights[i] * log1p(others[i])
            inverse[i] = 1 / (1 + others[i])
        for first in range(0, len(eta), len(top)):
            run, target, shares = eta[first:], self.target[first:], local[SPARE, first:]
            residual, curvature = local[RESIDUAL, first:], local[CURVATURE, first:]
            for i in range(len(top)):
                shares[i] = share = shares[i] * inverse[i]
                # Summing the other classes keeps every digit when one is almost sure.
                rest = share * others[i] if run[i] == top[i] else 1 - share
                residual[i] = weights[i] * (target[i] * rest - (1 - target[i]) * share)
                curvature[i] = weights[i] * share * rest
                total += weights[i] * target[i] * (top[i] - run[i])
        return total

    def curve(self, local: Array, vector: Array, out: Array) -> None:
        n = self.room.shape[1]
        for i in range(n):  # the first run holds each row's mean until its own turn comes, last
            out[i] = local[SPARE, i] * vector[i]
        for first in range(n, len(vector), n):
            shares, run = local[SPARE, first:], vector[first:]
            for i in range(n):
                out[i] += shares[i] * run[i]
        for first in range(n, len(vector), n):
            shares, run, result = local[SPARE, first:], vector[first:], out[first:]
            for i in range(n):
                result[i] = self.weights[i] * shares[i] * (run[i] - out[i])
        for i in range(n):
            out[i] = self.weights[i] * local[SPARE, i] * (vector[i] - out[i])

    def fenchel_gap(self, eta: Array, value: float, shrink: float) -> float:
        # It is a Kullback-Leibler divergence, which Σ_k y_k² / p_k - 1 bounds with no logarithm.
        if shrink >= 1:
            return 0.0
        self.normalise(eta, self.odds)
        top, others, chi_squared = self.room[0], self.room[1], 0.0
        for first in range(0, len(eta), len(top)):
            run, target, odds = eta[first:], self.target[first:], self.odds[first:]
            for i in range(len(top)):
                inverse = (1 + others[i]) / max(odds[i], 1e-260) - 1
                against, share = others[i] if run[i] == top[i] else inverse, target[i]
                chi_squared += self.weights[i] * share * (share * against + (share - 1))
        return (1 - shrink) * min(value, (1 - shrink) * chi_squared)

    def margins(self) -> sp.sparray:
        size, rows = len(self.target), sp.eye_array(len(self.target), format="csr")
        seen, n = np.flatnonzero(self.weights * self.target > 0), self.room.shape[1]
        rivals = (seen + np.arange(n, size, n)[:, None]) % size
        return rows[np.tile(seen, len(rivals))] - rows[rivals.ravel()]
