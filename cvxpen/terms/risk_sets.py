"""The nested risk sets of survival data, in a size linear in the rows."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cvxpen.terms.compiled import bare_kernel
from cvxpen.terms.losses.cox import ROOM_ROWS, Cox
from cvxpen.terms.vectors import Array, Indices, boundaries, ranges


@dataclass(frozen=True, eq=False)
class RiskSets:
    """Rows by stratum and then from the latest time back, so that each risk set is a run.

    Event time t adds the rows at positions ``starts[t]`` to ``starts[t + 1]`` of `order`, of which
    those from ``firsts[t]`` are its events. Its risk set reaches back to ``opening[t]``. Rows that
    have no weight, or are in no risk set, are left out.
    """

    weights: Array  # of every row
    order: Indices
    starts: Indices
    firsts: Indices
    opening: Indices
    efron: bool

    @staticmethod
    def of(time: Array, event: Array, stratum: Array, weights: Array, efron: bool) -> "RiskSets":
        """The sets of right-censored times. A row censored at an event's time is at risk for it."""
        order = np.lexsort((event, -time, stratum))
        order = order[weights[order] > 0]
        failed, strata = event[order] > 0, stratum[order]
        changing = (np.diff(time[order]) != 0) | (np.diff(strata) != 0)
        stops = np.flatnonzero(failed & np.append(changing, True)) + 1
        previous, opening = np.append(0, stops)[:-1], strata.searchsorted(strata[stops - 1])
        sizes = stops - np.maximum(previous, opening)
        starts, deaths = boundaries(sizes), np.diff(failed.cumsum()[stops - 1], prepend=0)
        opening = np.maximum.accumulate(np.where(opening >= previous, starts[:-1], 0))
        kept = order[ranges(stops - sizes, sizes)]
        return RiskSets(weights, kept, starts, starts[1:] - deaths, opening, efron)

    @cached_property
    def opens(self) -> Array:
        """Whether each position is the first of its stratum."""
        return np.bincount(self.opening, minlength=len(self.order)) > 0

    @cached_property
    def deaths(self) -> Indices:
        """The number of events at each time."""
        return self.starts[1:] - self.firsts

    @cached_property
    def events(self) -> Indices:
        """The position of each event."""
        return ranges(self.firsts, self.deaths)

    @cached_property
    def times(self) -> Indices:
        """The time of each event, as its t."""
        return np.arange(len(self.firsts)).repeat(self.deaths)

    @cached_property
    def mass(self) -> Array:
        """The mean weight of the events at each time."""
        return np.bincount(self.times, self.weights[self.order[self.events]]) / self.deaths

    @cached_property
    def discount(self) -> Array:
        """For each event, the share σ of its time's events that is taken to have left already."""
        return self.efron * (self.events - self.firsts[self.times]) / self.deaths[self.times]

    def accumulate(self, values: Array, backward: bool = False) -> Array:
        """Running log-sum-exps within each stratum, of values by position on the last axis."""
        step, opens = (-1, np.roll(self.opens, -1)) if backward else (1, self.opens)
        sums = np.array(values[..., ::step], order="C")
        _run_log_sums(sums.reshape(-1, len(opens)), opens[::step].copy())
        return sums[..., ::step]

    def log_risks(self, eta: Array) -> Array:
        """For each event, log(Σ_R w exp η - σ Σ_H w exp η). `eta` may have a leading axis."""
        running = self.accumulate(eta[..., self.order] + np.log(self.weights[self.order]))
        whole = running[..., self.starts[1:][self.times] - 1]
        if not self.discount.any():
            return whole
        before = np.where(self.firsts > self.opening, running[..., self.firsts - 1], -np.inf)
        return whole + np.log1p(self.discount * np.expm1(before[..., self.times] - whole))

    def floors(self) -> Array:
        """For each event, `log_risks` when nothing but its time's events, all alike, is at risk."""
        return np.log((1 - self.discount) * (self.mass * self.deaths)[self.times])

    def floor(self) -> float:
        """The lower bound of the negative log partial likelihood."""
        return float(self.mass[self.times] @ self.floors())

    def excesses(self, eta: Array) -> Array:
        """Each event's part of the negative log partial likelihood, less that of the floor."""
        rows = self.order[self.events]
        risks = self.mass[self.times] * (self.log_risks(eta) - self.floors())
        return risks - self.weights[rows] * eta[..., rows]

    def gradient(self, eta: Array) -> Array:
        """The derivative of the negative log partial likelihood in each η_i."""
        hazards = np.full(len(self.order), -np.inf)
        steps = np.log(self.mass[self.times]) - self.log_risks(eta)
        heads = boundaries(self.deaths)[:-1]
        hazards[self.starts[1:] - 1] = whole = np.logaddexp.reduceat(steps, heads)
        expected = np.exp(self.accumulate(hazards, backward=True) + eta[self.order])
        spared = np.bincount(self.times, self.discount * np.exp(steps - whole[self.times]))
        own = np.exp(whole[self.times] + eta[self.order[self.events]])
        expected[self.events] -= 1 + spared[self.times] * own
        return np.bincount(self.order, expected, len(eta)) * self.weights

    def loss(self, factor: float) -> Cox:
        """`factor` times the sum of the excesses, for kernels."""
        weights, order, size, stops = (
            factor * self.weights,
            self.order,
            len(self.order),
            self.starts[1:],
        )
        absent = np.flatnonzero(np.bincount(order, minlength=len(weights)) == 0)
        observed, (mass, closing) = np.zeros(len(weights)), np.zeros((2, size))
        observed[order[self.events]] = weights[order[self.events]]
        mass[self.events] = factor * self.mass[self.times]
        closing[stops - 1] = factor * self.mass * self.deaths
        ties = np.column_stack([self.firsts, stops])[self.deaths > 1]
        layout = order.astype(np.uintp), absent, ties, bool(self.efron), self.opens
        room = np.zeros((ROOM_ROWS, size + 1))
        return Cox(weights, observed, *layout, weights[order], mass, closing, room)


@bare_kernel
def _run_log_sums(rows: Array, opens: Array) -> None:
    """Overwrite each row with its running log-sum-exp, which starts afresh wherever `opens`."""
    for row in rows:
        top, total = -math.inf, 0.0
        for i in range(len(row)):
            if opens[i]:
                top, total = -math.inf, 0.0
            if row[i] > top:
                top, total = row[i], total * math.exp(top - row[i]) + 1
            elif row[i] != -math.inf:
                total += math.exp(row[i] - top)
            row[i] = top + math.log(total)
