"""Newton's method on a face, by preconditioned conjugate gradients.

For the lasso the factor is exact, so one iteration solves the active set to rounding. Other losses
and group norms leave it a little stale, and a few more iterations make up for that.
"""

import math

from cvxpen.solvers.working_set.cholesky import Factor
from cvxpen.solvers.working_set.face import Face, bend, gather, spread
from cvxpen.solvers.working_set.line_search import first_breakpoint
from cvxpen.solvers.working_set.preconditioner import factor_cost, is_cheap
from cvxpen.solvers.working_set.room import (
    DESCENT,
    HIGH,
    INVERSE,
    LOW,
    PRODUCT,
    SCALED,
    SCORES,
    SEARCH,
    STEP,
    STRICTNESS,
    Room,
)
from cvxpen.terms.columns import Columns
from cvxpen.terms.compiled import inner
from cvxpen.terms.losses import CURVATURE, RESIDUAL, Loss
from cvxpen.terms.points import BEND, LEVEL, PULL, Point
from cvxpen.terms.separable import Separable, at
from cvxpen.terms.vectors import Array, Indices, add, clear, dot

# Added to the Hessian's diagonal, relatively. Dependent columns then give a long step along their
# null direction, which stops where one of them leaves.
_DAMPING = 1e-12
_MOST_ITERATIONS = 200
_USUAL_ITERATIONS = 30  # without a factor, these do not suggest that one is needed
_BLIND_ITERATIONS = 16  # without a factor, a step is worth this many even if it leaves the face


@inner
def keep_free(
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
def linearise(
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
    level, typical = point.sizes[LEVEL] / 2, 0.05 * point.sizes[PULL]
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
            share, slope = face.direction[j], penalty.norm_slope(g, j, x[j], length, lam)
            slope += at(penalty.ridge, j, lam) * x[j] + at(penalty.tilt, j, lam)
            descent[key] -= share * slope
            pull += share * vectors[SCORES, j]
            threshold += abs(share) * at(penalty.l1, j, lam)
            ridge += share * share * at(penalty.ridge, j, lam)
            norm += abs(share) * columns.norm[j]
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


@inner
def excess(keys: Indices, vectors: Array) -> float:
    """The largest entry of the gradient, in units of what may stay."""
    largest = 0.0
    for key in keys:
        largest = max(largest, abs(vectors[DESCENT, key]) * vectors[STRICTNESS, key])
    return largest


@inner
def find_step(
    loss: Loss,
    columns: Columns,
    face: Face,
    keys: Indices,
    point: Point,
    room: Room,
    factor: Factor,
    factored: bool,
    work: float,
    goal: float,
) -> bool:
    """Solve the Newton system for the step. True if the excess of its residual is within `goal`."""
    vectors, change, curved = room.by_coordinate, room.first, room.second
    residual, search, scaled, product = (
        vectors[DESCENT],
        vectors[SEARCH],
        vectors[SCALED],
        vectors[PRODUCT],
    )
    for row in (SEARCH, SCALED, STEP):
        clear(vectors[row])
    clear(room.change)
    if not factored:
        _invert_diagonal(face, columns, keys, point.local[CURVATURE], vectors[INVERSE])
    count, previous = len(keys), math.inf
    usual = 1 if factored or is_cheap(count, work) else _USUAL_ITERATIONS
    for done in range(1, _MOST_ITERATIONS + 1):
        if factored:
            factor.solve(residual, scaled)
        for j in range(0 if factored else len(scaled)):
            scaled[j] = residual[j] * vectors[INVERSE, j]
        energy = dot(residual, scaled)
        if not energy > 0:
            break
        for j in range(len(search)):
            search[j] = scaled[j] + energy / previous * search[j]
        spread(face, columns, keys, search, change)
        loss.curve(point.local, change, curved)
        bend(face, keys, search, product)
        gather(face, columns, keys, curved, product)
        share, previous = energy / max(dot(search, product), 1e-6 * energy), energy
        add(share, change, room.change)
        add(-share, product, residual)
        for key in keys:
            for j in range(key, key + face.width[key]):
                vectors[STEP, j] += share * search[key] * face.direction[j]
        factor.debt[0] += (done > usual) * (2 * work + factored * count * count)
        if factored or done % 4 == 0 or count == 1:
            if excess(keys, vectors) <= goal:
                return True
            overdue = count <= len(factor.keys) and factor.debt[0] > factor_cost(count, work)
            # Once the step leaves the face, the system that it solves is about to change.
            heeded = factored or done >= _BLIND_ITERATIONS
            if overdue or (heeded and first_breakpoint(point.x, vectors) < 1):
                break
    return False


@inner
def _invert_diagonal(
    face: Face, columns: Columns, keys: Indices, weights: Array, out: Array
) -> None:
    """The reciprocal of the Hessian's diagonal, leaving out the cross terms within an unknown."""
    clear(out)
    for key in keys:
        diagonal = face.ridge[key]
        for j in range(key, key + face.width[key]):
            share = face.direction[j]
            diagonal += share * share * columns.weighted_dots(j, weights, weights)[1]
        out[key] = 1 / diagonal if diagonal > 0 else 1.0
