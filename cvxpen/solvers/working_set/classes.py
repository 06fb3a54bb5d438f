"""A softmax ignores a shift that is common to all classes, so the penalty alone should choose it.

Newton's method would find that out too, but with a whole step for each feature.
"""

import math

from cvxpen.solvers.working_set.quadratic import Quadratic, settle
from cvxpen.terms.compiled import inner
from cvxpen.terms.separable import Separable, at


@inner
def level_classes(model: Quadratic, penalty: Separable, classes: int | None, lam: float) -> None:
    """Where a feature is in for every class, shift one of them to zero if that costs less."""
    if classes is None:  # so that other losses compile none of this
        return
    x = model.x
    for first in range(len(x) - classes + 1 if len(penalty.weight) == len(x) else 0):
        if not _is_in_for_all(model, first, classes):
            continue
        best, least = 0.0, _cost(penalty, model, first, classes, 0.0, lam)
        least -= 1e-9 * abs(least)  # a tie is left alone
        for j in range(first, first + classes):
            cost = _cost(penalty, model, first, classes, x[j], lam)
            if cost < least:
                best, least = x[j], cost
        for j in range(first, first + classes):
            settle(model, j, model.move(j, x[j] - best, 0.0))


@inner
def _is_in_for_all(model: Quadratic, first: int, classes: int) -> bool:
    columns, height = model.columns, len(model.change) // classes
    for j in range(first, first + classes):
        alike = columns.slot[j] == columns.slot[first] and columns.scale[j] == columns.scale[first]
        if not (alike and model.x[j] != 0 and columns.first[j] == (j - first) * height):
            return False
    return True


@inner
def _cost(
    penalty: Separable, model: Quadratic, first: int, classes: int, shift: float, lam: float
) -> float:
    total = 0.0
    for j in range(first, first + classes):
        x = model.x[j] - shift
        if not penalty.lower[j] <= x <= penalty.upper[j]:
            return math.inf
        total += (at(penalty.l1, j, lam) + at(penalty.ridge, j, lam) * abs(x) / 2) * abs(x)
        total += at(penalty.tilt, j, lam) * x
    return total
