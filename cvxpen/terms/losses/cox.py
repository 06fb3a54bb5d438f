"""The Cox loss."""

import math
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from cvxpen.terms.compiled import compiled
from cvxpen.terms.losses import CURVATURE, RESIDUAL, SPARE, WIDEST
from cvxpen.terms.losses.elementary import exp, log
from cvxpen.terms.vectors import Array, Indices, copy

ROOM_ROWS = 4


@compiled
class Cox(NamedTuple):
    """The negative log partial likelihood, on rows laid out as in `RiskSets`.

    Going through `order`, each row's share of the risk so far is kept. Means over risk sets are
    then running averages, which cannot overflow and which start afresh at a share of one. Only
    these recurrences go row by row, with no branches; the rest is in loops that vectorise.

    Under Efron's rule, a tied event faces 1 - σ times the risk up to the end of its tie, and σ
    times the risk before it. So a tie only changes what is added at those two positions.
    """

    weights: Array
    observed: Array  # the weight of each row that is an event, and otherwise zero
    order: np.ndarray  # Unsigned, which spares kernels their test for negative indices.
    absent: Indices  # the rows that are not in `order`
    ties: Indices  # where each run of two or more tied events starts and stops
    efron: bool
    opens: np.ndarray  # By position, as are the rest: whether a stratum starts here.
    exposure: Array  # the row's weight
    mass: Array  # the mean weight of the events at an event's time, and otherwise zero
    closing: Array  # the weight of all of them at a time's last event, and otherwise zero
    room: Array  # `ROOM_ROWS` rows, one entry longer than `order`

    def quadratic(self) -> bool:
        return False

    def diagonal(self) -> bool:
        return False

    def widest(self) -> float:
        return WIDEST

    def expand(self, eta: Array, local: Array) -> float:
        size, shares, mass, exposure = len(self.order), local[SPARE], self.mass, self.exposure
        ordered, tops, risks, hazards = self.room[0], self.room[1], self.room[2], self.room[3]
        self.share_risks(eta, shares)
        copy(self.closing, hazards[1:])
        for t in range(len(self.ties)):
            first, stop = self.ties[t, 0], self.ties[t, 1]
            count, kept = stop - first, self.survivors(shares[first:stop])
            top, risk = tops[stop - 1], risks[stop - 1] / count
            own_tops, own_risks, late, early = tops[first:], risks[first:], 0.0, 0.0
            for k in range(count):
                left = count - k + k * kept
                own_tops[k] = top
                own_risks[k] = risk * (left / (count - k)) if self.efron else risk
                late, early = late + (count - k) / left, early + k * kept / left
            if self.efron:
                hazards[stop] = mass[first] * late
                hazards[first] += mass[first] * early
        total = 0.0
        for k in range(size):
            loss = mass[k] * log(risks[k] / mass[k]) + exposure[k] * (tops[k] - ordered[k])
            total += loss if mass[k] > 0 else 0.0
        hazard = kept = 0.0
        for back in range(size):
            at = np.uint64(size - 1 - back)
            hazard, kept = hazard * kept + hazards[1:][at], 1 - shares[at]
            local[CURVATURE, self.order[at]] = shares[at] * hazard  # the events expected of the row
        for i in self.absent:
            local[CURVATURE, i] = 0.0
        for i in range(len(eta)):
            local[RESIDUAL, i] = self.observed[i] - local[CURVATURE, i]
        return total

    def share_risks(self, eta: Array, shares: Array) -> None:
        """Find the shares. Leave in `room` η, its running maximum, and the risk in that unit."""
        size, exposure = len(self.order), self.exposure
        ordered, tops, risks, rises = self.room[0], self.room[1], self.room[2], self.room[3]
        top = 0.0
        for k in range(size):
            ordered[k] = own = eta[self.order[k]]
            top = -math.inf if self.opens[k] else top
            rises[k] = own - top
            tops[k] = top = max(top, own)
        for k in range(size):
            rise = rises[k]
            odds = exp(-abs(rise))
            shares[k] = exposure[k] * (1.0 if rise > 0 else odds)
            risks[k] = odds if rise > 0 else 1.0  # what the earlier risk is worth in the new unit
        risk = 0.0
        for k in range(size):
            risks[k] = risk = risk * risks[k] + shares[k]
        for k in range(size):
            shares[k] /= risks[k]

    def survivors(self, shares: Array) -> float:
        """The share of the risk at the end of a run that comes from before it."""
        kept = 1.0
        for k in range(len(shares)):
            kept *= 1 - shares[k]
        return kept

    def curve(self, local: Array, vector: Array, out: Array) -> None:
        size, shares = len(self.order), local[SPARE]
        ordered, means, hazards, drifts = self.room[0], self.room[1], self.room[2], self.room[3]
        means[0] = mean = 0.0
        for k in range(size):
            ordered[k] = own = vector[self.order[k]]
            means[k + 1] = mean = (1 - shares[k]) * mean + shares[k] * own
            hazards[k + 1], drifts[k + 1] = self.closing[k], self.closing[k] * mean
        for t in range(len(self.ties) if self.efron else 0):
            first, stop = self.ties[t, 0], self.ties[t, 1]
            count, kept, mass = stop - first, self.survivors(shares[first:stop]), self.mass[first]
            late = mixed = 0.0  # Σ a and Σ a (1 - a), where a is the part of a risk that is late
            for k in range(count):
                part = (count - k) / (count - k + k * kept)
                late, mixed = late + part, mixed + part * (1 - part)
            exchange = mixed * (means[first] - means[stop])
            hazards[stop], drifts[stop] = mass * late, mass * (late * means[stop] + exchange)
            hazards[first] += mass * (count - late)
            drifts[first] += mass * ((count - late) * means[first] - exchange)
        hazard = drift = kept = 0.0
        for back in range(size):
            at = np.uint64(size - 1 - back)
            hazard, drift = hazard * kept + hazards[1:][at], drift * kept + drifts[1:][at]
            out[self.order[at]] = shares[at] * (hazard * ordered[at] - drift)
            kept = 1 - shares[at]
        for i in self.absent:
            out[i] = 0.0

    def fenchel_gap(self, eta: Array, value: float, shrink: float) -> float:
        return (1 - shrink) * value

    def margins(self) -> sp.sparray:
        # Each time's last event must top the rows since the previous one, and tie with its fellows.
        rows = sp.eye_array(len(self.weights), format="csr")[self.order]
        lasts = np.flatnonzero(self.closing)
        sizes = np.diff(lasts, prepend=-1)
        leads = rows[lasts.repeat(sizes)] - rows
        linked = np.flatnonzero(~self.opens[lasts - sizes + 1])
        chain = rows[lasts[linked]] - rows[lasts[linked - 1]]
        return sp.vstack([leads, -leads[np.flatnonzero(self.mass)], chain])
