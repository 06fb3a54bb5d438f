"""Coordinate descent on the loss's quadratic model. It finds the support, and turns groups.

Where the columns are nearly orthogonal, as sparse ones often are, it goes on to solve the model.
"""

import math
from typing import NamedTuple

import numpy as np

from cvxpen.solvers.working_set.classes import level_classes
from cvxpen.solvers.working_set.group_step import step_group
from cvxpen.solvers.working_set.momentum import coast
from cvxpen.solvers.working_set.quadratic import Quadratic, close_model, look, open_model, settle
from cvxpen.solvers.working_set.room import HIGH, LOW, STEP, Room
from cvxpen.solvers.working_set.shuffling import shuffle
from cvxpen.terms.columns import Columns
from cvxpen.terms.compiled import inner
from cvxpen.terms.points import FREE_THRESHOLD, LOSS, PULL, Point
from cvxpen.terms.separable import Separable, at
from cvxpen.terms.vectors import Array, Indices, soft

_MOST = 30
_BRISK = 0.5  # a sweep that leaves less of the error than this does better than Newton's method
_BRISK_IF_SPARSE = 0.6  # where a factor is dearer, next to a sweep
_NEAR = 0.9  # a gauge from which brisk sweeps often bring a group in


class Aim(NamedTuple):
    """When sweeps have solved their model."""

    goal: float  # the error that may stay, relative to the thresholds; zero if they are not to try
    forcing: float  # the share of the first error that may stay, if that is more
    brisk: bool  # whether they did it last time


class Manner(NamedTuple):
    """How a round sweeps."""

    active: int  # groups that are in
    entering: int  # groups at zero that are pulled in
    turns: int  # the least number of sweeps
    factored: bool  # whether a Newton step with a factor will follow
    guessing: bool  # whether a group that looks to be out is taken out
    patient: bool  # whether a group must be pulled harder than those that are in, to join them
    aim: Aim


@inner
def sweep(
    columns: Columns, penalty: Separable, point: Point, room: Room, lam: float, manner: Manner
) -> bool:
    """Propose a step: sweep until the support settles. True if the model is solved."""
    model, vectors = open_model(columns, point, room), room.by_coordinate
    order, settling = _choose(model, penalty, point, room.face.keys, lam, manner)
    if manner.aim.brisk:
        _put_worst_first(order, point.gauges)
    x, (goal, forcing, brisk), solved, before = model.x, manner.aim, False, math.inf
    seed = np.uint64(abs(point.sizes[LOSS]) % 1 * 2.0**52)  # new each round, yet repeatable
    rate, slowest = 0.0, _BRISK_IF_SPARSE if len(columns.data) else _BRISK
    for done in range(1, _MOST + 1):
        if not brisk:
            seed = shuffle(order, penalty.starts, room.visits, seed)
        if done > 1:
            coast(model, penalty, room, lam, rate if done > 2 else 0.0)
        changes, worst, energy = _sweep_once(model, penalty, order, point, room, lam, manner)
        rate, before = math.sqrt(energy / before) if energy else 0.0, energy
        if goal > 0 and rate < slowest and worst < math.inf:
            goal = max(goal, forcing * min(worst, 1.0) * (done == 1))
            solved = worst * (rate if done > 1 else _BRISK) <= goal
            if solved:
                break
        elif changes <= settling and done >= manner.turns:
            break
    level_classes(model, penalty, room.classes, lam)
    close_model(model, room)
    for j in range(len(x)):
        vectors[STEP, j] = x[j] - point.x[j]
        # With the box at the end of the step, a whole step lands exactly on zeros and bounds.
        vectors[LOW, j], vectors[HIGH, j] = min(x[j], point.x[j]), max(x[j], point.x[j])
    return solved


