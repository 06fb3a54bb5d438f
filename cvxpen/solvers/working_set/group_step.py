"""Moving a whole group at once, which is exact if its columns are orthogonal."""

import math

from cvxpen.solvers.working_set.quadratic import Quadratic, look, settle
from cvxpen.solvers.working_set.room import DESCENT, INVERSE, MEAN, STEP, Room
from cvxpen.terms.compiled import inner
from cvxpen.terms.separable import Separable, at
from cvxpen.terms.vectors import Array, soft

_LEEWAY = 0.5  # of the curvature along a step: a group whose cross terms are more is tangled


@inner
def step_group(
    model: Quadratic, penalty: Separable, g: int, room: Room, lam: float, length: float, wary: bool
) -> tuple[float, float]:
    """The largest move in units of its threshold, and the curvature along the step.

    If `wary`, the cross terms are measured on the way, and a step that they spoil is cut back.
    """
    x, step, scores = model.x, room.by_coordinate[STEP], room.by_coordinate[DESCENT]
    curvatures, means = room.by_coordinate[INVERSE], room.by_coordinate[MEAN]
    start, stop, weight = penalty.starts[g], penalty.starts[g + 1], at(penalty.weight, g, lam)
    square = 0.0
    for j in range(start, stop):
        scores[j], curvature, means[j] = model.meet(j, j, 0.0)
        pull = penalty.pull(g, j, 0.0, 0.0, scores[j] + curvature * x[j], lam)
        step[j] = soft(pull, at(penalty.l1, j, lam))
        curvatures[j] = curvature + at(penalty.ridge, j, lam)
        square += step[j] * step[j] if penalty.lower[j] <= 0 <= penalty.upper[j] else math.inf
    t = 0.0
    if square > weight * weight:
        t = _best_length(penalty, g, step, curvatures, weight, length)
    elif length == 0:
        return 0.0, 0.0
    worst = energy = 0.0
    for j in range(start, stop):
        free = step[j] * t / (curvatures[j] * t + weight)
        new = min(max(free, penalty.lower[j]), penalty.upper[j])
        step[j], moved = new, new - x[j]
        energy += curvatures[j] * moved * moved
        worst = max(worst, curvatures[j] * abs(moved) / (weight + at(penalty.l1, j, lam)))
    if not energy < math.inf:
        return math.inf, 0.0
    crossed, tied, first = 0.0, False, model.columns.first
    for j in range(start, stop):
        tied |= j > start and first[j] <= first[j - 1]  # different runs have no cross term
        if wary and tied and step[j] != x[j]:
            crossed += 2 * (step[j] - x[j]) * (scores[j] - look(model, j)[0])
        step[j] = model.move(j, step[j], means[j])
        model.pay(j, step[j])
    room.tangled[g] |= abs(crossed) > _LEEWAY * energy
    for j in range(start, stop if crossed > _LEEWAY * energy else start):
        settle(model, j, model.move(j, x[j] - step[j] * crossed / (energy + crossed), means[j]))
    return worst, energy


@inner
def _best_length(
    penalty: Separable, g: int, pulls: Array, curvatures: Array, weight: float, t: float
) -> float:
    """The t with ‖x(t)‖ = t, where x(t) = pulls t / (curvatures t + weight) within the bounds.

    It is found from the present length, by Newton's method on t / ‖x(t)‖, which is nearly linear.
    """
    low, high = 0.0, math.inf
    for _ in range(60):
        square = slope = 0.0
        for j in range(penalty.starts[g], penalty.starts[g + 1]):
            inverse = 1 / (curvatures[j] * t + weight)
            share, rate = pulls[j] * inverse, curvatures[j] * inverse
            held = min(max(share * t, penalty.lower[j]), penalty.upper[j])
            if held != share * t:
                share, rate = held / t, 1 / t
            square, slope = square + share * share, slope + share * share * rate
        move = (math.sqrt(square) - 1) * square / slope
        if abs(move) <= 1e-4 * t:
            return t + move
        # Bounds put kinks in it, around which Newton's steps could cycle.
        low, high = (t, high) if square > 1 else (low, t)
        t = t + move if low < t + move < high else (low + high) / 2
    return t
