"""Lasso paths on 4 GB memory maps: time and private memory, in a process of their own."""

import subprocess
import sys
import threading
import time
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import cvxpen
from problems.benchmarks.limits import Limit
from problems.benchmarks.peer import ROOT
from problems.benchmarks.settings import Settings
from problems.benchmarks.timing import timed

SHAPES = {"wide": (2000, 500_000), "tall": (2_000_000, 500)}
_BLOCK = 2**24  # entries written at a time


def write(folder: Path, shape: list[int], seed: int) -> None:
    """C-ordered float32 columns that share a factor, and a response that depends on 20 of them."""
    rng, (n, p) = np.random.default_rng(seed), shape
    X = np.lib.format.open_memmap(folder / "X.npy", "w+", np.float32, (n, p))
    y, used, height = rng.standard_normal(n), rng.permutation(p)[:20], max(_BLOCK // p, 1)
    for first in range(0, n, height):
        run = slice(first, first + height)
        block = rng.standard_normal(X[run].shape, np.float32)
        block += rng.standard_normal((len(block), 1), np.float32) / 2
        X[run] = block
        y[run] += block[:, used] @ np.resize([0.5, -0.5], len(used))
    X.flush()
    np.save(folder / "y.npy", y)


@cache
def usage(shape: str, settings: Settings) -> dict:
    with TemporaryDirectory() as folder:
        write(Path(folder), settings.scaled(*SHAPES[shape]), settings.seed)
        command = [sys.executable, "-m", __name__, folder, settings.clock]
        output = subprocess.check_output(command, cwd=ROOT, env=settings.environment())
    seconds, peak = map(float, output.split())
    return {"s": seconds, "GB": peak / 1e9}


def private_bytes() -> int:
    """What the process holds besides the pages of files, which the system can take back."""
    return 1024 * int(Path("/proc/self/status").read_text().split("RssAnon:")[1].split()[0])


def measure(folder: str, clock: str) -> None:
    """Print the seconds of a path, and the whole process's peak of private bytes."""
    cvxpen.lasso(np.random.default_rng(0).random((50, 5000)), np.arange(50)).path(n_lams=3)
    X, y = np.load(Path(folder, "X.npy"), mmap_mode="r"), np.load(Path(folder, "y.npy"))
    samples = [private_bytes()]

    def watch() -> None:  # Linux keeps no high-water mark of this figure
        while True:
            samples.append(private_bytes())
            time.sleep(0.005)

    threading.Thread(target=watch, daemon=True).start()
    seconds, path = timed(lambda: cvxpen.lasso(X, y).path(progress=False), clock)
    if not all(certificate.ok for certificate in path.certificates):
        raise RuntimeError(f"The path is not certified: {path}")
    print(seconds, max(samples))


def read(settings: Settings, shape: str, unit: str) -> float:
    return usage(shape, replace(settings, peers=None))[unit]  # A list of peers has no hash.


LIMITS = [
    Limit(f"limit-mapped-{shape}-{name}", text, partial(read, shape=shape, unit=unit), unit, bound)
    for shape, (n, p) in SHAPES.items()
    for name, text, unit, bound in [
        ("time", f"A lasso path on a 4 GB memory map, {n:,} × {p:,}", "s", None),
        ("memory", "The same: peak private memory of the whole process", "GB", 1),
    ]
    if sys.platform == "linux"
]

if __name__ == "__main__":
    measure(*sys.argv[1:])
