"""Time cvxpen and the peers on one case, and find each peer's tolerance for equal accuracy."""

import logging
import math
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np

from problems.benchmarks.case import Case, Inputs
from problems.benchmarks.peer import Peer, PeerError
from problems.benchmarks.peers import _exchange as exchange
from problems.benchmarks.settings import Settings
from problems.benchmarks.timing import timed

ACCURACY = 1e-6
# Rung k of the ladder is a peer's default tolerance times 10^-k.
LOOSEST, DEFAULT, TIGHTEST = -4, 0, 8
# Against the fastest peer at equal accuracy: when to stop tightening and repeating, and when to
# interrupt a fit. The seconds of grace cover first-call costs and the exchange of files.
FAR_SLOWER, HOPELESS, GRACE = 2, 5, 0.3

log = logging.getLogger(__name__)


@dataclass
class Run:
    """One package at one tolerance."""

    name: str
    times: list[float]
    objectives: np.ndarray | None
    tolerance: float | None = None

    @property
    def seconds(self) -> float:
        return median(self.times)


@dataclass
class Result:
    """Everything measured on a case. ``defaults`` and ``equals`` hold a run per peer."""

    case: Case
    shape: tuple[int, ...]
    ours: Run | None = None
    defaults: dict[str, Run] = field(default_factory=dict)
    equals: dict[str, Run] = field(default_factory=dict)
    notes: dict[str, str] = field(default_factory=dict)
    versions: set[str] = field(default_factory=set)
    best: np.ndarray | float = math.inf

    def error(self, run: Run) -> float | None:
        """The largest relative distance of a run's objectives from the best known."""
        if run.objectives is None or not np.isfinite(self.best).all():
            return None
        return float(np.max(np.abs(run.objectives / self.best - 1)))

    @property
    def rival(self) -> Run | None:
        """The fastest peer at equal accuracy; at defaults if there is none, or the case says so."""
        return fastest(self.defaults if self.at_defaults else self.equals)

    @property
    def at_defaults(self) -> bool:
        return self.case.target_at_defaults or not self.equals

    @property
    def speedup(self) -> float:
        """How many times as fast as `rival` cvxpen is; NaN if either did not run."""
        return self.rival.seconds / self.ours.seconds if self.rival and self.ours else math.nan

    def is_accurate(self, run: Run | None) -> bool:
        return run is not None and (error := self.error(run)) is not None and error <= ACCURACY


def fastest(runs: dict[str, Run]) -> Run | None:
    return min(runs.values(), key=lambda run: run.seconds, default=None)


def race(case: Case, settings: Settings) -> Result:
    """Measure a case. Raises RuntimeError if any of cvxpen's points is not certified."""
    inputs = case.inputs(settings)
    result = Result(case, np.shape(next(iter(inputs.values()))))
    if not settings.peers_only:
        result.ours = time_cvxpen(case, inputs, settings)
        if case.objective:
            result.best = result.ours.objectives
    names = [name for name in case.peers if settings.peers is None or name in settings.peers]
    if names:
        with TemporaryDirectory() as folder:
            shared = {key: value for key, value in inputs.items() if not key.startswith("_")}
            exchange.save(Path(folder, "inputs"), shared | {"threads": settings.threads})
            time_peers([Peer(name, Path(folder), settings) for name in names], inputs, result)
    return result


def time_cvxpen(case: Case, inputs: Inputs, settings: Settings) -> Run:
    times = []
    for _ in range(1 + settings.repeats):
        seconds, fitted = timed(partial(case.fit, inputs), settings.clock)
        times.append(seconds)
        if failed := [proof for proof in case.certificates(fitted) if not proof.ok]:
            raise RuntimeError(f"{case.name}: {len(failed)} points are not certified: {failed[0]}")
    if case.claimed:
        objectives = case.claimed(fitted)
    else:
        objectives = case.objective and case.objective(inputs, case.read(fitted))
    run = Run("cvxpen", times[1:], objectives)  # the first call warms the kernels
    log.info("%s: cvxpen, %.3g s", case.name, run.seconds)
    return run


