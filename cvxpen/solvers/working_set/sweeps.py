"""Coordinate descent on the loss's quadratic model. It finds the support, and turns groups."""

import math

import numpy as np

from cvxpen.certificates.gap import Point
from cvxpen.solvers.working_set.line_search import Move, advance
from cvxpen.terms.compiled import inner, routine
from cvxpen.terms.losses import CURVATURE
from cvxpen.terms.regression import Restricted
from cvxpen.terms.separable import at
from cvxpen.terms.vectors import Array, Indices, clear, copy, soft

_TURNS = 3  # sweeps that turn the groups before their lengths are solved for
_MOST = 30


@routine
def sweep(problem: Restricted, point: Point, scores: Array, move: Move, lam: float) -> None:
    """Sweep the groups that are in or pulled in, until the support settles. `scores` is A'u."""
    penalty, x = problem.penalty, move.trial.x
    order, count, least = np.empty(len(point.gauges), np.intp), 0, 1
    for g in range(len(order)):
        if point.gauges[g] > 1 or penalty.length(g, point.x) > 0:
            order[count] = g
            count += 1
            if at(penalty.weight, g, lam) > 0:
                least = _TURNS
    copy(point.x, x)
    clear(move.change)
    seed = np.uint64(count)
    for done in range(1, _MOST + 1):
        # In a fixed order, columns that share a factor take several times as many sweeps.
        seed = _shuffle(order[:count], seed)
        changes = 0
        for g in order[:count]:
            changes += _update_group(problem, g, x, scores, point.local[CURVATURE], move, lam)
        if done >= least and changes <= 4 + count // 16:
            break
    for j in range(len(x)):
        move.step[j] = x[j] - point.x[j]
        # With the box at the end of the step, a whole step lands exactly on zeros and bounds.
        move.low[j], move.high[j] = min(x[j], point.x[j]), max(x[j], point.x[j])
    advance(problem, point, move, lam)


@inner
def _shuffle(order: Indices, seed: np.uint64) -> np.uint64:
    """Fisher-Yates with a generator of its own, so that no caller's random state is touched."""
    for i in range(len(order) - 1, 0, -1):
        seed = seed * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
        k = ((seed >> np.uint64(32)) * np.uint64(i + 1)) >> np.uint64(32)
        order[i], order[k] = order[k], order[i]
    return seed


@inner
def _update_group(
    problem: Restricted, g: int, x: Array, scores: Array, weights: Array, move: Move, lam: float
) -> int:
    """Minimise over each coordinate of a group in turn, and count those that enter or leave."""
    penalty, columns = problem.penalty, problem.columns
    weight, length = at(penalty.weight, g, lam), penalty.length(g, x)
    if weight > 0 and length == 0:
        return _enter_group(problem, g, x, scores, weights, move, lam)
    # w‖x‖ <= w (‖x‖² / t + t) / 2, with equality at the present length t: a ridge will do.
    tangent = weight / length if weight > 0 else 0.0
    changes = 0
    for j in range(penalty.starts[g], penalty.starts[g + 1]):
        cross, curvature = columns.weighted_dots(j, weights, move.change)
        pull = scores[j] - cross - at(penalty.tilt, j, lam) + curvature * x[j]
        curvature += at(penalty.ridge, j, lam) + tangent
        new = soft(pull, at(penalty.l1, j, lam))
        new = min(max(new / curvature if new != 0 else 0.0, penalty.lower[j]), penalty.upper[j])
        if new != x[j] and math.isfinite(new):
            changes += (new == 0) != (x[j] == 0)
            columns.add(j, new - x[j], move.change)
            x[j] = new
    return changes


@inner
def _enter_group(
    problem: Restricted, g: int, x: Array, scores: Array, weights: Array, move: Move, lam: float
) -> int:
    """Take a group from zero along its steepest direction, by a step that is surely safe."""
    penalty, columns, direction = problem.penalty, problem.columns, move.step
    square = reach = ridge = 0.0
    for j in range(penalty.starts[g], penalty.starts[g + 1]):
        cross, curvature = columns.weighted_dots(j, weights, move.change)
        pull = penalty.pull(g, j, 0.0, 0.0, scores[j] - cross, lam)
        direction[j] = soft(pull, at(penalty.l1, j, lam))
        square += direction[j] * direction[j]
        reach += abs(direction[j]) * math.sqrt(curvature)
        ridge += at(penalty.ridge, j, lam) * direction[j] * direction[j]
    share = (square - at(penalty.weight, g, lam) * math.sqrt(square)) / (reach * reach + ridge)
    if not 0 < share < math.inf:
        return 0
    for j in range(penalty.starts[g], penalty.starts[g + 1]):
        x[j] = min(max(share * direction[j], penalty.lower[j]), penalty.upper[j])
        columns.add(j, x[j], move.change)
    return 1
