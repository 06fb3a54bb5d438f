"""Coordinate descent on the loss's quadratic model. It finds the support, and turns groups."""

import math
from typing import NamedTuple

import numpy as np

from cvxpen.solvers.working_set.room import HIGH, LOW, SCORES, STEP, TRIAL, Room
from cvxpen.terms.columns import Columns
from cvxpen.terms.compiled import inner
from cvxpen.terms.losses import CURVATURE
from cvxpen.terms.points import LOSS, Point
from cvxpen.terms.separable import Separable, at
from cvxpen.terms.vectors import Array, Indices, clear, copy, soft

_MOST = 30


class Manner(NamedTuple):
    """How a round sweeps."""

    turns: int  # the least number of sweeps
    factored: bool  # whether a Newton step with a factor will follow
    guessing: bool  # whether a group that looks to be out is taken out
    patient: bool  # whether a group must be pulled harder than those that are in, to join them


@inner
def sweep(
    columns: Columns, penalty: Separable, point: Point, room: Room, lam: float, manner: Manner
) -> None:
    """Propose a step: sweep the groups that are in or are pulled in, until the support settles."""
    order, (turns, factored, guessing, patient) = room.face.keys, manner
    vectors, change, weights = room.by_coordinate, room.change, point.local[CURVATURE]
    x, count, active, entering = vectors[TRIAL], 0, 0, 0
    # A near copy of a group that is in shares its error. Letting it in would only shift weight.
    bar = 1.0
    for g in range(len(point.gauges) if patient else 0):
        if at(penalty.weight, g, lam) > 0 and penalty.length(g, point.x) > 0:
            bar = max(bar, 2 * point.gauges[g] - 1)
    for g in range(len(point.gauges)):
        inside = penalty.length(g, point.x) > 0
        active, entering = active + inside, entering + (point.gauges[g] > 1 and not inside)
    # With a factor and few newcomers, single coordinates that are in can be left to Newton's step.
    leaving_be = factored and 0 < entering <= 4 + active // 16
    for g in range(len(point.gauges)):
        inside, single = penalty.length(g, point.x) > 0, at(penalty.weight, g, lam) == 0
        if (inside and not (leaving_be and single)) or (not inside and point.gauges[g] > bar):
            order[count] = g
            count += 1
    copy(point.x, x)
    clear(change)
    seed = np.uint64(abs(point.sizes[LOSS]) % 1 * 2.0**52)  # new each round, yet repeatable
    for done in range(1, _MOST + 1):
        # In a fixed order, columns that share a factor take several times as many sweeps.
        seed = _shuffle(order[:count], seed)
        changes, last, owed = 0, len(x) - 1, 0.0  # `change` lacks `owed` times column `last`
        for g in order[:count]:
            weight, length = at(penalty.weight, g, lam), penalty.length(g, x)
            if weight > 0 and length == 0:
                columns.add(last, owed, change)
                owed = 0.0
                changes += _enter_group(columns, penalty, g, vectors, weights, change, lam)
                continue
            # w‖x‖ <= w (‖x‖² / t + t) / 2, with equality at the present length t: a ridge will do.
            tangent, square = weight / length if weight > 0 else 0.0, 0.0
            for j in range(penalty.starts[g], penalty.starts[g + 1]):
                cross, curvature = columns.add_then_dots(last, owed, j, weights, change)
                last, owed = j, 0.0
                pull = vectors[SCORES, j] - cross - at(penalty.tilt, j, lam) + curvature * x[j]
                curvature += at(penalty.ridge, j, lam) + tangent
                new = soft(pull, at(penalty.l1, j, lam))
                square += new * new if penalty.lower[j] <= 0 <= penalty.upper[j] else math.inf
                new = min(max(new / curvature if new else 0.0, penalty.lower[j]), penalty.upper[j])
                if new != x[j] and abs(new) < math.inf:
                    changes += (new == 0) != (x[j] == 0)
                    owed, x[j] = new - x[j], new
            # Were its columns orthogonal, this group would be out. Early on, that is a good guess.
            if guessing and square < weight * weight:
                changes += 1
                for j in range(penalty.starts[g], penalty.starts[g + 1]):
                    columns.add(j, -x[j], change)
                    x[j] = 0.0
        columns.add(last, owed, change)
        if changes <= 4 + (active + entering) // 16 and done >= turns:
            break
    for j in range(len(x)):
        vectors[STEP, j] = x[j] - point.x[j]
        # With the box at the end of the step, a whole step lands exactly on zeros and bounds.
        vectors[LOW, j], vectors[HIGH, j] = min(x[j], point.x[j]), max(x[j], point.x[j])


@inner
def _shuffle(order: Indices, seed: np.uint64) -> np.uint64:
    """Fisher-Yates with a generator of its own, so that no caller's random state is touched."""
    for i in range(len(order) - 1, 0, -1):
        seed = seed * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
        k = ((seed >> np.uint64(32)) * np.uint64(i + 1)) >> np.uint64(32)
        order[i], order[k] = order[k], order[i]
    return seed


@inner
def _enter_group(
    columns: Columns,
    penalty: Separable,
    g: int,
    vectors: Array,
    weights: Array,
    change: Array,
    lam: float,
) -> int:
    """Take a group from zero along its steepest direction, by a step that is surely safe."""
    x, direction = vectors[TRIAL], vectors[STEP]
    square = reach = ridge = 0.0
    for j in range(penalty.starts[g], penalty.starts[g + 1]):
        cross, curvature = columns.weighted_dots(j, weights, change)
        pull = penalty.pull(g, j, 0.0, 0.0, vectors[SCORES, j] - cross, lam)
        direction[j] = soft(pull, at(penalty.l1, j, lam))
        square += direction[j] * direction[j]
        reach += abs(direction[j]) * math.sqrt(curvature)
        ridge += at(penalty.ridge, j, lam) * direction[j] * direction[j]
    share = (square - at(penalty.weight, g, lam) * math.sqrt(square)) / (reach * reach + ridge)
    if not 0 < share < math.inf:
        return 0
    for j in range(penalty.starts[g], penalty.starts[g + 1]):
        x[j] = min(max(share * direction[j], penalty.lower[j]), penalty.upper[j])
        columns.add(j, x[j], change)
    return 1
