"""The graphical lasso at scale: time and memory, measured in a process of their own."""

import resource
import subprocess
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import cvxpen
from problems.benchmarks import workloads
from problems.benchmarks.limits import Limit
from problems.benchmarks.peer import ROOT
from problems.benchmarks.settings import Settings
from problems.benchmarks.timing import timed


def connected(settings: Settings) -> tuple[np.ndarray, float]:
    """At this lam the fitted graph is connected too."""
    return workloads.correlation(settings.seed, *settings.scaled(500, 5000)), 0.12


def split(settings: Settings) -> tuple[np.ndarray, float]:
    """Shuffled clusters of 20 variables, each with a factor of its own."""
    rng, (n, p) = np.random.default_rng(settings.seed), settings.scaled(500, 10_000)
    rows = rng.standard_normal((p, n)) + rng.standard_normal((p, n))[rng.permutation(p) // 20]
    return np.corrcoef(rows), 0.3


@cache
def usage(workload: Callable[[Settings], tuple[np.ndarray, float]], settings: Settings) -> dict:
    S, lam = workload(settings)
    with TemporaryDirectory() as folder:
        np.save(file := Path(folder, "S.npy"), S)
        command = [sys.executable, "-m", __name__, file, str(lam), settings.clock]
        output = subprocess.check_output(command, cwd=ROOT, env=settings.environment())
    seconds, peak = map(float, output.split())
    return {"s": seconds, "GB": peak / 1e9, "× S": peak / S.nbytes}


def measure(file: str, lam: str, clock: str) -> None:
    """Print the seconds of a fit, and the whole process's peak in bytes."""
    cvxpen.graphical_lasso(workloads.correlation(0, 50, 50), lam=0.3).solve()
    S = np.load(file)
    seconds, fit = timed(lambda: cvxpen.graphical_lasso(S, lam=float(lam)).solve(), clock)
    if not fit.certificate.ok:
        raise RuntimeError(f"The fit is not certified: {fit.certificate}")
    print(seconds, peak_bytes())


def peak_bytes() -> int:
    if sys.platform == "linux":  # There, getrusage also counts the process that started this one.
        return 1024 * int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def read(settings: Settings, workload: Callable, unit: str) -> float:
    return usage(workload, replace(settings, peers=None))[unit]  # A list of peers has no hash.


LIMITS = [
    Limit(f"limit-graphical-{name}", text, partial(read, workload=workload, unit=unit), unit, bound)
    for name, text, workload, unit, bound in [
        ("connected-time", "A connected graph, p = 5,000", connected, "s", 60),
        ("connected-memory", "The same: peak of the whole process", connected, "GB", 2),
        ("split-time", "A graph of small components, p = 10,000", split, "s", None),
        ("split-memory", "The same: peak of the whole process", split, "× S", 4),
    ]
]

if __name__ == "__main__":
    measure(*sys.argv[1:])
