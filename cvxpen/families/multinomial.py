"""A response with any number of classes."""

from typing import Any, Self

import cvxpy as cp
import numpy as np
from scipy.special import log_softmax, softmax

from cvxpen.data.labels import read_labels
from cvxpen.dsl.trees import constant
from cvxpen.families.family import Family
from cvxpen.terms.vectors import Array


class Multinomial(Family):
    """Σ w_i [log Σ_k exp η_ik - η_{i, y_i}], with a column for each of the sorted labels."""

    name = "multinomial"

    @classmethod
    def read(cls, y: Any, n: int) -> tuple[Self, Array]:
        classes, codes = read_labels(y, "y", n)
        if classes.dtype.kind == "f" and len(classes) > max(n // 2, 2) and (classes % 1).any():
            raise ValueError(
                f"A multinomial y needs class labels, but y has {len(classes)} different real "
                f"numbers in {n} rows."
            )
        if len(classes) < 2:
            raise ValueError(f"y has only one class, {classes.item()!r}; multinomial needs two.")
        return cls(classes, tuple(map(str, classes))), codes

    def check(self, y: Array, weights: Array) -> None:
        assert self.classes is not None
        if len(absent := np.flatnonzero(np.bincount(y, weights, len(self.classes)) == 0)):
            raise ValueError(
                f"y has no row of class {self.classes.tolist()[absent[0]]!r} with any weight; "
                "multinomial needs a row of every class."
            )

    def loss(self, eta: cp.Expression, y: Array, weights: Array) -> cp.Expression:
        observed = constant(weights[:, None] * self._indicators(y), "(w * Y)")
        totals = constant(weights, "w") @ cp.log_sum_exp(eta, axis=1)
        return totals - cp.sum(cp.multiply(observed, eta))

    def mean(self, eta: Array) -> Array:
        return softmax(eta, axis=-1)

    def deviance(self, y: Array, eta: Array) -> Array:
        return -2 * log_softmax(eta, axis=-1).sum(axis=-1, where=self._indicators(y))

    def identified(self, intercept: Array) -> Array:
        return intercept - intercept.mean()

    def _indicators(self, y: Array) -> Array:
        return y[:, None] == np.arange(len(self.outputs))
