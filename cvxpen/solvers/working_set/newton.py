"""Newton's method on a face, by preconditioned conjugate gradients.

For the lasso the factor is exact, so one iteration solves the active set to rounding. Other losses
and group norms leave it a little stale, and a few more iterations make up for that.
"""

import math

import numpy as np

from cvxpen.certificates.gap import Point, noise
from cvxpen.solvers.working_set.cholesky import Factor
from cvxpen.solvers.working_set.face import (
    COORDINATES,
    Face,
    add_unknown,
    bend,
    dot_unknown,
    find_face,
    pass_work,
)
from cvxpen.solvers.working_set.line_search import Move, advance, first_breakpoint
from cvxpen.solvers.working_set.preconditioner import factor_cost, prepare
from cvxpen.terms.compiled import inner, routine
from cvxpen.terms.losses import CURVATURE, RESIDUAL
from cvxpen.terms.regression import Restricted
from cvxpen.terms.separable import at
from cvxpen.terms.vectors import Array, Indices, add, clear, dot

_MOST_STEPS = 50
_MOST_ITERATIONS = 200
_USUAL_ITERATIONS = 30  # without a factor, these do not suggest that one is needed
_FORCING = 0.01  # where the model is not exact, solving it more closely than this is wasted


@routine
def newton(
    problem: Restricted, point: Point, move: Move, factor: Factor, kind: int, lam: float, tol: float
) -> None:
    """Step until the gradient on the face is within `tol` of the thresholds, or of rounding."""
    size, rows = len(point.x), len(point.eta)
    face = find_face(problem.columns, problem.penalty, point.x, move, kind, lam, rows)
    keys, descent, allowed = face.keys, np.empty(size), np.empty(size)
    exact = problem.loss.quadratic() and kind != COORDINATES
    for _ in range(_MOST_STEPS):
        keys = keys[: _keep_free(face, keys, point.x, move)]
        _linearise(problem, point, face, keys, lam, tol, descent, allowed)
        excess = _excess(keys, descent, allowed)
        if excess <= 1:
            return
        goal = 0.5 if exact else max(0.5, _FORCING * excess)
        left = _find_step(problem, point, move, factor, face, keys, descent, allowed, goal)
        unclipped = first_breakpoint(point.x, move) == 1
        share = advance(problem, point, move, lam)
        if share == 0 or (exact and share == 1 and unclipped and left <= goal and tol > 0):
            return
        if kind == COORDINATES and share < 1 and unclipped:
            return  # a group is near its kink, which a step on the lengths handles better


@inner
def _keep_free(face: Face, keys: Indices, x: Array, move: Move) -> int:
    """Drop the unknowns that have met their limits, and count the rest."""
    count = 0
    for key in keys:
        free = True
        for j in range(key, key + face.width[key]):
            free &= face.direction[j] == 0 or move.low[j] < x[j] < move.high[j]
        keys[count] = key
        count += free
        face.width[key] *= free
    return count


@inner
def _linearise(
    problem: Restricted,
    point: Point,
    face: Face,
    keys: Indices,
    lam: float,
    tol: float,
    descent: Array,
    allowed: Array,
) -> None:
    """Fill in the negative gradient, how much of it may stay, and the penalty's Hessian."""
    penalty, x, residual = problem.penalty, point.x, point.local[RESIDUAL]
    level, typical = noise(problem, point)[0] / 2, 0.05 * math.sqrt(dot(residual, residual))
    g, length = -1, 0.0
    for key in keys:
        if g != face.group[key]:
            g, length = face.group[key], penalty.length(face.group[key], x)
        slope = threshold = ridge = norm = 0.0
        for j in range(key, key + face.width[key]):
            share, norms = face.direction[j], penalty.norm_slope(g, j, x[j], length, lam)
            slope += share * (norms + at(penalty.ridge, j, lam) * x[j] + at(penalty.tilt, j, lam))
            threshold += abs(share) * at(penalty.l1, j, lam)
            ridge += share * share * at(penalty.ridge, j, lam)
            norm += abs(share) * problem.columns.norm[j]
        weight = at(penalty.weight, g, lam)
        threshold += weight
        tangent = weight / length if weight > 0 and face.width[key] == 1 else 0.0
        face.ridge[key] = ridge + tangent
        face.radial[key] = math.sqrt(tangent) * x[key] / length if tangent > 0 else 0.0
        descent[key] = dot_unknown(face, key, residual) - slope
        allowed[key] = level * norm + 1e-15 * abs(slope) + 1e-300
        allowed[key] += tol * (threshold if threshold > 0 else typical * norm)


@inner
def _excess(keys: Indices, descent: Array, allowed: Array) -> float:
    largest = 0.0
    for key in keys:
        largest = max(largest, abs(descent[key]) / allowed[key])
    return largest


@routine
def _find_step(
    problem: Restricted,
    point: Point,
    move: Move,
    factor: Factor,
    face: Face,
    keys: Indices,
    residual: Array,
    allowed: Array,
    goal: float,
) -> float:
    """Solve the Newton system into `move`, and return the excess that is left of the residual."""
    size, rows, work = len(point.x), len(point.eta), pass_work(face, keys)
    factored = prepare(factor, problem.loss, point.local, face, keys, work)
    search, scaled, product = np.zeros(size), np.empty(size), np.empty(size)
    change, curved, diagonal = np.zeros(rows), np.empty(rows), np.empty(size)
    if not factored:
        _fill_diagonal(face, keys, point.local[CURVATURE], change, diagonal)
    usual = 1 if factored else _USUAL_ITERATIONS
    cost = 2 * work + (len(keys) * len(keys) if factored else 0)
    clear(move.step)
    clear(move.change)
    previous = excess = math.inf
    for done in range(1, _MOST_ITERATIONS + 1):
        if factored:
            factor.solve(residual, scaled)
        energy = curvature = 0.0
        for key in keys:
            scaled[key] = scaled[key] if factored else residual[key] / diagonal[key]
            energy += residual[key] * scaled[key]
        clear(change)
        for key in keys:
            search[key] = scaled[key] + energy / previous * search[key]
            add_unknown(face, key, search[key], change)
        problem.loss.curve(point.local, change, curved)
        bend(face, keys, search, product)
        for key in keys:
            product[key] += dot_unknown(face, key, curved)
            curvature += search[key] * product[key]
        if not energy > 0:
            break
        share, previous = energy / max(curvature, 1e-6 * energy), energy
        add(share, change, move.change)
        for key in keys:
            residual[key] -= share * product[key]
            for j in range(key, key + face.width[key]):
                move.step[j] += share * search[key] * face.direction[j]
        excess = _excess(keys, residual, allowed)
        if done > usual or (done > 1 and len(keys) * len(keys) <= 2 * work):
            factor.debt[0] += cost
        overdue = len(keys) <= len(factor.keys) and factor.debt[0] > factor_cost(len(keys), work)
        # Once the step leaves the face, the system that it solves is about to change.
        leaving = (factored or done >= 8) and first_breakpoint(point.x, move) < 1
        if excess <= goal or overdue or leaving:
            break
    return excess


@inner
def _fill_diagonal(face: Face, keys: Indices, weights: Array, zeros: Array, out: Array) -> None:
    """The Hessian's diagonal, leaving out the cross terms within an unknown."""
    for key in keys:
        out[key] = face.ridge[key]
        for j in range(key, key + face.width[key]):
            share = face.direction[j]
            out[key] += share * share * face.columns.weighted_dots(j, weights, zeros)[1]
        out[key] = out[key] if out[key] > 0 else 1.0
