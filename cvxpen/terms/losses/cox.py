"""The Cox loss."""

import math
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from cvxpen.terms.compiled import compiled
from cvxpen.terms.losses import CURVATURE, RESIDUAL, SPARE
from cvxpen.terms.losses.elementary import log1p
from cvxpen.terms.vectors import Array, Indices


@compiled
class Cox(NamedTuple):
    """The negative log partial likelihood, on rows laid out as in `RiskSets`.

    Going through `order`, each row's share of the risk so far is kept. Means over risk sets are
    then running averages, which cannot overflow and which start afresh at a share of one.
    """

    weights: Array
    order: Indices
    starts: Indices
    firsts: Indices
    opening: Indices
    mass: Array
    discount: Array

    def quadratic(self) -> bool:
        return False

    def expand(self, eta: Array, local: Array) -> float:
        for i in range(len(eta)):
            local[RESIDUAL, i] = local[CURVATURE, i] = 0.0
        total = risk = top = 0.0
        for t in range(len(self.firsts)):
            start, first, stop = self.starts[t], self.firsts[t], self.starts[t + 1]
            if start == self.opening[t]:
                risk, top = 0.0, eta[self.order[start]]
            failing = 0.0  # the events' share of the risk
            for k in range(start, stop):
                i = self.order[k]
                if eta[i] > top:
                    risk, top = risk * math.exp(top - eta[i]), eta[i]
                own = self.weights[i] * math.exp(eta[i] - top)
                risk += own
                local[SPARE, i] = share = own / risk
                failing += share * (1 - failing) if k >= first else 0.0
            level = math.log(risk / (self.mass[t] * (stop - first)))
            for k in range(first, stop):
                i, discount = self.order[k], self.discount[k]
                local[RESIDUAL, i] = self.weights[i]
                total += self.weights[i] * (level + (top - eta[i]))
                if discount > 0:
                    total += self.mass[t] * log1p(discount * (1 - failing) / (1 - discount))
        hazard = 0.0
        for t in range(len(self.firsts) - 1, -1, -1):
            whole, spared = self.hazards(local, t)
            hazard += whole
            for k in range(self.starts[t + 1] - 1, self.starts[t] - 1, -1):
                i = self.order[k]
                spared = spared if k >= self.firsts[t] else 0.0
                share = local[SPARE, i]
                local[CURVATURE, i] = share * (hazard - spared)  # the events expected of the row
                local[RESIDUAL, i] -= local[CURVATURE, i]
                hazard, spared = hazard * (1 - share), spared * (1 - share)
        return total

    def hazards(self, local: Array, t: int) -> tuple[float, float]:
        """The events that time t spreads over its risk set, and what its own rows are spared."""
        first, stop = self.firsts[t], self.starts[t + 1]
        if self.discount[stop - 1] == 0:
            return self.mass[t] * (stop - first), 0.0
        failing = whole = spared = 0.0
        for k in range(first, stop):
            failing += local[SPARE, self.order[k]] * (1 - failing)
        for k in range(first, stop):
            part = self.mass[t] / (1 - self.discount[k] * failing)
            whole, spared = whole + part, spared + self.discount[k] * part
        return whole, spared

    def curve(self, local: Array, vector: Array, out: Array) -> None:
        for i in range(len(vector)):
            out[i] = 0.0
        mean = 0.0
        for t in range(len(self.firsts)):  # `out` takes each event's hazard times its set's mean
            failing = moment = 0.0
            for k in range(self.starts[t], self.starts[t + 1]):
                i = self.order[k]
                share = local[SPARE, i]
                mean = (1 - share) * mean + share * vector[i]
                if k >= self.firsts[t]:
                    failing += share * (1 - failing)
                    moment += share * (vector[i] - moment)
            for k in range(self.firsts[t], self.starts[t + 1]):
                left = 1 - self.discount[k] * failing
                out[self.order[k]] = self.mass[t] * (mean - self.discount[k] * moment) / left**2
        hazard = drift = 0.0
        for t in range(len(self.firsts) - 1, -1, -1):
            whole, spared = self.hazards(local, t)
            hazard, spared_drift = hazard + whole, 0.0
            for k in range(self.firsts[t], self.starts[t + 1]):
                drift += out[self.order[k]]
                spared_drift += self.discount[k] * out[self.order[k]]
            for k in range(self.starts[t + 1] - 1, self.starts[t] - 1, -1):
                i = self.order[k]
                if k < self.firsts[t]:
                    spared = spared_drift = 0.0
                share = local[SPARE, i]
                out[i] = share * ((hazard - spared) * vector[i] - (drift - spared_drift))
                hazard, spared = hazard * (1 - share), spared * (1 - share)
                drift, spared_drift = drift * (1 - share), spared_drift * (1 - share)

    def fenchel_gap(self, eta: Array, value: float, shrink: float) -> float:
        return (1 - shrink) * value

    def margins(self) -> sp.sparray:
        # Each time's last event must top the rows since the previous one, and tie with its fellows.
        rows, sizes = (
            sp.eye_array(len(self.weights), format="csr")[self.order],
            np.diff(self.starts),
        )
        lasts, linked = self.starts[1:] - 1, self.starts[:-1] > self.opening
        leads = rows[lasts.repeat(sizes)] - rows
        events = np.flatnonzero(np.arange(len(self.order)) >= self.firsts.repeat(sizes))
        chain = rows[lasts[linked]] - rows[self.starts[:-1][linked] - 1]
        return sp.vstack([leads, -leads[events], chain])
