"""What jobs on a Dask array need: passes over the data, and traffic with the workers."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

import cvxpen
from problems.benchmarks import workloads
from problems.benchmarks.limits import Limit
from problems.benchmarks.settings import Settings

TALL, WIDE = (100_000, 200), (500, 20_000)
JOBS: dict[str, tuple[str, tuple[int, int], Callable[[Any, np.ndarray], Any]]] = {
    "tall-path": ("A lasso path", TALL, lambda X, y: cvxpen.lasso(X, y, standardize=True).path()),
    "tall-cv": ("10-fold CV", TALL, lambda X, y: cvxpen.lasso(X, y).cv()),
    "tall-logistic": (
        "A logistic lasso at one lam",
        TALL,
        lambda X, y: cvxpen.lasso(X, y > np.median(y), family="binomial").solve(0.02),
    ),
    "wide-solve": ("A lasso at one lam", WIDE, lambda X, y: cvxpen.lasso(X, y).solve(0.3)),
    "wide-path": ("A lasso path", WIDE, lambda X, y: cvxpen.lasso(X, y).path()),
}
_held: dict[str, np.ndarray] = {}  # stands in for the workers' storage, so is not in the graphs
_counts: Counter[str] = Counter()


def load(block_info: dict) -> np.ndarray:
    chunk = _held["X"][tuple(slice(*ends) for ends in block_info[None]["array-location"])]
    _counts["passes"] += chunk.size
    return chunk


def schedule(job: Any, keys: Any, **_: Any) -> Any:
    """Run in this thread, and weigh what a cluster would be sent and would send back."""
    import cloudpickle
    import dask

    graph = job.__dask_graph__()
    results = dask.get(graph, keys)
    _counts["MB sent"] += len(cloudpickle.dumps(graph))
    _counts["MB received"] += len(cloudpickle.dumps(results))
    return results


@cache
def usage(name: str, settings: Settings) -> dict[str, float]:
    import dask
    import dask.array as da

    _, shape, job = JOBS[name]
    X, y, _ = workloads.regression(settings.seed, *settings.scaled(*shape))
    _held["X"], chunks = X, da.empty(X.shape, chunks=(-(-len(X) // 10), -1)).chunks
    _counts.clear()
    with dask.config.set(scheduler=schedule):
        job(da.map_blocks(load, chunks=chunks, meta=np.empty((0, 0))), y)
    _held.clear()
    return {unit: count / (X.size if unit == "passes" else 1e6) for unit, count in _counts.items()}


def read(settings: Settings, name: str, unit: str) -> float:
    return usage(name, replace(settings, peers=None))[unit]  # A list of peers has no hash.


LIMITS = [
    Limit(
        f"limit-dask-{name}-{unit.split()[-1]}",
        f"{text} on a Dask array, {n:,} × {p:,}",
        partial(read, name=name, unit=unit),
        unit,
        1 if (name, unit) == ("tall-path", "passes") else None,
    )
    for name, (text, (n, p), _) in JOBS.items()
    for unit in ("passes", "MB sent", "MB received")
]
