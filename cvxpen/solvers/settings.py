"""When a solver stops."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from numbers import Integral, Real


@dataclass(frozen=True)
class Settings:
    """The tolerance, the iterations allowed for each lam, and the seconds allowed in all."""

    tol: float = 1e-6
    max_iter: int | None = None
    max_time: float | None = None
    progress: Callable[[int], object] | None = None  # told how many more lams are finished
    started: float = field(default_factory=time.monotonic)

    def __post_init__(self) -> None:
        if not (isinstance(self.tol, Real) and 0 < self.tol < 1):
            raise ValueError(f"tol must be a number between 0 and 1, but it is {self.tol!r}.")
        count, seconds = self.max_iter, self.max_time
        if count is not None and not (isinstance(count, Integral) and count >= 1):
            raise ValueError(f"max_iter must be a positive integer, but it is {count!r}.")
        if seconds is not None and not (isinstance(seconds, Real) and seconds >= 0):
            raise ValueError(f"max_time must be a number of seconds, but it is {seconds!r}.")

    @property
    def limited(self) -> bool:
        """Whether a solve that ends unfinished may have been cut short by the caller's limits."""
        return self.max_iter is not None or not self.time_left

    @property
    def time_left(self) -> float:
        """Seconds until the solver must return its best point."""
        if self.max_time is None:
            return math.inf
        return max(self.started + self.max_time - time.monotonic(), 0.0)
