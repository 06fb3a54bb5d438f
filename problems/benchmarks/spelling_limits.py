"""The programs of `tests/spellings.py`, each timed beside Clarabel."""

import logging
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from statistics import geometric_mean, median

import cvxpy as cp
import numpy as np

import cvxpen
from problems.benchmarks.limits import Limit
from problems.benchmarks.settings import Settings
from problems.benchmarks.timing import timed
from tests.spellings import COMPOSITE, EXPECTED_STATUS, FAST, TRAPS

PATIENCE = 3.0  # seconds

log = logging.getLogger(__name__)


@cache
def seconds(declare: Callable[..., cp.Problem], scale: int, settings: Settings) -> list[float]:
    """Of cvxpen and of Clarabel. Stopping Clarabel early only flatters it."""

    def ours(problem: cp.Problem) -> None:
        status = cvxpen.solve(problem).status
        if status != EXPECTED_STATUS.get(declare.__name__, cp.OPTIMAL):
            raise RuntimeError(f"{declare.__name__} at scale {scale} is {status}.")

    def clarabel(problem: cp.Problem) -> None:
        with suppress(cp.SolverError):
            problem.solve(cp.CLARABEL, time_limit=PATIENCE, max_threads=settings.threads)

    def once(solve: Callable[[cp.Problem], None]) -> float:
        problem = declare(np.random.default_rng(settings.seed), scale)
        with warnings.catch_warnings(action="ignore"):
            return timed(partial(solve, problem), settings.clock)[0]

    def typical(solve: Callable[[cp.Problem], None]) -> float:
        first = once(solve)  # this warms the kernels; a long run of Clarabel is not repeated
        if solve is clarabel and first > 1:
            return first
        return median(once(solve) for _ in range(settings.repeats))

    times = [typical(ours), typical(clarabel)]
    log.info("%s at scale %d: cvxpen %.3g s, Clarabel %.3g s", declare.__name__, scale, *times)
    return times


def worst(settings: Settings, scale: int) -> float:
    times = (seconds(declare, scale, settings) for declare in (*FAST, *COMPOSITE, *TRAPS))
    return max(ours / (2 * clarabel + 0.02) for ours, clarabel in times)


def composite_mean(settings: Settings) -> float:
    times = (seconds(declare, 10, settings) for declare in COMPOSITE)
    return geometric_mean(ours / clarabel for ours, clarabel in times)


LIMITS = [
    *(
        Limit(
            f"limit-spellings-{scale}",
            f"The slowest test program at scale {scale}, against twice Clarabel's time plus 20 ms",
            partial(worst, scale=scale),
            "×",
            1,
        )
        for scale in (1, 3, 10)
    ),
    Limit(
        "limit-spellings-mean",
        "The composite test programs at scale 10, against Clarabel's time: geometric mean",
        composite_mean,
        "×",
        0.1,
    ),
]
