"""The penalty of the lasso and group families."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cvxpen.terms.compiled import bare_kernel, compiled, inner
from cvxpen.terms.vectors import Array, Indices, boundaries, distinct, dot, ranges

# A threshold of zero gives a gauge this many times the pull, so that violators can still be ranked.
UNRESISTED = 1e100


@inner
def at(weights: Array, j: int, lam: float) -> float:
    """Entry j of weights that are stored as a fixed part and a part in proportion to lam."""
    return weights[j, 0] + lam * weights[j, 1]


@compiled
class Separable(NamedTuple):
    """Σ_g w_g ‖x_g‖₂ + Σ_j (l1_j |x_j| + ridge_j x_j² / 2 + tilt_j x_j), lower <= x <= upper.

    Group g is the run of coordinates from ``starts[g]``. A coordinate in no group is a group of
    one, with w = 0. Every weight is affine in lam, and is read with `at`.
    """

    starts: Indices
    weight: Array
    l1: Array
    ridge: Array
    tilt: Array
    lower: Array
    upper: Array

    def length(self, g: int, x: Array) -> float:
        """‖x_g‖₂."""
        part = x[self.starts[g] : self.starts[g + 1]]
        return abs(part[0]) if len(part) == 1 else math.sqrt(dot(part, part))

    def sums(self, x: Array, lam: float) -> tuple[float, float]:
        """The value at x without the tilt, and the tilt's."""
        value = tilt = 0.0
        for g in range(len(self.weight) if len(self.weight) < len(x) else 0):
            if self.starts[g + 1] - self.starts[g] > 1:
                value += at(self.weight, g, lam) * self.length(g, x)
        for j in range(len(x)):
            value += (at(self.l1, j, lam) + at(self.ridge, j, lam) * abs(x[j]) / 2) * abs(x[j])
            tilt += at(self.tilt, j, lam) * x[j]
        return value, tilt

    def norm_slope(self, g: int, j: int, x: float, length: float, lam: float) -> float:
        """The derivative of the norms in x_j = x, taken as zero at their kinks."""
        if x == 0:
            return 0.0
        weight = at(self.weight, g, lam)
        return math.copysign(at(self.l1, j, lam), x) + (weight * x / length if weight else 0.0)

    def slope(self, g: int, j: int, x: float, length: float, lam: float) -> float:
        """`norm_slope`, with the ridge and the tilt."""
        smooth = at(self.ridge, j, lam) * x + at(self.tilt, j, lam)
        return self.norm_slope(g, j, x, length, lam) + smooth

    def smooth_range(self, j: int, x: float, kinked: bool) -> tuple[float, float]:
        """How far x_j = x can go before it meets a bound, or if `kinked`, zero."""
        low = max(self.lower[j], 0.0 if kinked and x >= 0 else -math.inf)
        return low, min(self.upper[j], 0.0 if kinked and x <= 0 else math.inf)

    def pull(self, g: int, j: int, x: float, length: float, z: float, lam: float) -> float:
        """What the norms must resist of z_j = a_j'u, after the tilt, the ridge and the bounds."""
        pull = z - at(self.tilt, j, lam) - at(self.ridge, j, lam) * x
        if x >= self.upper[j]:
            pull = min(pull, self.norm_slope(g, j, x, length, lam))
        if x <= self.lower[j]:
            pull = max(pull, self.norm_slope(g, j, x, length, lam))
        return pull

    def gauge(self, g: int, pull: Array, lam: float) -> float:
        """The dual norm: the least t with ‖soft(pull_g, t l1)‖ <= t w."""
        start, stop, weight = self.starts[g], self.starts[g + 1], at(self.weight, g, lam)
        if stop - start == 1:
            l1 = at(self.l1, start, lam)
            return abs(pull[start]) / l1 if l1 > 0 else abs(pull[start]) * UNRESISTED
        t = 0.0
        for _ in range(100):  # Newton's method rises to the root of this convex function
            square = rate = 0.0
            for j in range(start, stop):
                excess = max(abs(pull[j]) - t * at(self.l1, j, lam), 0.0)
                square += excess * excess
                rate += excess * at(self.l1, j, lam)
            norm = math.sqrt(square)
            if norm <= t * weight:
                break
            if rate == 0:
                return norm / weight if weight > 0 else max(t, norm * UNRESISTED)
            step = (norm - t * weight) / (rate / norm + weight)
            t += step
            if step <= 1e-15 * t:
                break
        return t

    # Only Python calls the rest.

    def values(self, x: Array, lam: float) -> tuple[float, float]:
        """`sums`, compiled."""
        return _sums(self, x, lam)

    def sizes(self) -> Indices:
        """The number of coordinates in each group."""
        return self.starts[1:] - self.starts[:-1]

    def groups_of(self, coordinates: Indices) -> Indices:
        """The groups that hold these coordinates, in order."""
        return distinct(self.starts.searchsorted(coordinates, side="right") - 1)

    def resting_point(self) -> Array:
        """The feasible point nearest to zero."""
        return np.minimum(np.maximum(self.lower, 0.0), self.upper)

    def kinked(self, lam: float) -> NDArray[np.bool_]:
        """Which coordinates a norm acts on."""
        grouped = _weights_at(self.weight, lam) > 0
        if len(grouped) < len(self.l1):
            grouped = grouped.repeat(self.sizes())
        return grouped | (_weights_at(self.l1, lam) > 0)

    def unpenalised(self, lam: float) -> NDArray[np.bool_]:
        """Which coordinates neither a norm nor a ridge acts on."""
        return ~self.kinked(lam) & (_weights_at(self.ridge, lam) == 0)

    def with_norms_moving(self) -> "Separable":
        """The penalty that at lam = 1 is this one at lam = 0, and whose norms scale with lam."""
        moving, fixed = np.array([[0.0, 1.0], [0.0, 0.0]]), np.array([1.0, 0.0])
        norms = self.weight @ moving, self.l1 @ moving
        return Separable(self.starts, *norms, self.ridge * fixed, self.tilt * fixed, *self[5:])

    def part(self, groups: Indices) -> tuple[Indices, "Separable"]:
        """The coordinates of some groups, and the penalty on those alone."""
        kept, starts = groups, np.arange(len(groups) + 1)
        if len(self.weight) < len(self.l1):
            sizes = self.starts[groups + 1] - self.starts[groups]
            kept, starts = ranges(self.starts[groups], sizes), boundaries(sizes)
        by_coordinate = [field.take(kept, axis=0) for field in self[2:]]
        return kept, Separable(starts, self.weight.take(groups, axis=0), *by_coordinate)


def no_penalty(starts: Indices) -> Separable:
    """No weight and no bound, on groups with these starts."""
    (l1, ridge, tilt), ends = np.zeros((3, starts[-1], 2)), np.full(starts[-1], np.inf)
    return Separable(starts, np.zeros((len(starts) - 1, 2)), l1, ridge, tilt, -ends, ends)


def _weights_at(weights: Array, lam: float) -> Array:
    return weights.dot((1.0, lam))


@bare_kernel
def _sums(penalty: Separable, x: Array, lam: float) -> tuple[float, float]:
    return penalty.sums(x, lam)
