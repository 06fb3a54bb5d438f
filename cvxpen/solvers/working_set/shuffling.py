"""A new order for each sweep. In a fixed one, columns that share a factor take many more."""

import numpy as np

from cvxpen.terms.compiled import inner
from cvxpen.terms.vectors import Indices

_FEW = 32  # coordinates of a group that are swept in their own order
_RUN = 8  # neighbours stay together: they are read faster, and local correlations settle sooner


@inner
def shuffle(groups: Indices, starts: Indices, visits: Indices, seed: np.uint64) -> np.uint64:
    """Reorder the groups, and the visits to each large one's coordinates. Give the next seed."""
    seed = _permute(groups, np.intp(1), seed)
    for g in groups:
        if starts[g + 1] - starts[g] > _FEW:
            seed = _permute(visits[starts[g] : starts[g + 1]], np.intp(_RUN), seed)
    return seed


@inner
def _permute(order: Indices, run: np.intp, seed: np.uint64) -> np.uint64:
    """Fisher-Yates on runs, with its own generator, so that no caller's random state is touched."""
    for i in range(len(order) // run - 1, 0, -1):
        seed = seed * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
        k = np.intp(((seed >> np.uint64(32)) * np.uint64(i + 1)) >> np.uint64(32))
        for j in range(run):
            order[i * run + j], order[k * run + j] = order[k * run + j], order[i * run + j]
    return seed
