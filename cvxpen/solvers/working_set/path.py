"""Working sets along a path: solve a few lams on a few columns, then check them all in one pass."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cvxpen.certificates.gap import certify_points
from cvxpen.solvers.settings import Settings
from cvxpen.solvers.working_set.cholesky import Factor, carry, empty_factor
from cvxpen.solvers.working_set.descent import BLANK, SOLVED, Run, descend
from cvxpen.solvers.working_set.forecast import HISTORY
from cvxpen.solvers.working_set.room import make_room
from cvxpen.solvers.working_set.schedule import FAR, ROUNDS, Schedule, Solved, stepping_stones
from cvxpen.terms.points import evaluate
from cvxpen.terms.regression import Regression, Restricted, Scan
from cvxpen.terms.vectors import Array, Indices, distinct

_SMALL = 2**15  # entries of a design that is not worth screening
_STRIDES = 0.33, 1.2  # the least and the most that log(lam) falls over a run
_LONGEST_RUN = 32
_NEAR = 0.94
_NEAR_IF_THIN = 0.86  # a column of few entries is cheap to hold, and its gauge is hard to forecast
_NEAR_IF_LOST = 0.55  # if thin: a long leap brings in columns that others had masked
_LOST = 3.0  # a gauge outside a working set that leaves a long way to go
_FIRST_GROUPS = 64
_THIN = 0.03  # a density at which more columns cost less than another scan
_HELD_ENTRIES = 2**20  # of the predictors of the lams in hand
_FACTOR_ROWS = 2048  # a factor may always be this large; beyond, no larger than the columns
_WORK_PER_CALL = 2**26  # entries times rounds between two looks at the clock and at Ctrl-C


@dataclass(frozen=True)
class Start:
    """A feasible point to start from, given on the coordinates of `groups`, which are in order."""

    groups: Indices
    values: Array


def solve_path(
    problem: Regression, lams: Array, settings: Settings, start: Start | None = None
) -> list[Solved]:
    """Solve at each lam, which is quickest from the largest down."""
    path = _Path(problem, Schedule(lams, settings), start)
    while not path.schedule.finished:
        before = path.schedule.answered
        path.advance()
        if settings.progress:
            settings.progress(path.schedule.answered - before)
        if start is None and (stones := path.detour()) is not None:
            path = _Path(problem, Schedule(lams, settings, stones), None)
    return path.schedule.answers()


def solve_restricted(problem: Restricted, lam: float, tol: float) -> Array:
    """The solution on one fixed working set."""
    points = np.zeros((1, len(problem.penalty.l1)))
    run = Run(np.array([lam]), points, np.array([BLANK]), np.array([ROUNDS]), np.array([tol]))
    _finish(problem, run, _carry_factors((), np.empty(0, np.intp), problem, lam), Settings())
    return points[0]


class _Path:
    """The lams from `first` to `stop` are in hand, with their points on the working set."""

    def __init__(self, problem: Regression, schedule: Schedule, start: Start | None) -> None:
        self.problem, self.schedule = problem, schedule
        self.lams, self.settings = schedule.lams, schedule.settings
        self.misses: list[float] = []  # the largest gauge outside each working set so far
        self.factors: tuple[Factor, ...] = ()
        self.first, self.stop, self.wanted = 0, 1, _FIRST_GROUPS
        self.thin = problem.features.density < _THIN
        if len(self.lams) > 1 or self.thin:
            self.wanted = max(self.wanted, min(problem.features.count // 32, 8 * _FIRST_GROUPS))
        self.stride, self.most_held = _STRIDES[0], max(_HELD_ENTRIES // len(problem.offset), 1)

        features, self.coordinates = problem.features, np.empty(0, np.intp)
        self.points = np.empty((1, 0))
        if start is not None:
            self.coordinates, self.points = features.restrict(start.groups)[0], start.values[None]
        if features.size * len(problem.offset) <= _SMALL or features.count <= _FIRST_GROUPS // 4:
            self._restrict(np.arange(features.count), self._unscanned_stop(0))
        else:
            self._restrict(np.union1d(self.required, start.groups) if start else self.required, 1)

    @cached_property
    def required(self) -> Indices:
        return self.problem.features.required(self.lams.max())

    def advance(self) -> None:
        """Solve the lams in hand, keep the certified ones, and choose what to work on next."""
        schedule, solved = self.schedule, self.schedule.solved
        run = schedule.run(slice(self.first, self.stop), self.points)
        _finish(self.restricted, run, self.factors, self.settings)
        held = np.array([k for k in range(self.first, self.stop) if k not in solved])
        lams, points = self.lams[held], self.points[held - self.first]
        everything = len(self.groups) == self.problem.features.count
        support = self.groups if everything else self._support(held[0] - self.first)
        evaluation = evaluate(self.restricted, points)
        rush = len(support) > 0.95 * len(self.groups) and len(lams) > 4  # all let in came
        # A list that is cut short hides how many are about to enter, and so sets too fast a pace.
        spare = _FIRST_GROUPS * (len(self.lams) > 1)
        self.wanted = max(self.wanted, (5 if rush else 2) * len(support) + spare)
        scan = Scan(np.zeros(len(lams)), self.groups[:0], lams[:0])
        if not everything:
            scan = self._scan(evaluation.residuals, lams, self.lams[self._next_stop() - 1])
        judged = certify_points(self.restricted, evaluation, lams, scan.outside, self.settings.tol)
        self.misses.append(scan.outside[0])
        waiting = np.count_nonzero(scan.gauges > 1) >= self.wanted  # not all violators can enter
        for k, x, outside, value, proof in zip(held.tolist(), points, scan.outside, *judged):
            rough = bool(waiting and outside > FAR and self.stop == k + 1)
            if proof.ok or not schedule.retries(k, outside, rough):
                used = schedule.allowed - int(schedule.rounds[k])
                solved[k] = Solved(self.groups, self.coordinates, x, float(value), proof, used)
        if schedule.finished:
            return
        unsolved = [k for k in held.tolist() if k not in solved]
        # Going on is wasted while even the first lam in hand is far from its support.
        far = len(unsolved) == len(held) and scan.outside[0] > FAR
        stop = self.stop if far else self._paced_stop(scan, len(support))
        self._regroup(scan, support, min(unsolved, default=self.stop), stop)

    def detour(self) -> Array | None:
        """Stepping stones, if the leap from nothing to the first lam is saturating a wide model.

        It would let in many groups that must then leave one at a time. A ridge prevents that.
        """
        schedule, lam, rows = self.schedule, self.lams[0], len(self.problem.offset)
        leaping = lam > 0 and not (schedule.solved or schedule.stones or self.settings.max_iter)
        if not (leaping and self.misses[-1] > _LOST and self.problem.features.size > 2 * rows):
            return None
        penalty, x = self.restricted.penalty, self.points[0]
        unknowns = math.sqrt(len(penalty.groups_of(x.nonzero()[0])) * np.count_nonzero(x))
        ridged = x**2 @ penalty.ridge @ (1.0, lam) > 0.1 * penalty.values(x, lam)[0]
        return None if ridged or unknowns <= rows / 2 else stepping_stones(lam, self.misses[0])

    def _next_stop(self) -> int:
        ahead = self.lams[self.stop : self.stop + min(_LONGEST_RUN, self.most_held)]
        within = np.count_nonzero(ahead >= math.exp(-self.stride) * self.lams[self.stop - 1])
        return self.stop + min(max(int(within), 1), len(ahead))

    def _unscanned_stop(self, first: int) -> int:
        """With every group in hand there is no scan to share, and a short run stays in cache."""
        return min(len(self.lams), first + 1 + self.most_held // 8)

    def _paced_stop(self, scan: Scan, support: int) -> int:
        """Shorten the next run if many groups may enter; if few may, lengthen the one after."""
        entering = int(np.count_nonzero(scan.gauges > 1)) - support
        welcome = max(40, support // 7)
        self.stride = max(self.stride * min(welcome / max(entering, 1), 1.0), _STRIDES[0])
        stop = self._next_stop()
        if 2 * entering <= welcome:
            self.stride = min(2 * self.stride, _STRIDES[1])
        return stop

    def _scan(self, residuals: Array, lams: Array, next_lam: float) -> Scan:
        """Check the residuals, and with them a forecast of the residual at the next run's end."""
        if next_lam < lams[-1]:
            forecast = residuals[-1]
            if len(lams) > 1 and 0 < lams[-1] - next_lam <= 30 * (lams[-2] - lams[-1]):
                slope = (residuals[-1] - residuals[-2]) / (lams[-1] - lams[-2])
                forecast = forecast + (next_lam - lams[-1]) * slope
            residuals = np.concatenate([residuals, forecast[None]])
        scanned = np.concatenate([lams, [next_lam]])[: len(residuals)]
        scan = self.problem.features.scan(residuals, scanned, self.groups, self.wanted)
        return scan._replace(outside=scan.outside[: len(lams)])

    def _support(self, held: int) -> Indices:
        """The groups that are in at any point from just before row `held` on."""
        used = np.nonzero(self.points[max(held - 2, 0) :].any(axis=0))[0]
        return self.groups[self.restricted.penalty.groups_of(used)]

    def _regroup(self, scan: Scan, kept: Indices, unsolved: int, stop: int) -> None:
        first = max(unsolved - HISTORY, self.first)
        self.points, self.first = self.points[first - self.first :], first
        near, again = scan.groups[scan.gauges > self._bar(scan)], unsolved < self.stop
        kept = self.groups if again and scan.outside.max() > FAR else kept
        growth = 1.5 if again and len(near) == self.wanted else 1.0  # a full list left some out
        self.wanted = int(growth * self.wanted)
        groups = distinct(np.concatenate([self.required, kept, near]))
        if growth * len(groups) > 0.7 * self.problem.features.count:
            groups = np.arange(self.problem.features.count)
            stop = self._unscanned_stop(self.stop)
        self._restrict(groups, stop)

    def _bar(self, scan: Scan) -> float:
        """The gauge from which a group joins the working set."""
        if not self.thin:
            return _NEAR
        dear_to_miss = scan.outside[0] > _LOST and not self.problem.loss.quadratic()
        return _NEAR_IF_LOST if dear_to_miss else _NEAR_IF_THIN

    def _restrict(self, groups: Indices, stop: int) -> None:
        """Move the points and the factors to a new working set."""
        coordinates, self.restricted = self.problem.restrict(groups)
        position = coordinates.searchsorted(self.coordinates)
        position[np.concatenate([coordinates, [-1]])[position] != self.coordinates] = -1
        points = np.zeros((stop - self.first, len(coordinates) + 1))
        points[: len(self.points), position] = self.points
        self.points = np.ascontiguousarray(points[:, :-1])
        self.groups, self.coordinates, self.stop = groups, coordinates, stop

        lam = self.lams[self.first : stop].min()
        self.factors = _carry_factors(self.factors, position, self.restricted, lam)


def _carry_factors(
    factors: tuple[Factor, ...], renumbered: Indices, problem: Restricted, lam: float
) -> tuple[Factor, ...]:
    """A factor for each kind of face, with room for as many unknowns as it could have."""
    penalty, columns = problem.penalty, problem.columns
    groups, size = len(penalty.weight), len(penalty.l1)
    limit = max(_FACTOR_ROWS, math.isqrt(columns.total_work))
    unpenalised = int(np.count_nonzero(penalty.unpenalised(lam)))
    counts = groups if lam > 0 else size, size if groups < size else 0, unpenalised
    factors = factors or tuple(empty_factor(len(problem.offset)) for _ in counts)
    return tuple(carry(old, renumbered, min(count, limit)) for old, count in zip(factors, counts))


def _finish(problem: Restricted, run: Run, factors: tuple[Factor, ...], settings: Settings) -> None:
    work, room = problem.columns.total_work, make_room(problem)
    while (run.stages != SOLVED).any():
        if not settings.time_left:
            run.rounds[:] = 0
        descend(problem, run, *room, factors, max(_WORK_PER_CALL // max(work, 1), 1))
