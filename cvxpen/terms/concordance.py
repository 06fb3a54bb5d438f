"""The share of pairs that a risk score puts in the right order."""

import numpy as np

from cvxpen.terms.compiled import inner, kernel
from cvxpen.terms.vectors import Array, Indices


def ordered_pairs(risks: Array, time: Array, event: Array, weights: Array) -> tuple[Array, float]:
    """The weight of the concordant pairs for each row of risks, and that of all comparable pairs.

    An event is comparable with every later row, and with rows censored at its own time. The pair is
    concordant if the event has the higher risk, and half so if the risks are equal.
    """
    order = np.lexsort((event, -time))
    time, event, weights = time[order], event[order] > 0, weights[order]
    first = np.append(True, (np.diff(time) != 0) | (event[1:] != event[:-1]))
    rivals = np.maximum.accumulate(np.arange(len(time)) * first)  # how many rows outlast each
    ranks = (np.unique(risk[order], return_inverse=True)[1] + 1 for risk in risks)
    events, tree = weights * event, np.empty(len(time) + 1)
    concordant = [_count(rank, rivals, events, weights, tree) for rank in ranks]
    return np.array(concordant), float(events @ np.append(0.0, weights.cumsum())[rivals])


@kernel
def _count(ranks: Indices, rivals: Indices, events: Array, weights: Array, tree: Array) -> float:
    """`tree` is a Fenwick tree of the weight at each rank, among the rows entered so far."""
    for node in range(len(tree)):
        tree[node] = 0.0
    total, entered = 0.0, 0
    for i in range(len(ranks)):
        while entered < rivals[i]:
            node = ranks[entered]
            while node < len(tree):
                tree[node] += weights[entered]
                node += node & -node
            entered += 1
        total += events[i] * (_up_to(tree, ranks[i] - 1) + _up_to(tree, ranks[i])) / 2
    return total


@inner
def _up_to(tree: Array, rank: int) -> float:
    total = 0.0
    while rank > 0:
        total += tree[rank]
        rank -= rank & -rank
    return total
