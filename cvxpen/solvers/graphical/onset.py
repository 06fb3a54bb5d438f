"""The lam from which no penalised edge is left."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from cvxpen.solvers.graphical.split import GraphicalSolver
from cvxpen.solvers.settings import Settings
from cvxpen.terms.graphical import Graphical

_ROUNDS = 100


def find_onset(at: Callable[[float], Graphical]) -> float:
    """lam_max of the problems ``at(lam)``, whose penalties are proportional to lam."""
    unit = at(1.0)
    if np.isfinite(unit.saturation):
        return unit.saturation
    # Unpenalised edges stay, so the pull on the others is W - S in the model that has only them.
    # A penalised diagonal makes that model move with lam, hence the search for a fixed point.
    penalised = (unit.penalty > 0) & ~np.eye(len(unit), dtype=bool)
    cells, only_free = np.flatnonzero(penalised), np.where(penalised, np.inf, 0.0)
    if not len(cells):
        return 0.0
    S, weights = unit.S.flat[cells], unit.penalty.flat[cells]
    lam, solver = float(np.max(np.abs(S) / weights)), GraphicalSolver(Settings(1e-14))
    for _ in range(_ROUNDS):
        null = solver.solve(replace(at(lam), penalty=only_free))
        pull = float(np.max(np.abs(null.dual_at(cells) - S) / weights))
        if abs(pull - lam) <= 1e-7 * lam:
            break
        lam = (lam + pull) / 2
    return max(lam, pull) * (1 + 1e-6)  # The margin covers the error of the null model.