def time_peers(peers: list[Peer], inputs: Inputs, result: Result) -> None:
    ladders = [Ladder(peer, inputs, result) for peer in peers]
    # A later peer can lower the best known objectives, and so disqualify an earlier one's run.
    settled = False
    while not settled:
        result.equals.clear()
        for ladder in ladders:
            with closing(ladder.peer):
                ladder.climb()
        settled = all(map(result.is_accurate, result.equals.values()))
    result.versions = {peer.version for peer in peers if peer.version}


class Ladder:
    """One peer's runs by rung, each made at most once, and entered in the result."""

    def __init__(self, peer: Peer, inputs: Inputs, result: Result) -> None:
        self.peer, self.inputs, self.result = peer, inputs, result
        self.runs: dict[float, Run | None] = {}

    def climb(self) -> None:
        name, result = self.peer.name, self.result
        if not self.run(DEFAULT):
            return
        result.defaults[name] = self.repeated(DEFAULT)
        if result.case.objective and (rung := self.loosest_accurate()) is not None:
            result.equals[name] = self.repeated(rung)

    def loosest_accurate(self) -> float | None:
        is_accurate, rung = self.result.is_accurate, DEFAULT
        if self.peer.tolerance is None:
            return rung if is_accurate(self.run(rung)) else None
        if self.result.ours is None and not self.result.equals:
            self.converge()
        while not is_accurate(run := self.run(rung)):
            if run is None or rung == TIGHTEST or self.is_far_slower(run):
                return None
            rung += 1
        while rung > LOOSEST and is_accurate(self.run(rung - 1)):
            rung -= 1
        # A whole power of ten can overstate the peer's time by half.
        return rung - 0.5 if is_accurate(self.run(rung - 0.5)) else rung

    def converge(self) -> None:
        """Without cvxpen's objectives to judge by, tighten until two rungs agree."""
        for rung in range(DEFAULT, TIGHTEST):
            if not self.run(rung + 1) or self.result.is_accurate(self.run(rung)):
                return

    def run(self, rung: float) -> Run | None:
        if rung not in self.runs:
            self.runs[rung] = self.fit(rung)
        return self.runs[rung]

    def repeated(self, rung: float) -> Run:
        run = self.runs[rung]
        while len(run.times) < self.peer.settings.repeats and not self.is_far_slower(run):
            if not (again := self.fit(rung)):
                break
            run.times += again.times
        return run

    def fit(self, rung: float) -> Run | None:
        peer, result, multiple = self.peer, self.result, 10.0**-rung
        timeout = min(peer.settings.timeout, HOPELESS * (self.time_to_beat() + GRACE))
        try:
            seconds, answer = peer.fit(multiple, timeout)
        except PeerError as error:
            where = f"at {multiple:g} times its default tolerance, " if rung != DEFAULT else ""
            result.notes[peer.name] = f"{where}{error}"
            log.info("%s: %s %s%s", result.case.name, peer.name, where, error)
            return None
        objectives = result.case.objective and result.case.objective(self.inputs, answer)
        if objectives is not None:
            result.best = np.fmin(result.best, objectives)
        run = Run(peer.name, [seconds], objectives, peer.tolerance and peer.tolerance * multiple)
        progress = result.case.name, peer.name, multiple, seconds, result.error(run)
        log.info("%s: %s at %g x default, %.3g s, error %s", *progress)
        return run

    def time_to_beat(self) -> float:
        rivals = self.result.equals if self.result.case.objective else self.result.defaults
        return leader.seconds if (leader := fastest(rivals)) else math.inf

    def is_far_slower(self, run: Run) -> bool:
        return run.seconds > FAR_SLOWER * self.time_to_beat() + GRACE
