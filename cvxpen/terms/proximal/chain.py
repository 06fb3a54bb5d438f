"""Total variation along a chain, whose prox is exact in linear time."""

from dataclasses import dataclass

import numpy as np

from cvxpen.terms.compiled import kernel
from cvxpen.terms.proximal import Function, Mask
from cvxpen.terms.vectors import Array, Indices

LINK, LEFT, RIGHT = range(3)


@dataclass(frozen=True, eq=False)
class Chain(Function):
    """Σ_j link_j |z_{j+1} - z_j| + (left_j + right_j) |z_j|, with weights (link, left, right).

    A link of zero ends a segment. `left` and `right` tie a segment's ends to zero: they are what
    remains of the links to entries that a working set leaves out.
    """

    polyhedral = True

    def describe(self) -> str:
        return "total variation"

    def value(self, z: Array) -> float:
        link, left, right = self.weights
        return link[:-1] @ np.abs(z[1:] - z[:-1]) + (left + right) @ np.abs(z)

    def prox(self, z: Array, step: float) -> Array:
        return _fuse(np.ascontiguousarray(z), self.weights, step)

    def restricted(self, kept: Mask) -> "Chain":
        link, left, right = self.weights
        next_kept = np.append(kept[1:], False)
        left = left + np.append(0.0, (link * ~kept)[:-1])
        weights = np.array([link * next_kept, left, right + link * ~next_kept])
        return Chain(np.ascontiguousarray(weights[:, kept]))

    def touched(self, size: int) -> Mask:
        """Only the anchored entries: each segment is otherwise free to move as a whole."""
        return self.weights[LEFT] + self.weights[RIGHT] != 0

    def links(self) -> Indices:
        """The entries that are tied to the next one."""
        return np.flatnonzero(np.atleast_2d(self.weights[..., LINK, :]).any(axis=0))

    def components(self, size: int) -> Indices:
        starts = np.ones(size, np.intp)
        starts[self.links() + 1] = 0
        return starts.cumsum() - 1


@kernel
def _fuse(z: Array, weights: Array, step: float) -> Array:
    """Dynamic programming (Johnson, 2013).

    The derivative of the least cost so far, in the current entry, is piecewise linear. Its knots
    are held in a deque, each with the slope and the intercept that it adds. A link clips it.
    """
    n = len(z)
    knots, slopes, shifts = np.empty(2 * n + 3), np.empty(2 * n + 3), np.empty(2 * n + 3)
    lows, out = np.empty(n), np.empty(n)
    first = last = n + 1
    before = 0.0
    for j in range(n):
        if j == 0 or weights[LINK, j - 1] == 0:
            first = last = n + 1
            before = step * weights[LEFT, j]
            knots[first], slopes[first], shifts[first] = 0.0, 0.0, 2 * before
        after = step * (weights[LINK, j] + weights[RIGHT, j])

        slope, shift, edge = 1.0, -z[j] - before, -np.inf
        while first <= last and slope * knots[first] + shift < -after:
            slope, shift, edge = slope + slopes[first], shift + shifts[first], knots[first]
            first += 1
        lows[j] = max((-after - shift) / slope, edge)
        low_slope, low_shift = slope, shift + after

        slope, shift, edge = 1.0, before - z[j], np.inf
        while first <= last and slope * knots[last] + shift > after:
            slope, shift, edge = slope - slopes[last], shift - shifts[last], knots[last]
            last -= 1
        out[j] = max(min((after - shift) / slope, edge), lows[j])

        first, last, before = first - 1, last + 1, after
        knots[first], slopes[first], shifts[first] = lows[j], low_slope, low_shift
        knots[last], slopes[last], shifts[last] = out[j], -slope, after - shift
    following = 0.0
    for j in range(n - 1, -1, -1):
        following = out[j] = min(max(following if weights[LINK, j] else 0.0, lows[j]), out[j])
    return out
