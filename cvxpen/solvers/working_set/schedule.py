"""The lams of a path, how far each has got, and any stepping stones that lead to them."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from cvxpen.certificates.certificate import Certificate
from cvxpen.solvers.settings import Settings
from cvxpen.solvers.working_set.descent import BLANK, STARTED, Run
from cvxpen.terms.vectors import Array, Indices

ROUNDS = 1000  # allowed for each lam by default
FAR = 1.2  # a gauge outside the working set that shows it to be badly wrong
_ROUGH = 0.05  # the tolerance while a working set is far, and that of a stepping stone
_ATTEMPTS = 200  # working sets tried for each lam
_EASY = 4.0  # a lam so many times below lam_max is quick to solve from nothing
_STONES_PER_DECADE = 14
_MOST_DECADES = 3  # further down, the support hardly changes


class Solved(NamedTuple):
    """A point, zero but for `values` at the `coordinates` of `groups`, and what is proved of it."""

    groups: Indices
    coordinates: Indices
    values: Array
    objective: float
    certificate: Certificate
    iterations: int


class Schedule:
    """Stepping stones come first. Nobody asked for them, so they are solved roughly, as a start."""

    def __init__(self, lams: Array, settings: Settings, stones: ArrayLike = ()) -> None:
        self.lams, self.settings = np.append(stones, lams), settings
        self.stones, self.allowed = len(self.lams) - len(lams), settings.max_iter or ROUNDS
        self.stages = np.full(len(self.lams), BLANK)
        self.rounds = np.full(len(self.lams), self.allowed)
        self.tols = np.full(len(self.lams), float(settings.tol))
        self.tols[: self.stones] = max(settings.tol, _ROUGH)
        self.attempts = [0] * len(self.lams)
        self.solved: dict[int, Solved] = {}

    @property
    def finished(self) -> bool:
        return len(self.solved) == len(self.lams)

    @property
    def answered(self) -> int:
        """How many of the lams that were asked for are solved."""
        return max(len(self.solved) - self.stones, 0)

    def answers(self) -> list[Solved]:
        """The point at each lam that was asked for."""
        return [self.solved[k] for k in range(self.stones, len(self.lams))]

    def run(self, rows: slice, points: Array) -> Run:
        """These lams for a kernel, which records its progress in place."""
        return Run(self.lams[rows], points, self.stages[rows], self.rounds[rows], self.tols[rows])

    def retries(self, k: int, outside: float, rough: bool) -> bool:
        """Whether an uncertified point is to be solved again, given the largest gauge outside."""
        tol = self.settings.tol
        if k < self.stones:
            if outside <= FAR:
                return False
        elif rough:
            self.tols[k] = max(tol, _ROUGH)
        elif self.tols[k] > tol or outside > 1:
            self.tols[k] = min(self.tols[k], tol)
        else:
            self.tols[k] /= 100  # the working set was right, so the solver stopped too soon
        self.attempts[k] += 1
        hopeless = (outside <= 1 and self.tols[k] < 1e-5 * tol) or self.attempts[k] > _ATTEMPTS
        if hopeless or not (self.rounds[k] and self.settings.time_left):
            return False
        self.stages[k] = STARTED
        return True


def stepping_stones(lam: float, distance: float) -> Array | None:
    """Lams that lead down to one that is `distance` times below lam_max, if that is far."""
    if not 2 * _EASY < distance < math.inf:
        return None
    decades = min(math.log10(distance / _EASY), _MOST_DECADES)
    count = math.ceil(_STONES_PER_DECADE * decades)
    return lam * distance / _EASY * np.logspace(0, -decades, count, endpoint=False)
