"""Where a path should start, for a penalty that has no formula for it."""

from collections.abc import Mapping
from functools import cache

import numpy as np

from cvxpen.compiler.program import Entries, Program
from cvxpen.solvers.settings import Settings
from cvxpen.terms.vectors import Array

_SETTLED = 0.01  # of the whole way that the solution travels
_NOISE = 1e-3  # relative differences below this may be the solver's own
_REACH = 12  # powers of ten on either side of one


def search_start(program: Program, settings: Settings) -> float | None:
    """The least lam, to within a tenth, beyond which the solution hardly moves. Found by solving.

    It is zero if the solution never moves, and None if there is no solution. Of the
    settings, only the time counts: once that is up, no lam can be solved, and any start will do.
    """
    timed = Settings(max_time=settings.max_time, started=settings.started)

    @cache
    def solved(power: float) -> Mapping[int, Entries]:
        if power and not timed.time_left:
            return solved(0)
        return program.solve(np.array([10.0**power]), timed)[0].primal

    def apart(low: float, high: float) -> Array:
        return _distances(solved(low), solved(high))

    if not solved(0):
        return None
    noise = _NOISE * _distances(solved(0), {})
    noise += 1e-5 * noise.max()  # a variable at zero is known only as well as the others
    outwards = (sign * power for power in range(2, _REACH + 1, 2) for sign in (-1, 1))
    other = next((power for power in outwards if (apart(0, power) > noise).any()), None)
    if other is None:
        return 0.0
    low, high = min(other, 0) - 2.0, float(other if other > 0 else other + 2)

    def moves(start: float, end: float, origin: float = low) -> bool:
        """Each variable is judged in its own units, unless it is too still to judge."""
        travel = apart(origin, end)
        return bool(((apart(start, end) > _SETTLED * travel) & (travel > noise)).any())

    while high < _REACH and moves(high, high + 1):
        high += 1
    last = high + 1
    while high - low > 0.04:
        middle = (low + high) / 2
        low, high = (middle, high) if moves(middle, last) else (low, middle)
    return 10.0**high


def _distances(first: Mapping[int, Entries], second: Mapping[int, Entries]) -> Array:
    """For each variable."""
    distances = []
    for key, (positions, values) in first.items():
        places, others = second.get(key, (positions[:0], values[:0]))
        differences = np.bincount(np.append(positions, places), np.append(values, -others))
        distances.append(np.linalg.norm(differences))
    return np.array(distances)
