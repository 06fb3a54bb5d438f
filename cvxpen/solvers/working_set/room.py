"""The memory that the kernels work in. They never allocate, which makes them quick to compile."""

from typing import NamedTuple

import numpy as np

from cvxpen.certificates.gap import Point
from cvxpen.solvers.working_set.face import Face, empty_face
from cvxpen.terms.losses import LOCAL_ROWS
from cvxpen.terms.regression import Restricted
from cvxpen.terms.vectors import Array

# Rows of `Room.by_coordinate`: a proposed step and the box that it is clipped to; A'u at the last
# check; the point being tried; and the vectors of a Newton system.
STEP, LOW, HIGH, SCORES, TRIAL, DESCENT, STRICTNESS, SEARCH, SCALED, PRODUCT, INVERSE = range(11)
# Rows of `Room.by_row`: A times the step, two vectors of scratch, and four more from LANES on.
CHANGE, FIRST, SECOND, LANES = range(4)


class Room(NamedTuple):
    """Vectors with an entry for each coordinate and for each row, and an expansion of the loss."""

    by_coordinate: Array
    by_row: Array
    local: Array


def make_room(problem: Restricted) -> tuple[Point, Face, Room]:
    """All that a descent on this problem writes to, but for its factors."""
    rows, size, groups = len(problem.offset), len(problem.penalty.l1), len(problem.penalty.weight)
    (x, pull), (local, trial) = np.zeros((2, size)), np.zeros((2, LOCAL_ROWS, rows))
    point = Point(x, np.empty(rows), local, np.empty(1), pull, np.empty(groups))
    room = Room(np.zeros((INVERSE + 1, size)), np.zeros((LANES + 4, rows)), trial)
    return point, empty_face(problem), room
