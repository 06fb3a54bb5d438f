"""The state of one block's solve, and the steps that improve it."""

import math
from threading import Event

import numpy as np

from cvxpen.solvers.graphical.column import Lasso
from cvxpen.solvers.graphical.newton import newton_cost, newton_direction
from cvxpen.solvers.graphical.regressions import load, precision_of
from cvxpen.solvers.graphical.sweep import Iterate, sweep
from cvxpen.solvers.settings import Settings
from cvxpen.terms.blocks import dense_log_det
from cvxpen.terms.graphical import Graphical
from cvxpen.terms.packed import Packed
from cvxpen.terms.rows import aligned

_MAX_SWEEPS = 10_000
_SLOW = 0.6  # A sweep that leaves more than this of the last one's squared change is slow.


class OutOfBudget(Exception):
    """The iterations or the time ran out, or the solve was abandoned."""


class Breakdown(Exception):
    """W is not positive definite, or would not stay so."""


class Ascent:
    """Raises log det W within |W - S| ≤ Λ, keeping whatever diagonal W is given."""

    def __init__(self, problem: Graphical, settings: Settings, abandoned: Event) -> None:
        p = len(problem)
        self.problem, self.settings, self.abandoned = problem, settings, abandoned
        self.W = aligned(p, p)
        self.sweeps = 0
        self._lasso = Lasso.empty(p)
        self._iterate = Iterate.around(self.W)
        self.change = self.rate = math.inf
        self._work = self._sweeps_at_newton = 0
        self._wait, self._change_at_newton = 3, math.inf

    def guess(self, precision: Packed | None) -> None:
        """Start each column's regression from a precision matrix, or from nothing."""
        self.change = self._change_at_newton = math.inf
        if precision is None:
            self._iterate.degrees[:], self._iterate.roots[:] = 0, self.problem.variances**-0.5
        else:
            load(precision, self._iterate)

    def precision(self) -> Packed:
        """Θ as the regressions have it, made symmetric."""
        return precision_of(self._iterate)

    def step(self, tol: float) -> None:
        """Sweep once, solving each column to ``tol``; first take a Newton step if one is due."""
        if self.sweeps >= (self.settings.max_iter or _MAX_SWEEPS):
            raise OutOfBudget
        # Newton waits until the sweeps have cost what it will, so it at most doubles the time.
        if self.rate > _SLOW and self.sweeps >= self._sweeps_at_newton + self._wait:
            unknowns = len(self.W) + int(self._iterate.degrees.sum()) // 2
            if self._work >= newton_cost(len(self.W), unknowns):
                self._newton()
        problem, column, change = self.problem, 0, 0.0
        while column < len(problem):
            if self.abandoned.is_set() or not self.settings.time_left:
                raise OutOfBudget
            column, moved, work = sweep(
                problem.S, problem.penalty, self._iterate, self._lasso, column, tol
            )
            if not math.isfinite(moved):
                raise Breakdown
            change += moved / len(problem)
            self._work += work
        self.sweeps += 1
        self.change, self.rate = change, change / self.change if self.change else 0.0

    def _newton(self) -> None:
        # Near the limit of float64, Newton's steps add more noise than they remove.
        self._wait = 2 * self._wait if self.change >= self._change_at_newton else self._wait
        self._work, self._sweeps_at_newton, self._change_at_newton = 0, self.sweeps, self.change
        packed = self.precision()
        W, precision = self.problem.align(self.W, packed), packed.tocsr()
        np.fill_diagonal(W, self.W.diagonal())
        direction = newton_direction(W, precision)
        rounding = 1e-15 * float(precision.diagonal() @ W.diagonal())
        volume = dense_log_det(W.copy()) - rounding
        for length in 0.5 ** np.arange(10):
            trial = self.problem.clip(W + length * direction, W.diagonal())
            if dense_log_det(trial.copy()) > volume:
                self.W[:] = trial
                return
