"""The errors and warnings that are particular to cvxpen."""

import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from cvxpy import DCPError


class NoOptimumError(ValueError):
    """The problem is infeasible, unbounded, or never attains its infimum."""


class NotConvexError(DCPError, ValueError):
    """CVXPY's rules cannot show that the problem is convex."""


class UnsupportedError(ValueError):
    """No specialised solver accepts the problem. The message names the term in the way."""


class ConvergenceWarning(UserWarning):
    """A solve ended without a certificate of optimality."""


class CompilerWarning(UserWarning):
    """The problem is probably not what was meant, or the compiler distrusts its own reading."""


_held: ContextVar[list[Warning] | None] = ContextVar("held", default=None)


@contextmanager
def holding_warnings() -> Iterator[list[Warning]]:
    """Collect this thread's warnings in a list, instead of showing them."""
    held: list[Warning] = []
    token = _held.set(held)
    try:
        yield held
    finally:
        _held.reset(token)


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn at the caller's line, however deep inside the package the cause lies."""
    if (held := _held.get()) is not None:
        return held.append(category(message))
    package, frame, level = os.path.dirname(__file__), sys._getframe(), 1
    while frame.f_back and frame.f_code.co_filename.startswith(package):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
