"""The Newton system on a face, by preconditioned conjugate gradients.

For the lasso the factor is exact, so one iteration solves the active set to rounding. Other losses
and group norms leave it a little stale, and a few more iterations make up for that.
"""

import math

from cvxpen.solvers.working_set.cholesky import UNAIDED, Factor
from cvxpen.solvers.working_set.diagonal import divide, invert_diagonal
from cvxpen.solvers.working_set.face import bend, gather, spread
from cvxpen.solvers.working_set.line_search import first_breakpoint
from cvxpen.solvers.working_set.preconditioner import is_cheap, is_overdue, iteration_cost
from cvxpen.solvers.working_set.room import (
    DESCENT,
    PRODUCT,
    SCALED,
    SEARCH,
    STEP,
    STRICTNESS,
    Room,
)
from cvxpen.terms.columns import Columns
from cvxpen.terms.compiled import inner
from cvxpen.terms.losses import CURVATURE, Loss
from cvxpen.terms.points import Point
from cvxpen.terms.vectors import Array, Indices, add, clear, dot

_MOST_ITERATIONS = 200
_USUAL_ITERATIONS = 30  # without a factor, these do not suggest that one is needed
_BLIND_ITERATIONS = 16  # without a factor, a step is worth this many even if it leaves the face


@inner
def find_step(
    loss: Loss,
    columns: Columns,
    keys: Indices,
    point: Point,
    room: Room,
    factor: Factor,
    factored: bool,
    work: float,
    goal: float,
    struggling: bool,
) -> bool:
    """Solve the Newton system for the step. True if the excess of its residual is within `goal`."""
    face, vectors, change, curved = room.face, room.by_coordinate, room.first, room.second
    residual, search = vectors[DESCENT], vectors[SEARCH]
    scaled, product = vectors[SCALED], vectors[PRODUCT]
    for row in (SEARCH, SCALED, STEP):
        clear(vectors[row])
    clear(room.change)
    if not factored:
        invert_diagonal(columns, keys, point.local[CURVATURE], room)
    count, previous, before = len(keys), math.inf, 3 * factor.state[UNAIDED] // 4
    cost = iteration_cost(work, len(change))
    usual = 1 if factored or struggling or is_cheap(count, work) else _USUAL_ITERATIONS
    for done in range(1, _MOST_ITERATIONS + 1):
        if factored:
            factor.solve(residual, scaled)
        else:
            divide(columns, keys, room)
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
        if not factored:
            factor.state[UNAIDED] = max(done, before)
        factor.debt[0] += (done > usual) * (cost + factored * count * count)
        if excess(keys, vectors) <= goal:
            return True
        if factored or done % 4 == 0:
            overdue = count <= len(factor.keys) and is_overdue(factor, face, count, work)
            # Once the step leaves the face, the system that it solves is about to change.
            heeded = factored or done >= _BLIND_ITERATIONS
            if overdue or (heeded and first_breakpoint(point.x, vectors) < 1):
                break
    return False


@inner
def excess(keys: Indices, vectors: Array) -> float:
    """The largest entry of the gradient, in units of what may stay."""
    largest = 0.0
    for key in keys:
        largest = max(largest, abs(vectors[DESCENT, key]) * vectors[STRICTNESS, key])
    return largest
