"""The state of one block's solve, and the steps that improve it."""

import math
from threading import Event

import numpy as np

from cvxpen.solvers.graphical.column import Lasso
from cvxpen.solvers.graphical.newton import newton_cost, newton_direction
from cvxpen.solvers.graphical.regressions import precision_of
from cvxpen.solvers.graphical.sweep import Iterate, sweep
from cvxpen.solvers.settings import Settings
from cvxpen.terms.blocks import dense_log_det
from cvxpen.terms.graphical import Graphical
from cvxpen.terms.packed import Packed
from cvxpen.terms.rows import padded
from cvxpen.terms.vectors import aligned

_MAX_SWEEPS = 10_000
_SLOW = 0.6  # A sweep that leaves more than this of the last one's squared change is slow.


class OutOfBudget(Exception):
    """The iterations or the time ran out, or the solve was abandoned."""


class Breakdown(Exception):
    """W is not positive definite, or would not stay so."""


class Room:
    """The work arrays of a block, which serve the next block of its size as well."""

    def __init__(self, p: int) -> None:
        self.iterate = Iterate.empty(p)
        self.fields = tuple(self.iterate), tuple(Lasso.empty(p))


class Ascent:
    """Raises log det W within |W - S| ≤ Λ, keeping whatever diagonal W is given."""

    def __init__(
        self, problem: Graphical, settings: Settings, abandoned: Event, room: Room
    ) -> None:
        p = len(problem)
        self.problem, self.settings, self.abandoned = problem, settings, abandoned
        self.rows = aligned(p, padded(p))  # W, and then columns of zeros
        self.rows[:, p:] = 0
        self.W = self.rows[:, :p]
        self.sweeps = 0
        self.iterate, self.fields = room.iterate, room.fields
        self.change = self.rate = math.inf
        self._work = self._sweeps_at_newton = 0
        self._wait, self._change_at_newton = 3, math.inf

    def forget(self) -> None:
        """Start each column's regression from nothing."""
        self.change = self._change_at_newton = math.inf
        self.iterate.degrees[:], self.iterate.roots[: len(self.W)] = 0, self.problem.variances**-0.5

    def precision(self) -> Packed:
        """Θ as the regressions have it, made symmetric."""
        return precision_of(self.iterate)

    def step(self, tol: float) -> None:
        """Sweep once, solving each column to ``tol``; first take a Newton step if one is due."""
        if self.sweeps >= (self.settings.max_iter or _MAX_SWEEPS):
            raise OutOfBudget
        # Newton waits until the sweeps have cost what it will, so it at most doubles the time.
        if self.rate > _SLOW and self.sweeps >= self._sweeps_at_newton + self._wait:
            unknowns = len(self.W) + int(self.iterate.degrees.sum()) // 2
            if self._work >= newton_cost(len(self.W), unknowns):
                self._newton()
        problem, p, column, change = self.problem, len(self.W), 0, 0.0
        while column < p:
            if self.abandoned.is_set() or not self.settings.time_left:
                raise OutOfBudget
            column, moved, work = sweep(
                problem.S, problem.penalty, self.rows, self.fields, column, tol
            )
            if not math.isfinite(moved):
                raise Breakdown
            change += moved / p
            self._work += work
        self.sweeps += 1
        self.change, self.rate = change, change / self.change if self.change else 0.0

    def _newton(self) -> None:
        # Near the limit of float64, Newton's steps add more noise than they remove.
        self._wait = 2 * self._wait if self.change >= self._change_at_newton else self._wait
        self._work, self._sweeps_at_newton, self._change_at_newton = 0, self.sweeps, self.change
        packed = self.precision()
        W, precision = self.problem.clip(self.rows, self.problem.variances), packed.tocsr()
        self.problem.pin(W, packed)
        np.fill_diagonal(W, diagonal := self.W.diagonal().copy())
        direction = newton_direction(W, precision)
        rounding = 1e-15 * float(precision.diagonal() @ diagonal)
        volume = dense_log_det(W.copy()) - rounding
        for length in 0.5 ** np.arange(10):
            trial = self.problem.clip(W + length * direction, diagonal)
            if dense_log_det(trial.copy()) > volume:
                self.W[:] = trial
                return
