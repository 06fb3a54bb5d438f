"""Paths over 12.5 million pairs: time and memory, measured in a process of their own."""

import subprocess
import sys
from dataclasses import replace
from functools import cache, partial

import cvxpen
from problems.benchmarks import workloads
from problems.benchmarks.graphical_limits import peak_bytes
from problems.benchmarks.limits import Limit
from problems.benchmarks.peer import ROOT
from problems.benchmarks.settings import Settings
from problems.benchmarks.timing import timed

METHODS = {
    "hiernet-strong": cvxpen.hiernet,
    "hiernet-weak": partial(cvxpen.hiernet, hierarchy="weak"),
    "glinternet": cvxpen.glinternet,
}


@cache
def usage(method: str, settings: Settings) -> dict[str, float]:
    numbers = map(str, [settings.seed, *settings.scaled(500, 5000)])
    command = [sys.executable, "-m", __name__, method, settings.clock, *numbers]
    output = subprocess.check_output(command, cwd=ROOT, env=settings.environment())
    seconds, peak = map(float, output.split())
    return {"s": seconds, "GB": peak / 1e9}


def measure(method: str, clock: str, *numbers: str) -> None:
    """Print the seconds of a path, and the whole process's peak in bytes."""
    declare, (X, y) = METHODS[method], workloads.interactions(*map(int, numbers))
    declare(*workloads.interactions(0, 50, 20)).path(n_lams=3)
    seconds, path = timed(lambda: declare(X, y).path(n_lams=20, lam_min_ratio=0.3), clock)
    if not all(certificate.ok for certificate in path.certificates):
        raise RuntimeError(f"The path is not certified: {path}")
    print(seconds, peak_bytes())


def read(settings: Settings, method: str, unit: str) -> float:
    return usage(method, replace(settings, peers=None))[unit]  # A list of peers has no hash.


LIMITS = [
    Limit(f"limit-{method}-{name}", text, partial(read, method=method, unit=unit), unit, bound)
    for method in METHODS
    for name, text, unit, bound in [
        ("time", f"{method}, 500 × 5,000, 20 lams to 0.3 lam_max", "s", 60),
        ("memory", "The same: peak of the whole process", "GB", 1.5),
    ]
]

if __name__ == "__main__":
    measure(*sys.argv[1:])
