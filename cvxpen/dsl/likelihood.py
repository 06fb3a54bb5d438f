"""The partial likelihood of nested risk sets as one atom, of a size linear in the rows."""

from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from cvxpen.dsl.convex import Convex
from cvxpen.dsl.private import Expansion, register_atom
from cvxpen.terms.risk_sets import RiskSets
from cvxpen.terms.vectors import Array


class PartialLikelihood(Convex):
    """Σ_t (d/m) Σ_k log(Σ_R w exp η - σ_k Σ_H w exp η) - Σ_t Σ_H w η: minus its logarithm.

    At time t, the m rows H of weight d fail out of the rows R. σ_k is 0, or k/m by Efron's rule.
    """

    def __init__(self, eta: cp.Expression, sets: RiskSets) -> None:
        self.sets = sets
        super().__init__(eta)

    def get_data(self) -> list[Any]:
        return [self.sets]

    def name(self) -> str:
        return f"neg_log_partial_likelihood({self.args[0].name()})"

    def numeric(self, values: list[Array]) -> Array:
        return self.sets.excesses(values[0]).sum() + self.sets.floor()

    def _grad(self, values: list[Array]) -> list[sp.csc_array]:
        return [sp.csc_array(self.sets.gradient(values[0])[:, None])]

    def _expand(self, eta: cp.Expression) -> Expansion:
        sets, size = self.sets, len(self.sets.order)
        weights, mass = sets.weights[sets.order], sets.mass[sets.times]
        # A variable of its own keeps the data matrix from being repeated in every cone.
        own, running = cp.Variable(size), cp.Variable(size)
        opening, later = np.unique(sets.opening), np.setdiff1d(np.arange(size), sets.opening)
        cones = [
            own == eta[sets.order] + cp.Variable()
        ]  # a shift, against which to centre the data
        cones.append(running[opening] >= (own + np.log(weights))[opening])
        if len(later):
            cones += _log_add(running[later], running[later - 1], (own + np.log(weights))[later])

        # With A the risk before a time's events and S that after, S - σ(S - A) = (1 - σ)S + σA.
        kept = running[sets.starts[1:][sets.times] - 1] + np.log1p(-sets.discount)
        mixed = (sets.discount > 0) & (sets.firsts > sets.opening)[sets.times]
        value = (mass * ~mixed) @ kept - weights[sets.events] @ own[sets.events]
        if mixed.any():
            risks, before = cp.Variable(int(mixed.sum())), sets.firsts[sets.times[mixed]] - 1
            cones += _log_add(risks, kept[mixed], running[before] + np.log(sets.discount[mixed]))
            value += mass[mixed] @ risks
        return value, cones


def _log_add(bound: cp.Expression, a: cp.Expression, b: cp.Expression) -> list[cp.Constraint]:
    """bound >= log(exp a + exp b), entry by entry."""
    share, ones = cp.Variable(bound.size), cp.Constant(np.ones(bound.size))
    return [cp.ExpCone(a - bound, ones, share), cp.ExpCone(b - bound, ones, 1 - share)]


register_atom(PartialLikelihood, PartialLikelihood._expand, exponential=True)
