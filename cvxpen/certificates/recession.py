"""Evidence that a loss never attains its infimum, as when unpenalised columns separate classes."""

import numpy as np
import scipy.sparse as sp

from cvxpen.terms.matrices import usual_sizes
from cvxpen.terms.regression import Restricted
from cvxpen.terms.vectors import Array, Indices

_ROWS_EACH = 20  # for each free column, in the first linear program


def escaping_coordinates(problem: Restricted, lam: float) -> Indices:
    """The coordinates of a direction in which the loss falls for ever at no cost, or none."""
    penalty, columns, margins = problem.penalty, problem.columns, problem.loss.margins()
    rises, falls = penalty.upper == np.inf, penalty.lower == -np.inf
    free = penalty.unpenalised(lam) & (rises | falls) & (columns.norm > 0)
    free = np.flatnonzero(free & ~penalty.tilt.any(axis=1))
    if margins is None or len(free) == 0:
        return free[:0]
    gains = sp.csc_array(margins @ columns.explicit(free, len(problem.offset)))
    if len(free) == 1 and gains.min() < 0 < gains.max():  # the usual case: an intercept alone
        return free[:0]
    direction = _gaining_direction(_balanced(gains), rises[free], falls[free])
    return free[direction != 0]


def _balanced(gains: sp.csc_array) -> sp.csr_array:
    """Columns and then rows rescaled, so that a wild entry does not drown the others."""
    scaled = sp.csr_array(gains @ sp.diags_array(1 / usual_sizes(gains)))
    largest = abs(scaled).max(axis=1).toarray()
    return sp.csr_array(sp.diags_array(1 / np.where(largest > 0, largest, 1.0)) @ scaled)


def _gaining_direction(gains: sp.csr_array, rises: Array, falls: Array) -> Array:
    """A d with ``gains @ d >= 0`` and of mean one, or else zero. It has the least ‖d‖₁, so as to
    name few columns.

    A few rows nearly always rule every direction out, so the others join only as they object.
    """
    from scipy.optimize import linprog

    (count, width), mean = gains.shape, sp.csr_array(gains.mean(axis=0)[None])
    limits = [(0, None if allowed else 0) for allowed in (*rises, *falls)]
    heard = np.random.default_rng(0).choice(count, min(count, _ROWS_EACH * width), replace=False)
    while True:
        rows = sp.vstack([mean, gains[heard]])
        split = sp.hstack([-rows, rows])  # d = d⁺ - d⁻
        found = linprog(np.ones(2 * width), split, -np.eye(1, len(heard) + 1)[0], bounds=limits)
        if not found.success:
            return np.zeros(width)
        direction = found.x[:width] - found.x[width:]
        direction *= np.abs(direction) > 1e-9 * np.abs(direction).max()
        gained = gains @ direction
        losing = np.flatnonzero(gained < -1e-9 * (abs(gains) @ np.abs(direction)))
        objecting = np.setdiff1d(losing, heard)
        if len(objecting) == 0:  # a row may still lose, within the LP's tolerance
            return direction * (len(losing) == 0)
        heard = np.append(heard, objecting[gained[objecting].argsort()[: len(heard)]])
