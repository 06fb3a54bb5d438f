"""Keeping a Cholesky factor in step with a face, for as long as that is cheaper than going without.

Conjugate gradients book every iteration after the first as a debt. When the debt would have paid
for a fresh factor, one is built; until then the old one gains and loses rows with the face.
"""

import math

import numpy as np

from cvxpen.solvers.working_set.cholesky import SIZE, STUBBORN, Factor, span
from cvxpen.solvers.working_set.face import Face, add_unknown, bend, dot_unknown_four
from cvxpen.terms.compiled import inner, routine
from cvxpen.terms.losses import Loss
from cvxpen.terms.vectors import Array, Indices, clear, copy, dot, dot_four

# Added to the diagonal, relatively. Dependent columns then give a long step along their null
# direction, which stops where one of them leaves.
_DAMPING = 1e-11
_FREE_ROWS = 128  # so many rows cost about as much as one solve without them


@inner
def factor_cost(count: int, work: float) -> float:
    """The cost of a fresh factor of `count` unknowns, whose columns take `work` to read once."""
    return count * (work / 5 + count * count / 12)


@routine
def prepare(
    factor: Factor, loss: Loss, local: Array, face: Face, keys: Indices, work: float
) -> bool:
    """Bring the factor up to date with these unknowns. False if it is better to go without."""
    count, held = len(keys), np.zeros(len(face.width), np.intp)
    overdue = factor.debt[0] > factor_cost(count, work)
    cheap = count * count <= 2 * work or count <= _FREE_ROWS
    if overdue:
        factor.state[SIZE], factor.state[STUBBORN], factor.debt[0] = 0, not cheap, 0.0
    if count > len(factor.keys) or not (cheap or factor.state[STUBBORN]):
        factor.state[SIZE] = 0
        return False
    for position in range(factor.state[SIZE] - 1, -1, -1):
        key = factor.keys[position]
        if key >= 0 and face.width[key] > 0:
            held[key] = 1
        else:
            factor.remove(position)
    size = factor.state[SIZE]
    if not overdue and count - size > max(size, _FREE_ROWS):
        factor.state[SIZE] = 0
        return False
    for key in keys:
        if not held[key]:
            factor.keys[size] = key
            size += 1
    while factor.state[SIZE] < count:
        if factor.state[SIZE] == 0:
            for row in range(len(local)):
                copy(local[row], factor.local[row])
        _extend(factor, loss, face, count)
    return True


@routine
def _extend(factor: Factor, loss: Loss, face: Face, count: int) -> None:
    """Add rows up to `count`, four to a pass. If they contradict stale rows, empty the factor."""
    keys, stale, rows = factor.keys[:count], factor.state[SIZE] > 0, factor.local.shape[1]
    curved, bent = np.zeros((4, rows)), np.zeros((4, len(face.width)))
    column, unit, solved = np.empty(rows), np.zeros(len(face.width)), np.zeros((4, count))
    for first in range(factor.state[SIZE], count, 4):
        stop = min(first + 4, count)
        for i in range(first, stop):
            clear(column)
            add_unknown(face, keys[i], 1.0, column)
            loss.curve(factor.local, column, curved[i - first])
            unit[keys[i]] = 1.0
            bend(face, keys, unit, bent[i - first])
            unit[keys[i]] = 0.0
        for i in range(stop):
            row, products = factor.packed[span(i)], dot_unknown_four(face, keys[i], curved)
            if i >= first:
                copy(solved[i - first, :i], row)
                diagonal = products[i - first] + bent[i - first, keys[i]]
                pivot = diagonal - dot(row[:i], row)
                if stale and pivot < -1e-6 * diagonal:
                    factor.state[SIZE], factor.debt[0] = 0, 0.0
                    return
                row[i] = math.sqrt(abs(pivot) + _DAMPING * diagonal) if diagonal > 0 else 1.0
            known = dot_four(row[:i], solved, np.intp(0))
            for lane in range(4):
                solved[lane, i] = (products[lane] + bent[lane, keys[i]] - known[lane]) / row[i]
    factor.state[SIZE] = count
