"""Serve timed fits of a Python driver. Needs only NumPy and SciPy, so runs in any peer's Python."""

import runpy
import sys
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from problems.benchmarks.peers import _exchange as exchange
from problems.benchmarks.timing import timed


def serve(script: str, folder: str, clock: str) -> None:
    def reply(**content: Any) -> None:
        exchange.save(Path(folder, "reply"), content)
        print(exchange.READY, flush=True)

    try:
        driver = runpy.run_path(script)
    except ModuleNotFoundError as error:
        return reply(missing=error.name)
    data = driver.get("prepare", dict)(exchange.load(Path(folder, "inputs")))
    package, tolerance = driver["PACKAGE"], driver.get("TOLERANCE")
    reply(package=package, version=version(package), tolerance=tolerance)
    for multiple in map(float, sys.stdin):
        fit = partial(driver["fit"], data, tolerance and tolerance * multiple)
        seconds, result = timed(fit, clock)
        reply(seconds=seconds, answer=driver["read"](result, data))


if __name__ == "__main__":
    serve(*sys.argv[1:])
