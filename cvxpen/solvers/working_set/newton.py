"""Newton's method on a face."""

import math
from typing import NamedTuple

from cvxpen.solvers.working_set.cholesky import Factor
from cvxpen.solvers.working_set.conjugate import excess, find_step
from cvxpen.solvers.working_set.face import COORDINATES, Face, find_face, gather
from cvxpen.solvers.working_set.line_search import advance, first_breakpoint
from cvxpen.solvers.working_set.preconditioner import extend, plan
from cvxpen.solvers.working_set.room import DESCENT, HIGH, LOW, SCALED, SCORES, STRICTNESS, Room
from cvxpen.terms.columns import Columns
from cvxpen.terms.compiled import inner
from cvxpen.terms.losses import RESIDUAL
from cvxpen.terms.points import BEND, FREE_THRESHOLD, LEVEL, PULL, Point
from cvxpen.terms.regression import Restricted
from cvxpen.terms.separable import Separable, at
from cvxpen.terms.vectors import Array, Indices, clear

# Added to the Hessian's diagonal, relatively. Dependent columns then give a long step along their
# null direction, which stops where one of them leaves.
_DAMPING = 1e-12
_MOST_STEPS = 100
_USUAL_STEPS = 4  # without a factor, more than these suggest that one is needed
_FUTILE_STEPS = 5
_WHOLE_STEPS = 5  # in all coordinates, not counting those that only make one leave


class Demand(NamedTuple):
    """What is asked of Newton's method."""

    kind: int  # of face
    tol: float  # the gradient that may stay, relative to the thresholds
    forcing: float  # the share of it that an inexact step may leave
    slight: float  # a group whose weighted norm is at most this stays where it is
    scored: bool  # whether the point has not moved since its scores were taken


@inner
def newton(
    problem: Restricted, point: Point, room: Room, factor: Factor, lam: float, demand: Demand
) -> None:
    """Step until the gradient on a face is as small as is demanded, or as rounding allows."""
    kind, tol, forcing, slight, scored = demand
    (loss, _, columns, penalty), face, vectors = problem, room.face, room.by_coordinate
    low, high = vectors[LOW], vectors[HIGH]
    count = find_face(face, columns, penalty, point.x, low, high, kind, lam, slight)
    exact = loss.quadratic() and kind != COORDINATES
    whole_steps, futile, least = 0, 0, math.inf
    for steps in range(_MOST_STEPS):
        count, work = _keep_free(face, columns, count, point.x, vectors)
        keys = face.keys[:count]
        _linearise(face, columns, penalty, keys, point, vectors, lam, tol, scored and steps == 0)
        before = excess(keys, vectors)
        futile, least = futile + (before > 0.9 * least), min(least, before)
        if before <= 1 or futile > _FUTILE_STEPS:
            return
        factored = plan(factor, face, keys, work, vectors[SCALED])
        if factored:
            extend(factor, loss, columns, point.local, room, count)
        goal = 0.5 if exact and factored else max(0.5, forcing * before)
        hard = steps >= _USUAL_STEPS
        solved = find_step(loss, columns, keys, point, room, factor, factored, work, goal, hard)
        kink = first_breakpoint(point.x, vectors)
        share, unclipped = advance(problem, point, room, lam, kink), kink == 1
        # Without a factor each step is dear, so the caller looks for newcomers between them.
        enough = not factored or (solved and goal == 0.5 and unclipped)
        if share == 0 or (enough and share == 1 and tol > 0 and kind != COORDINATES):
            return
        whole_steps, least = whole_steps + unclipped, least if unclipped else math.inf
        if kind == COORDINATES and ((unclipped and share < 1) or whole_steps > _WHOLE_STEPS):
            return  # a group is near its kink, which a step on the lengths handles better


@inner
def _keep_free(
    face: Face, columns: Columns, count: int, x: Array, vectors: Array
) -> tuple[int, float]:
    """Drop the unknowns that have met their limits. Count the rest, and the work of a pass."""
    kept, total = 0, 0.0
    for key in face.keys[:count]:
        free, work = True, 0
        for j in range(key, key + face.width[key]):
            if face.direction[j] != 0:
                free &= vectors[LOW, j] < x[j] < vectors[HIGH, j]
                work += columns.work(j)
        face.keys[kept] = key
        face.width[key] *= free
        kept += free
        total += free * (face.merged.shape[1] if face.slot[key] >= 0 else work)
    return kept, total


@inner
def _linearise(
    face: Face,
    columns: Columns,
    penalty: Separable,
    keys: Indices,
    point: Point,
    vectors: Array,
    lam: float,
    tol: float,
    scored: bool,
) -> None:
    """Fill in the negative gradient, the reciprocal of what may stay of it, and the bend.

    What may stay is `tol` of the unknown's threshold, or rounding. If `scored`, the point has not
    moved since its scores were taken.
    """
    x, residual, descent = point.x, point.local[RESIDUAL, : len(point.eta)], vectors[DESCENT]
    level, typical = point.sizes[LEVEL] / 2, FREE_THRESHOLD * point.sizes[PULL]
    clear(descent)
    clear(face.radial)
    g, length, damping = -1, 0.0, _DAMPING * point.sizes[BEND]
    # A ridge r makes the gap δ² / 2r for an error δ, and each unknown may have an equal part of it.
    part = tol * penalty.sums(x, lam)[0] / max(len(keys), 1) if tol else 0.0
    for key in keys:
        if g != face.group[key]:
            g, length = face.group[key], penalty.length(face.group[key], x)
        threshold = weight = at(penalty.weight, g, lam)
        ridge = norm = pull = 0.0
        for j in range(key, key + face.width[key]):
            share = face.direction[j]
            descent[key] -= share * penalty.slope(g, j, x[j], length, lam)
            pull += share * vectors[SCORES, j]
            threshold += abs(share) * at(penalty.l1, j, lam)
            ridge += share * share * at(penalty.ridge, j, lam)
            norm += abs(share) * point.norms[j]
        allowed = tol * (threshold if threshold else typical * norm)
        if weight == 0 and ridge > 0:
            allowed = max(allowed, min(math.sqrt(ridge * part), math.sqrt(tol) * threshold))
        if weight > 0 and face.width[key] == 1:
            ridge += weight / length
            face.radial[key] = math.sqrt(weight / length) * x[key] / length
        face.ridge[key] = ridge + damping * norm * norm
        rounding = level * norm + 1e-15 * abs(descent[key]) + 1e-300
        vectors[STRICTNESS, key] = 1 / (rounding + allowed)
        descent[key] += pull if scored else 0.0
    if not scored:
        gather(face, columns, keys, residual, descent)
