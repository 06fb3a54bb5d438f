"""Going on along the steps of the last two rounds, as conjugate gradients would.

In a wide model, groups turn in directions that the columns hardly feel, and a round covers only a
small part of the way. The best point in the plane of two steps takes no pass over the columns.
"""

import math

import numpy as np

from cvxpen.solvers.working_set.line_search import advance, first_breakpoint
from cvxpen.solvers.working_set.room import HIGH, LOW, NEWER, OLDER, ORIGIN, STEP, Room
from cvxpen.terms.compiled import inner
from cvxpen.terms.losses import RESIDUAL
from cvxpen.terms.points import LEVEL, LOSS, TERMS, Point
from cvxpen.terms.regression import Restricted
from cvxpen.terms.separable import Separable, at
from cvxpen.terms.vectors import EPS, Array, add, clear, dot

_PARALLEL = 1e-6  # the squared sine of an angle below which two steps span only a line


@inner
def mark(point: Point, room: Room, marked: bool) -> None:
    """Note where a round starts, and if the last one was `marked`, the step from there."""
    for now, trail in ((point.x, room.steps), (point.eta, room.changes)):
        for i in range(len(now)):
            trail[OLDER, i] = now[i] - trail[ORIGIN, i] if marked else 0.0
            trail[ORIGIN, i] = now[i]


@inner
def follow(problem: Restricted, point: Point, room: Room, lam: float) -> None:
    """Take a Newton step in the plane of the step since the `mark` and the one before it."""
    steps, changes, vectors = room.steps, room.changes, room.by_coordinate
    for now, trail in ((point.x, steps), (point.eta, changes)):
        for i in range(len(now)):
            trail[NEWER, i] = now[i] - trail[ORIGIN, i]
    _keep_to_face(problem, point.x, room, lam)
    slopes, residual = vectors[STEP], point.local[RESIDUAL]
    p = dot(changes[NEWER], residual) - dot(steps[NEWER], slopes)
    q = dot(changes[OLDER], residual) - dot(steps[OLDER], slopes)
    a, b = _curvatures(problem, point, room, lam, np.intp(NEWER))
    c = _curvatures(problem, point, room, lam, np.intp(OLDER))[1]
    # Along a shorter step, η would follow its own rounding errors, and x could not.
    least = point.sizes[LEVEL] * point.sizes[TERMS] + EPS * point.sizes[LOSS]
    if not a > least:
        return
    rest = c - b * b / a  # the system is [[a, b], [b, c]] times the shares = [p, q]
    older = (q - p * b / a) / rest if rest > _PARALLEL * c + least else 0.0
    for out, trail in ((vectors[STEP], steps), (room.change, changes)):
        clear(out)
        add((p - b * older) / a, trail[NEWER], out)
        add(older, trail[OLDER], out)
    advance(problem, point, room, lam, first_breakpoint(point.x, vectors))


@inner
def _keep_to_face(problem: Restricted, x: Array, room: Room, lam: float) -> None:
    """Take out of the steps whatever a kink or a bound holds. Leave the slopes in ``STEP``."""
    penalty, vectors = problem.penalty, room.by_coordinate
    for g in range(len(penalty.weight)):
        length = penalty.length(g, x)
        out = length == 0 and at(penalty.weight, g, lam) > 0
        for j in range(penalty.starts[g], penalty.starts[g + 1]):
            low, high = penalty.smooth_range(j, x[j], out or at(penalty.l1, j, lam) > 0)
            vectors[LOW, j], vectors[HIGH, j] = low, high
            vectors[STEP, j] = penalty.slope(g, j, x[j], length, lam)
            for k in range(0 if low < x[j] < high else OLDER + 1):
                problem.columns.add(j, -room.steps[k, j], room.changes[k])
                room.steps[k, j] = 0.0


@inner
def _curvatures(
    problem: Restricted, point: Point, room: Room, lam: float, k: np.intp
) -> tuple[float, float]:
    """The Hessian's products of step k with the newer step and with the older."""
    penalty, x, steps, curved = problem.penalty, point.x, room.steps, room.first
    problem.loss.curve(point.local, room.changes[k], curved)
    newer = dot(room.changes[NEWER], curved) + _bend(penalty, x, steps[k], steps[NEWER], lam)
    return newer, dot(room.changes[OLDER], curved) + _bend(penalty, x, steps[k], steps[OLDER], lam)


@inner
def _bend(penalty: Separable, x: Array, a: Array, b: Array, lam: float) -> float:
    """a'Pb, where P is the penalty's Hessian at x."""
    total = 0.0
    for g in range(len(penalty.weight)):
        ab = ax = bx = xx = 0.0
        for j in range(penalty.starts[g], penalty.starts[g + 1]):
            ab, ax, bx, xx = ab + a[j] * b[j], ax + a[j] * x[j], bx + b[j] * x[j], xx + x[j] * x[j]
            total += at(penalty.ridge, j, lam) * a[j] * b[j]
        if xx > 0:
            total += at(penalty.weight, g, lam) * (ab - ax * bx / xx) / math.sqrt(xx)
    return total
