"""A response with two classes."""

from typing import Any, Self

import cvxpy as cp
import numpy as np
from scipy.special import expit

from cvxpen.data.labels import read_labels
from cvxpen.dsl.trees import constant
from cvxpen.families.family import Family
from cvxpen.terms.vectors import Array


class Binomial(Family):
    """Σ w_i [log(1 + exp η_i) - y_i η_i], where y is 1 for the second of the sorted labels."""

    name = "binomial"

    @classmethod
    def read(cls, y: Any, n: int) -> tuple[Self, Array]:
        classes, codes = read_labels(y, "y", n)
        if len(classes) > 2 or (classes.dtype.kind == "f" and np.isinf(classes).any()):
            shown = ", ".join(map(repr, classes[:4].tolist())) + (
                ", ..." if len(classes) > 4 else ""
            )
            raise ValueError(
                f"A binomial y needs two classes, but y has {len(classes)} values: {shown}."
            )
        return cls(classes), codes.astype(float)

    def check(self, y: Array, weights: Array) -> None:
        assert self.classes is not None
        present = y[weights > 0]
        if present.min() == present.max():
            labels, only = self.classes.tolist(), int(present[0])
            lacking = f", and no row of class {labels[1 - only]!r}" if len(labels) > 1 else ""
            raise ValueError(
                f"y has only one class, {labels[only]!r}{lacking}; binomial needs two."
            )

    def loss(self, eta: cp.Expression, y: Array, weights: Array) -> cp.Expression:
        return constant(weights, "w") @ cp.logistic(eta) - constant(weights * y, "(w * y)") @ eta

    def mean(self, eta: Array) -> Array:
        return expit(eta)

    def deviance(self, y: Array, eta: Array) -> Array:
        return 2 * np.logaddexp(0.0, (1 - 2 * y) * eta)
