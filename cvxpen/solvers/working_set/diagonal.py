"""The preconditioner where there is no factor: the Hessian's diagonal, for centred columns.

Sparse columns are not stored centred, so the intercepts are made to follow each unknown instead.
"""

from cvxpen.solvers.working_set.quadratic import centred_square, weigh_intercepts
from cvxpen.solvers.working_set.room import DESCENT, INVERSE, MEAN, SCALED, Room
from cvxpen.terms.columns import Columns
from cvxpen.terms.compiled import inner
from cvxpen.terms.vectors import Array, Indices, clear


@inner
def invert_diagonal(columns: Columns, keys: Indices, weights: Array, room: Room) -> None:
    """Prepare for `divide`. The cross terms within an unknown are left out."""
    face, out, means = room.face, room.by_coordinate[INVERSE], room.by_coordinate[MEAN]
    inverses, units = weigh_intercepts(columns, weights, room)
    clear(out)
    for key in keys:
        diagonal = face.ridge[key]
        for j in range(key, key + face.width[key]):
            _, square, total = columns.weighted_dots(j, weights, weights)
            share, run = face.direction[j], columns.run_of(j)
            mean = total * inverses[run] if inverses[run] and columns.intercepts[run] != j else 0.0
            means[j] = share * mean / units[run] if mean else 0.0
            diagonal += share * share * centred_square(square, total, mean)
        out[key] = 1 / diagonal if diagonal > 0 else 1.0


@inner
def divide(columns: Columns, keys: Indices, room: Room) -> None:
    """Scale the residual of the Newton system."""
    vectors, width, intercepts = room.by_coordinate, room.face.width, columns.intercepts
    residual, scaled = vectors[DESCENT], vectors[SCALED]
    means, inverse = vectors[MEAN], vectors[INVERSE]
    for j in range(len(scaled)):
        scaled[j] = residual[j] * inverse[j]
    for key in keys[: len(keys) if len(intercepts) else 0]:
        for j in range(key, key + width[key]):
            scaled[key] -= means[j] * residual[intercepts[columns.run_of(j)]] * inverse[key]
        for j in range(key, key + width[key]):
            scaled[intercepts[columns.run_of(j)]] -= means[j] * scaled[key]
