"""What a benchmark case supplies, and how cases are found."""

import importlib
import pkgutil
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

import numpy as np

from cvxpen import Certificate
from problems.benchmarks import cases
from problems.benchmarks.settings import Settings

Inputs = dict[str, Any]
Answer = dict[str, Any]


def read_path(path: Any) -> Answer:
    """A cvxpen path in the form that the peers' drivers return."""
    return {"coefs": path.coefs, "intercepts": path.intercepts}


@dataclass(frozen=True, kw_only=True)
class Case:
    """One row of the table.

    Attributes:
        name: What the command line's patterns match.
        inputs: Makes the data for cvxpen and the peers. The first entry's shape labels the row,
            and those whose names start with an underscore are for cvxpen alone.
        fit: cvxpen's whole public call, which is timed.
        read: Turns what ``fit`` returned into an answer like the peers'.
        certificates: Every certificate of what ``fit`` returned.
        objective: An answer's objective at each lam, computed without cvxpen. If there is none,
            peers are timed at their defaults only.
        claimed: For results from which the objective cannot be recomputed, cvxpen's own values.
            They replace ``read``. The table marks them if a peer beats them, or none matches them.
        peers: Names of drivers. Put the likely fastest first, so that slow ones are cut short.
        target: How many times faster than the fastest peer cvxpen should be.
        target_at_defaults: Whether the target is against defaults rather than equal accuracy.
        needs_data: Whether ``inputs`` reads the folder of real data sets.
    """

    name: str
    inputs: Callable[[Settings], Inputs]
    fit: Callable[[Inputs], Any]
    read: Callable[[Any], Answer] = read_path
    certificates: Callable[[Any], Iterable[Certificate]] = attrgetter("certificates")
    objective: Callable[[Inputs, Answer], np.ndarray | float] | None = None
    claimed: Callable[[Any], np.ndarray] | None = None
    peers: Sequence[str]
    target: float | None = None
    target_at_defaults: bool = False
    needs_data: bool = False


def discover() -> list[Case]:
    """The ``CASES`` of every module in ``cases/``."""
    modules = pkgutil.iter_modules(cases.__path__, f"{cases.__name__}.")
    return [case for module in modules for case in importlib.import_module(module.name).CASES]
