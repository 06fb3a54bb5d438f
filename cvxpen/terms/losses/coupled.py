"""A loss on the sum of several predictors, plus squares of their contrasts."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from cvxpen.terms.compiled import compiled
from cvxpen.terms.losses import CURVATURE, RESIDUAL, SPARE, Loss
from cvxpen.terms.vectors import Array, add, copy


@compiled
class Coupled(NamedTuple):
    """loss(offset + Σ_m f_m) + ½ Σ_i w_i ‖B f_i‖², for two or more runs f_m of n entries.

    The runs of weights are alike. B is `contrasts`, and `gram` is B'B.
    """

    weights: Array
    loss: Loss
    offset: Array
    contrasts: Array
    gram: Array

    def quadratic(self) -> bool:
        return self.loss.quadratic()

    def diagonal(self) -> bool:
        return False

    def widest(self) -> float:
        return self.loss.widest()

    def expand(self, eta: Array, local: Array) -> float:
        n, runs = len(self.offset), len(self.gram)
        scratch = local[SPARE, n : 2 * n]
        copy(self.offset, scratch)
        for m in range(runs):
            add(1.0, eta[m * n : (m + 1) * n], scratch)
        total = self.loss.expand(scratch, local)
        for m in range(runs - 1, -1, -1):  # the first run holds the inner loss's, so it comes last
            residual, curvature = local[RESIDUAL, m * n :], local[CURVATURE, m * n :]
            for i in range(n):
                residual[i] = local[RESIDUAL, i]
                curvature[i] = local[CURVATURE, i] + self.gram[m, m] * self.weights[i]
        for contrast in self.contrasts:
            for i in range(n):
                scratch[i] = 0.0
            for m in range(runs):
                add(contrast[m], eta[m * n : (m + 1) * n], scratch)
            for i in range(n):
                apart = scratch[i] if self.weights[i] > 0 else 0.0
                scratch[i] = self.weights[i] * apart
                total += scratch[i] * apart / 2
            for m in range(runs):
                add(-contrast[m], scratch, local[RESIDUAL, m * n :])
        return total

    def curve(self, local: Array, vector: Array, out: Array) -> None:
        n, runs = len(self.offset), len(self.gram)
        summed = out[n : 2 * n]
        copy(vector[:n], summed)
        for m in range(1, runs):
            add(1.0, vector[m * n : (m + 1) * n], summed)
        self.loss.curve(local, summed, out[:n])
        for m in range(1, runs):
            copy(out[:n], out[m * n :])
        for m in range(runs):
            for other in range(runs):
                factor, run, result = self.gram[m, other], vector[other * n :], out[m * n :]
                for i in range(n):
                    result[i] += factor * self.weights[i] * run[i]

    def fenchel_gap(self, eta: Array, value: float, shrink: float) -> float:
        return (1 - shrink) * (1 - shrink if self.loss.quadratic() else 1.0) * value

    def margins(self) -> sp.sparray | None:
        if (margins := self.loss.margins()) is None:
            return None
        counted = sp.diags_array(np.sign(self.weights[: len(self.offset)]))
        apart = sp.kron(self.contrasts, counted)
        return sp.vstack([sp.hstack([margins] * len(self.gram)), apart, -apart])