@inner
def _choose(
    model: Quadratic, penalty: Separable, point: Point, order: Indices, lam: float, manner: Manner
) -> tuple[Indices, int]:
    """The groups to sweep, and how many may come or go in a sweep that is the last."""
    active, entering = manner.active, manner.entering
    count, bar = 0, _NEAR if manner.aim.brisk else 1.0
    # A near copy of a group that is in shares its error. Letting it in would only shift weight.
    for g in range(len(point.gauges) if manner.patient else 0):
        if at(penalty.weight, g, lam) > 0 and penalty.length(g, point.x) > 0:
            bar = max(bar, 2 * point.gauges[g] - 1)
    # With a factor and few newcomers, single coordinates that are in can be left to Newton's step.
    leaving_be = manner.factored and 0 < entering <= 4 + active // 16
    for g in range(len(point.gauges)):
        inside, single = penalty.length(g, point.x) > 0, at(penalty.weight, g, lam) == 0
        wanted = not (leaving_be and single) if inside else point.gauges[g] > bar
        if wanted and not model.follows(penalty.starts[g]):
            order[count] = g
            count += 1
    return order[:count], 4 + (active + entering) // 16


@inner
def _put_worst_first(order: Indices, gauges: Array) -> None:
    """Newcomers are far off, and the rest can then answer their moves in the same sweep."""
    worst, front = 0.0, 0
    for g in order:
        worst = max(worst, abs(gauges[g] - 1))
    for k, g in enumerate(order):
        if abs(gauges[g] - 1) > worst / 16:
            order[k], order[front] = order[front], g
            front += 1


@inner
def _sweep_once(
    model: Quadratic,
    penalty: Separable,
    order: Indices,
    point: Point,
    room: Room,
    lam: float,
    manner: Manner,
) -> tuple[int, float, float]:
    """How many came or went, the largest move in thresholds, and Σ curvature × move²."""
    x, typical = model.x, FREE_THRESHOLD * point.sizes[PULL]
    changes, worst, energy, last, owed = 0, 0.0, 0.0, len(x) - 1, 0.0
    for g in order:
        weight, length = at(penalty.weight, g, lam), penalty.length(g, x)
        if weight > 0 and (length == 0 or not room.tangled[g]):
            if owed:
                settle(model, last, owed)
            wary = length == 0 or not manner.aim.brisk
            moved, gained = step_group(model, penalty, g, room, lam, length, wary)
            changes += (length == 0) != (penalty.length(g, x) == 0)
            worst, energy, owed = max(worst, moved), energy + gained, 0.0
            continue
        # w‖x‖ <= w (‖x‖² / t + t) / 2, with equality at the present length t: a ridge will do.
        tangent, square = weight / length if weight > 0 else 0.0, 0.0
        for j in room.visits[penalty.starts[g] : penalty.starts[g + 1]]:
            score, curvature, mean = model.meet(j, last, owed)
            last, owed, l1 = j, 0.0, at(penalty.l1, j, lam)
            new = soft(score - at(penalty.tilt, j, lam) + curvature * x[j], l1)
            curvature += at(penalty.ridge, j, lam) + tangent
            square += new * new if penalty.lower[j] <= 0 <= penalty.upper[j] else math.inf
            new = min(max(new / curvature if new else 0.0, penalty.lower[j]), penalty.upper[j])
            if new != x[j] and abs(new) < math.inf:
                changes += (new == 0) != (x[j] == 0)
                owed = model.move(j, new, mean)
                energy += curvature * owed * owed
                # A ridge holds a group's length back, so its moves say little of its error.
                threshold = 0.0 if tangent else l1 if l1 else typical * point.norms[j]
                if curvature * abs(owed) > worst * threshold:
                    worst = curvature * abs(owed) / threshold
        # Were its columns orthogonal, this group would be out. Early on, that is a good guess.
        if manner.guessing and square < weight * weight:
            changes, worst = changes + 1, math.inf
            settle(model, last, owed)
            owed = 0.0
            for j in range(penalty.starts[g], penalty.starts[g + 1]):
                settle(model, j, model.move(j, 0.0, look(model, j)[2]))
    settle(model, last, owed)
    return changes, worst, energy
