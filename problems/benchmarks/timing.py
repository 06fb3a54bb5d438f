"""The stopwatch shared by cvxpen and the Python peers."""

import time
from collections.abc import Callable
from typing import TypeVar

Result = TypeVar("Result")

CLOCKS = {"wall": time.perf_counter, "cpu": time.process_time}


def timed(call: Callable[[], Result], clock: str) -> tuple[float, Result]:
    """The seconds that a call takes, and what it returns."""
    now = CLOCKS[clock]
    start = now()
    result = call()
    return now() - start, result
