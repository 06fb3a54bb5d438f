"""Evidence that a loss never attains its infimum, as when unpenalised columns separate classes."""

import numpy as np
import scipy.sparse as sp

from cvxpen.terms.regression import Restricted
from cvxpen.terms.vectors import Indices


def escaping_coordinates(problem: Restricted, lam: float) -> Indices:
    """The coordinates of a direction in which the loss falls for ever at no cost, or none."""
    penalty, columns, margins = problem.penalty, problem.columns, problem.loss.margins()
    rises, falls = penalty.upper == np.inf, penalty.lower == -np.inf
    free = penalty.unpenalised(lam) & (rises | falls) & (columns.norm > 0)
    free = np.flatnonzero(free & ~penalty.tilt.any(axis=1))
    if margins is None or len(free) == 0:
        return free[:0]
    design = columns.explicit(free, len(problem.offset)) @ sp.diags_array(1 / columns.norm[free])
    gains = sp.csr_array(margins @ design)
    if len(free) == 1 and gains.min() < 0 < gains.max():  # the usual case: an intercept alone
        return free[:0]
    from scipy.optimize import linprog

    # With d = d⁺ - d⁻, the least ‖d‖₁ that gains a unit names as few columns as it can.
    split = sp.hstack([gains, -gains])
    rows = sp.vstack([-split, -sp.csr_array(split.sum(axis=0)[None])])
    limits = [(0, None if allowed else 0) for allowed in (*rises[free], *falls[free])]
    found = linprog(
        np.ones(2 * len(free)), rows, -np.eye(1, rows.shape[0], rows.shape[0] - 1)[0], bounds=limits
    )
    if not found.success:
        return free[:0]
    direction = found.x[: len(free)] - found.x[len(free) :]
    gained = gains @ direction
    if gained.min() < -1e-9 * gained.max():  # within the LP's tolerance, but the classes do overlap
        return free[:0]
    return free[np.abs(direction) > 1e-9 * np.abs(direction).max()]
