"""Right-censored survival times."""

from dataclasses import dataclass
from typing import Any, Self

import cvxpy as cp
import numpy as np

from cvxpen.data.arrays import read_floats, read_vector
from cvxpen.data.labels import read_labels
from cvxpen.dsl.likelihood import PartialLikelihood
from cvxpen.families.family import Family
from cvxpen.terms.risk_sets import RiskSets
from cvxpen.terms.vectors import Array, Indices

TIME, EVENT, STRATUM = range(3)  # the columns of the response


@dataclass(frozen=True, eq=False)
class Cox(Family):
    """-1/n times the log partial likelihood, with weights of mean one on the n rows that count."""

    name = "cox"
    options = ("ties", "strata")
    has_intercept = False
    ties: str = "efron"
    labels: np.ndarray | None = None  # of the strata, sorted

    @classmethod
    def read(cls, y: Any, n: int, ties: str = "efron", strata: Any = None) -> tuple[Self, Array]:
        if not isinstance(ties, str) or ties not in ("efron", "breslow"):
            raise ValueError(f'ties must be "efron" or "breslow", but it is {ties!r}.')
        time, event = _columns(y)
        time, event = read_vector(time, "The time in y", n), read_vector(event, "The event in y", n)
        if len(bad := np.flatnonzero((event != 0) & (event != 1))):
            raise ValueError(
                f"The event in y must be 1 (observed) or 0 (censored), but row {bad[0]} has "
                f"{event[bad[0]]:g}. The time comes first, and the event second."
            )
        if time.min() < 0:
            raise ValueError(f"y has a negative time, {time.min():g}, in row {time.argmin()}.")
        labels, codes = (None, np.zeros(n)) if strata is None else read_labels(strata, "strata", n)
        return cls(ties=ties, labels=labels), np.column_stack([time, event, codes])

    def check(self, y: Array, weights: Array) -> None:
        if not y[weights > 0, EVENT].any():
            raise ValueError("y has no events: every time is censored, so cox has nothing to fit.")

    def risk_sets(self, y: Array, weights: Array) -> RiskSets:
        """The sets of the rows that have weight."""
        return RiskSets.of(y[:, TIME], y[:, EVENT], y[:, STRATUM], weights, self.ties == "efron")

    def loss(self, eta: cp.Expression, y: Array, weights: Array) -> cp.Expression:
        n = np.count_nonzero(weights)
        return PartialLikelihood(eta, self.risk_sets(y, n * weights)) / n

    def mean(self, eta: Array) -> Array:
        """The hazard relative to the baseline."""
        return np.exp(eta)

    def deviance(self, y: Array, eta: Array) -> Array:
        """Each event's part of the deviance of these rows among themselves."""
        return self._deviance(y, eta, np.ones(len(y)))

    def held_out_deviance(self, y: Array, eta: Array, weights: Array, rows: Indices) -> Array:
        # A small fold's own risk sets say little, so it is charged for what it adds to the rest.
        training = weights.copy()
        training[rows] = 0.0
        added = self._deviance(y, eta, weights) - self._deviance(y, eta, training)
        return added.sum(axis=-1) / weights[rows].sum()

    def strata(self, y: Array) -> Array:
        return y[:, EVENT]

    def _deviance(self, y: Array, eta: Array, weights: Array) -> Array:
        deviances = np.zeros(eta.shape)
        if y[weights > 0, EVENT].any():
            sets = self.risk_sets(y, weights)
            deviances[..., sets.order[sets.events]] = 2 * sets.excesses(eta)
        return deviances


def _columns(y: Any) -> tuple[Any, Any]:
    """Time and event from two columns, a pair of vectors, or records with a boolean field."""
    if len(fields := getattr(getattr(y, "dtype", None), "names", None) or ()) == 2:
        time, event = sorted(fields, key=lambda field: y.dtype[field].kind == "b")
        return y[time], y[event]
    if isinstance(y, tuple | list) and len(y) == 2 and (isinstance(y, tuple) or np.size(y[0]) != 2):
        return y[0], y[1]
    table = read_floats(y, "y")
    if table.ndim != 2 or table.shape[1] != 2:
        raise ValueError(
            f"A cox y needs two columns, the time and the event, but its shape is {table.shape}."
        )
    return table[:, 0], table[:, 1]
