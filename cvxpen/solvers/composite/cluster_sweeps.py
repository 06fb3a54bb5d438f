"""Coordinate descent on the clusters of a sorted norm, and Newton's step.

Clusters pass each other, merge and vanish here. Only a proximal-gradient step splits them.
"""

import numpy as np
from scipy.linalg import lapack

from cvxpen.terms.compiled import kernel
from cvxpen.terms.vectors import Array, Indices, add

_SWEEPS, _ROUNDS = 80, 2


def sweep_clusters(
    gram: Array, pulls: Array, levels: Array, sizes: Indices, weights: Array
) -> Array:
    """Better signed levels for clusters, given the quadratic's Gram matrix and descent in them."""
    totals = np.append(0.0, weights.cumsum())
    owner, signs = np.arange(len(levels)), np.ones(len(levels))
    sizes = sizes.copy()
    for _ in range(_ROUNDS):
        order = np.flatnonzero(levels)
        order = order[np.argsort(-np.abs(levels[order]))]
        order = order[: _sweep(gram, pulls, levels, sizes, totals, order, owner, signs, _SWEEPS)]
        if not len(order) or _newton(gram, pulls, levels, sizes, totals, order):
            break
    return signs * levels[owner]


def _newton(
    gram: Array, pulls: Array, levels: Array, sizes: Indices, totals: Array, order: Indices
) -> bool:
    """Move towards the minimum for this order of the clusters. Returns whether it was reached."""

    def penalty(values: Array) -> float:
        ranked = np.argsort(-np.abs(values))
        ends = totals[sizes[order[ranked]].cumsum()]
        return np.abs(values[ranked]) @ (ends - np.append(0.0, ends[:-1]))

    now, rows, ends = levels[order], gram[order], totals[sizes[order].cumsum()]
    slack = pulls[order] - np.sign(now) * (ends - np.append(0.0, ends[:-1]))
    _, change, failed = lapack.dposv(rows.take(order, axis=1).T, slack, True, True)
    if failed:
        return False
    bend, value = change @ rows, penalty(now)
    along, curved = pulls[order] @ change, bend[order] @ change
    for length in 1.0, 0.5, 0.25, 0.1, 0.03:
        trial = now + length * change
        if penalty(trial) - value < length * (along - length * curved / 2):
            levels[order] = trial
            pulls -= length * bend
            return length == 1 and bool((np.diff(trial * np.sign(now), append=0.0) < 0).all())
    return False


@kernel
def _sweep(
    gram: Array,
    pulls: Array,
    levels: Array,
    sizes: Indices,
    totals: Array,
    order: Indices,
    owner: Indices,
    signs: Array,
    sweeps: int,
) -> int:
    """Minimise over each cluster in turn. Returns how many are left, at the front of `order`."""
    count = len(order)
    for _ in range(sweeps):
        place = above = 0
        while place < count:
            j = order[place]
            size, curvature = sizes[j], gram[j, j]
            if not curvature > 0:
                place, above = place + 1, above + size
                continue
            pull, at, ahead, host = pulls[j] + curvature * levels[j], place, above, -1
            level = (abs(pull) - totals[ahead + size] + totals[ahead]) / curvature
            while host < 0 and at > 0 and level >= abs(levels[order[at - 1]]):
                other = order[at - 1]
                order[at], at, ahead = other, at - 1, ahead - sizes[other]
                level = (abs(pull) - totals[ahead + size] + totals[ahead]) / curvature
                host = other if level <= abs(levels[other]) else -1
            while host < 0 and place <= at < count - 1 and level <= abs(levels[order[at + 1]]):
                other = order[at + 1]
                order[at], at, ahead = other, at + 1, ahead + sizes[other]
                level = (abs(pull) - totals[ahead + size] + totals[ahead]) / curvature
                host = other if level >= abs(levels[other]) else -1
            level = abs(levels[host]) if host >= 0 else max(level, 0.0)
            level = level if pull > 0 else -level
            add(levels[j] - level, gram[j], pulls)
            order[at], levels[j] = j, level
            if host >= 0:
                sign = 1.0 if level * levels[host] > 0 else -1.0
                add(sign, gram[j], gram[host])
                for k in range(len(levels)):
                    gram[k, host] += sign * gram[k, j]
                    if owner[k] == j:
                        owner[k], signs[k] = host, sign * signs[k]
                pulls[host] += sign * pulls[j]
                sizes[host], levels[j] = sizes[host] + size, 0.0
            if levels[j] == 0:
                count -= 1
                for k in range(at, count):
                    order[k] = order[k + 1]
            if at < place:  # it moved up, among those that are done
                place, above = place + (host < 0), above + size
            elif place < count:
                place, above = place + 1, above + sizes[order[place]]
    return count
