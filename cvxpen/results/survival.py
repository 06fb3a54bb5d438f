"""The baseline hazard of a Cox fit, and the survival curves that follow from it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from cvxpen.data.arrays import read_floats
from cvxpen.data.labels import read_labels
from cvxpen.families.cox import STRATUM, TIME, Cox
from cvxpen.terms.vectors import Array, Indices


@dataclass(frozen=True, eq=False)
class Baseline:
    """The log of the cumulative hazard at η = 0, at each event time of each stratum."""

    times: Array
    strata: Indices
    log_hazards: Array
    labels: np.ndarray | None

    @staticmethod
    def estimate(family: Cox, y: Array, weights: Array, eta: Array) -> "Baseline":
        """Each event adds its weight over its risk, which is discounted as in the likelihood."""
        sets = family.risk_sets(y, weights)
        steps = np.full(len(sets.order), -np.inf)
        steps[sets.events] = np.log(sets.mass[sets.times]) - sets.log_risks(eta)
        logs = sets.accumulate(steps, backward=True)[sets.firsts][::-1]
        events = y[sets.order[sets.firsts][::-1]]
        return Baseline(events[:, TIME], events[:, STRATUM].astype(np.intp), logs, family.labels)

    def cumulative_hazard(self, eta: Array, times: Any, strata: Any) -> Array:
        """A row for each entry of η, and a column for each time."""
        times = (
            np.unique(self.times) if times is None else np.atleast_1d(read_floats(times, "times"))
        )
        if times.ndim != 1 or np.isnan(times).any():
            raise ValueError("times must be a list of numbers, none of them missing.")
        codes, logs = self._read_strata(strata, len(eta)), np.empty((len(eta), len(times)))
        for code in np.unique(codes):
            own = self.strata == code
            steps = np.append(-np.inf, self.log_hazards[own])
            logs[codes == code] = steps[self.times[own].searchsorted(times, "right")]
        with np.errstate(over="ignore"):
            return np.exp(logs + eta[:, None])

    def _read_strata(self, strata: Any, n: int) -> Indices:
        if self.labels is None:
            if strata is not None:
                raise ValueError("The model was fitted without strata, so do not pass any.")
            return np.zeros(n, np.intp)
        if strata is None:
            raise ValueError("The model was fitted with strata, so pass strata= for the new rows.")
        found, codes = read_labels([strata] * n if np.isscalar(strata) else strata, "strata", n)
        position = {label: k for k, label in enumerate(self.labels.tolist())}
        if unseen := [label for label in found.tolist() if label not in position]:
            raise ValueError(f"strata has the unseen label {unseen[0]!r}.")
        return np.array([position[label] for label in found.tolist()])[codes]
