"""How time and memory grow at ten times the rows, and at ten times the columns.

Each job is a certified path of 20 lams from the data. Memory is the data and the most that the job
holds at once. A job needs ten times as much, or a hundred times if it has a term for each pair of
columns. A factor of more than `MARGIN` times that is marked.
"""

import logging
import tracemalloc
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np

import cvxpen
from problems.benchmarks import workloads
from problems.benchmarks.report import table
from problems.benchmarks.settings import Settings
from problems.benchmarks.timing import timed

MARGIN = 1.5  # The larger data do not fit in the processor's cache, which alone costs this much.

log = logging.getLogger(__name__)


def linear(seed: int, n: int, p: int) -> tuple[np.ndarray, np.ndarray]:
    return workloads.regression(seed, n, p, group_size=5)[:2]


def survival(seed: int, n: int, p: int) -> tuple[np.ndarray, np.ndarray]:
    X, y = linear(seed, n, p)
    return X, np.column_stack([np.exp(-y), np.arange(n) % 4 > 0])


def classes(seed: int, n: int, p: int) -> tuple[np.ndarray, np.ndarray]:
    X, y = linear(seed, n, p)
    return X, np.digitize(y, [-0.5, 0.5])


def chain(seed: int, n: int, p: int) -> tuple[np.ndarray, None]:
    return workloads.design(np.random.default_rng(seed), n, p, corr=0.5, factor=0), None


def in_fives(method: Callable[..., Any], X: np.ndarray, y: np.ndarray) -> Any:
    return method(X, y, groups=np.arange(X.shape[1]) // 5)


def overlap(X: np.ndarray, y: np.ndarray) -> Any:
    groups = [np.arange(j, min(j + 10, X.shape[1])) for j in range(0, X.shape[1], 5)]
    return cvxpen.overlapping_group_lasso(X, y, groups=groups)


def fused(X: np.ndarray, y: np.ndarray) -> Any:
    return cvxpen.regression(X, y, penalty=lambda beta: cp.norm1(beta) + cp.tv(beta))


def pretrained(X: np.ndarray, y: np.ndarray) -> Any:
    return cvxpen.pretrained_lasso(X, y, sample_groups=np.arange(len(y)) % 2, lam_overall=0.05)


class Job(NamedTuple):
    method: str
    declare: Callable[[np.ndarray, Any], Any]
    data: Callable[[int, int, int], tuple[np.ndarray, Any]] = linear
    shape: tuple[int, int] = (1000, 1000)
    depth: float = 0.1  # of lam_max
    paired: bool = False

    @property
    def name(self) -> str:
        return f"scaling-{self.method}"

    def usage(self, settings: Settings, n: int, p: int) -> np.ndarray:
        """The seconds of the quickest run, and the bytes."""
        X, y = self.data(settings.seed, n, p)

        def run() -> None:
            path = self.declare(X, y).path(n_lams=20, lam_min_ratio=self.depth)
            if not all(certificate.ok for certificate in path.certificates):
                raise RuntimeError(f"{self.name}: the path is not certified: {path}")

        seconds = min(timed(run, settings.clock)[0] for _ in range(1 + settings.repeats))
        tracemalloc.start()
        try:
            run()
            peak = X.nbytes + tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
        log.info("%s: %d x %d, %.3g s, %.3g MB", self.name, n, p, seconds, peak / 1e6)
        return np.array([seconds, peak])

    def row(self, settings: Settings) -> list[str]:
        n, p = settings.scaled(*self.shape)
        base, need = self.usage(settings, n, p), 100 if self.paired else 10
        rows, columns = self.usage(settings, 10 * n, p), self.usage(settings, n, 10 * p)
        factors = zip([*rows / base, *columns / base], [10, 10, need, need])
        cells = [f"{x:.1f}×" + " **missed**" * bool(x > MARGIN * most) for x, most in factors]
        start = f"{base[0]:.3g} s, {base[1] / 1e6:.3g} MB"
        return [f"{self.method}, {n:,} × {p:,}", start, *cells, f"10×, {need}×"]


def growth_table(jobs: Sequence[Job], settings: Settings) -> str:
    growth = [f"10× {side}: {cost}" for side in ("rows", "columns") for cost in ("time", "memory")]
    return table(["Path", "At that size", *growth, "Needed"], [job.row(settings) for job in jobs])


over_pairs = partial(Job, data=workloads.interactions, shape=(500, 300), depth=0.3, paired=True)

JOBS = [
    Job("lasso", cvxpen.lasso),
    Job("elastic-net", cvxpen.elastic_net),
    Job("group-lasso", partial(in_fives, cvxpen.group_lasso)),
    Job("sparse-group-lasso", partial(in_fives, cvxpen.sparse_group_lasso)),
    Job("overlap", overlap),
    Job("cox", partial(cvxpen.lasso, family="cox"), survival),
    Job("multinomial", partial(cvxpen.lasso, family="multinomial"), classes),
    Job("fused", fused),
    Job("unilasso", cvxpen.unilasso),
    Job("cooperative", lambda X, y: cvxpen.cooperative(np.array_split(X, 2, axis=1), y)),
    Job("pretrained", pretrained),
    over_pairs("hiernet-strong", cvxpen.hiernet),
    over_pairs("hiernet-weak", partial(cvxpen.hiernet, hierarchy="weak")),
    over_pairs("glinternet", cvxpen.glinternet),
    over_pairs("graphical", lambda X, y: cvxpen.graphical_lasso(data=X), data=chain),
]
