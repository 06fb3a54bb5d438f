"""The limits on overhead: small calls, start-up, memory and compiling."""

import os
import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from statistics import median
from tempfile import TemporaryDirectory
from typing import NamedTuple

import cvxpy as cp

import cvxpen
from problems.benchmarks import workloads
from problems.benchmarks.peer import ROOT
from problems.benchmarks.settings import Settings
from problems.benchmarks.timing import timed

FIRST_FIT = """
import numpy as np
import cvxpen
X = np.random.default_rng(0).standard_normal((100, 20))
assert cvxpen.lasso(X, X[:, :5].sum(axis=1), lam=0.1).solve().certificate.ok
"""


class Limit(NamedTuple):
    name: str
    description: str
    measure: Callable[[Settings], float]
    unit: str
    bound: float | None


def small_call(settings: Settings) -> float:
    X, y, _ = workloads.regression(settings.seed, 100, 20)

    def fit() -> None:
        if not (certificate := cvxpen.lasso(X, y, lam=0.1).solve().certificate).ok:
            raise RuntimeError(f"The small lasso is not certified: {certificate}")

    fit()
    return 1000 * median(timed(fit, settings.clock)[0] for _ in range(100 * settings.repeats))


def process_seconds(settings: Settings, cache: str) -> float:
    """The time that a new interpreter takes to import cvxpen and fit, given a kernel cache."""

    def now() -> float:
        used = os.times()
        children = used.children_user + used.children_system
        return children if settings.clock == "cpu" else time.perf_counter()

    environment = settings.environment() | {"NUMBA_CACHE_DIR": cache}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
    start = now()
    subprocess.run([sys.executable, "-c", FIRST_FIT], cwd=ROOT, env=environment, check=True)
    return now() - start


def first_process(settings: Settings) -> float:
    times = []
    for _ in range(settings.repeats):
        with TemporaryDirectory() as cache:
            times.append(process_seconds(settings, cache))
    return median(times)


def second_process(settings: Settings) -> float:
    with TemporaryDirectory() as cache:
        process_seconds(settings, cache)
        return median(process_seconds(settings, cache) for _ in range(settings.repeats))


def peak_memory(settings: Settings, n: int, p: int) -> float:
    """The most that a path holds at once, results included, in NumPy and in Numba's kernels."""
    X, y, _ = workloads.regression(settings.seed, *settings.scaled(n, p))
    cvxpen.lasso(X, y).path()
    tracemalloc.start()
    try:
        cvxpen.lasso(X, y).path()
        return tracemalloc.get_traced_memory()[1] / X.nbytes
    finally:
        tracemalloc.stop()


def compile_norms(settings: Settings, count: int) -> float:
    X, y, _ = workloads.regression(settings.seed, 50, 2 * count)

    def once() -> float:
        # A new problem each time, since CVXPY caches what it learns about a tree.
        beta = cp.Variable(2 * count)
        penalty = sum(cp.norm(beta[2 * g : 2 * g + 2]) for g in range(count))
        problem = cp.Problem(cp.Minimize(cp.sum_squares(y - X @ beta) + penalty))
        return timed(lambda: cvxpen.explain(problem), settings.clock)[0]

    return median(once() for _ in range(settings.repeats))


LIMITS = [
    Limit("limit-small-call", "A whole 100 × 20 lasso call", small_call, "ms", 2),
    Limit("limit-second-process", "Import and fit, kernels cached", second_process, "s", 1.5),
    Limit("limit-first-process", "Import and fit, empty cache", first_process, "s", 15),
    *(
        Limit(
            f"limit-memory-{shape}",
            f"Peak memory of a lasso path, {shape} dense X",
            partial(peak_memory, n=n, p=p),
            "× X",
            2,
        )
        for shape, n, p in [("wide", 500, 20_000), ("tall", 50_000, 500)]
    ),
    *(
        Limit(
            f"limit-compile-{count}",
            f"Compiling a Python sum of {count:,} `cp.norm` terms",
            partial(compile_norms, count=count),
            "s",
            bound,
        )
        for count, bound in [(1000, None), (2000, None), (4000, 0.5)]
    ),
]
