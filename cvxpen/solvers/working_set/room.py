"""The memory that the kernels work in. They never allocate, which makes them quick to compile."""

from typing import NamedTuple

import numpy as np

from cvxpen.solvers.working_set.cholesky import LANES
from cvxpen.solvers.working_set.face import Face, empty_face
from cvxpen.terms.losses import LOCAL_ROWS
from cvxpen.terms.losses.softmax import Softmax
from cvxpen.terms.points import SIZES, Point
from cvxpen.terms.regression import Restricted
from cvxpen.terms.vectors import Array, Indices, padded_rows

# Rows of `Room.by_coordinate`: a proposed step and the box that it is clipped to; A'u at the last
# check; the point being tried; and the vectors of a Newton system.
STEP, LOW, HIGH, SCORES, TRIAL = range(5)
DESCENT, STRICTNESS, SEARCH, SCALED, PRODUCT, INVERSE, MEAN = range(5, 12)
# Rows of `Room.levels`: what an intercept has yet to add to η, and that before the last sweep; one
# over the weight of its rows; and what its column holds.
SHIFT, LAST_SHIFT, LIGHTNESS, UNIT = range(4)
# Rows of `Room.steps` and `Room.changes`: the last two rounds' steps, and where the last began.
NEWER, OLDER, ORIGIN = range(3)


class Room(NamedTuple):
    """Vectors with an entry for each coordinate and for each row, and a face."""

    face: Face
    by_coordinate: Array
    change: Array  # A times the step
    first: Array
    second: Array
    lanes: Array  # a vector for each new row of a factor, which may be longer than η
    levels: Array  # for the intercept of each run of rows
    tangled: Array  # whether each group's columns are taken to be far from orthogonal
    visits: Indices  # the coordinates, each group's in the order in which it is swept
    steps: Array  # in x
    changes: Array  # in η
    classes: int | None  # of a softmax


def make_room(problem: Restricted) -> tuple[Point, Room]:
    """All that a descent on this problem writes to, but for its factors."""
    rows, size, groups = len(problem.offset), len(problem.penalty.l1), len(problem.penalty.weight)
    by_coordinate, by_row = np.zeros((MEAN + 3, size)), padded_rows(LOCAL_ROWS + 5, rows)
    local, sizes = by_row[:LOCAL_ROWS], np.empty(len(SIZES))
    eta, stakes, change, first, second = by_row[LOCAL_ROWS:, :rows]
    lanes = padded_rows(LANES, rows, np.empty)
    lanes[:, rows:] = 0.0  # products with merged columns read the padding, which nothing writes
    (x, pull), norms = by_coordinate[-2:], problem.columns.norm.copy()
    point = Point(x, eta, local, sizes, pull, np.empty(groups), stakes, norms)
    runs = rows // problem.columns.height
    # Neighbouring dense columns are seldom orthogonal, and are read fastest one at a time.
    apart = problem.loss.diagonal() and (runs > 1 or len(problem.columns.data) > 0)
    levels, tangled, face = (
        np.zeros((UNIT + 1, runs)),
        np.full(groups, not apart),
        empty_face(problem),
    )
    classes = rows // problem.loss.room.shape[1] if isinstance(problem.loss, Softmax) else None
    vectors = by_coordinate[:-2], change, first, second, lanes
    trails = np.empty((ORIGIN + 1, size)), np.empty((ORIGIN + 1, rows))
    return point, Room(face, *vectors, levels, tangled, np.arange(size), *trails, classes)
