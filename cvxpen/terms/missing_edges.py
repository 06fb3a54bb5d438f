"""The missing edges of a graphical lasso that are nearest to coming in."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from cvxpen.terms.compiled import bare_kernel
from cvxpen.terms.graphical import Graphical
from cvxpen.terms.packed import Packed
from cvxpen.terms.rows import find_large
from cvxpen.terms.vectors import Array, Indices, copy


class Shortlist(NamedTuple):
    """S and Λ at Θ's own entries and then at some missing edges, given as flat positions."""

    missing: Indices
    S: Array
    penalty: Array


def shortlist(
    problem: Graphical, precision: Packed, duals: Iterable[tuple[Indices, Array]], count: int
) -> Shortlist:
    """Rank by |W - S| / Λ, given the diagonal blocks of W. Forced zeros are left out."""
    p, ratios, missing = len(problem), np.zeros(count), np.zeros(count, np.intp)
    room = np.empty(p), np.empty(p, np.uint32)
    for block, W in duals:
        _rank(problem.S, problem.penalty, precision, block, W, *room, ratios, missing)
    cells = np.append(precision.cells, missing := missing[ratios > 0])
    return Shortlist(missing, problem.S.take(cells), problem.penalty.take(cells, mode="clip"))


@bare_kernel
def _rank(
    S: Array,
    penalty: Array,
    precision: Packed,
    block: Indices,
    W: Array,
    scores: Array,
    found: np.ndarray,
    ratios: Array,
    cells: Indices,
) -> None:
    """Merge the rows of one block into a list that runs from the largest ratio down."""
    for a, i in enumerate(block):
        s, limits, own = S[i], penalty[i % len(penalty)], W[a]
        if a == i:
            copy(own[:i], scores)
        else:
            scores[:i] = 0.0
            for b in range(a):
                scores[block[b]] = own[b]
        for j in range(i):  # The tiny term lists pairs with no association, but no forced zeros.
            scores[j] = (abs(scores[j] - s[j]) + 1e-150) / limits[j]
        for entry in range(precision.starts[i], precision.starts[i + 1]):
            scores[precision.columns[entry]] = 0.0
        for j in found[: find_large(scores[:i], ratios[-1], found)]:
            place = len(ratios) - 1
            if scores[j] > ratios[place]:
                while place and ratios[place - 1] < scores[j]:
                    ratios[place], cells[place] = ratios[place - 1], cells[place - 1]
                    place -= 1
                ratios[place], cells[place] = scores[j], j * len(S) + i
