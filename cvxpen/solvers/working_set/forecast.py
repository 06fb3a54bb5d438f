"""Where to start a lam from, given the solutions before it."""

from cvxpen.terms.compiled import inner
from cvxpen.terms.separable import Separable, at
from cvxpen.terms.vectors import Array, Three

HISTORY = 4  # the solutions that are used


@inner
def extrapolate(penalty: Separable, lams: Array, points: Array, k: int) -> None:
    """Start on the line through the last two solutions, which for the lasso is the path itself.

    A parabola through three is used if that would have foretold the last one much better.
    """
    x, last, weights = points[k], points[max(k - 1, 0)], _weights(lams, k)
    bent = k >= HISTORY and _is_smooth(lams, points, k - 1)
    for g in range(len(penalty.weight)):
        start, stop, along = penalty.starts[g], penalty.starts[g + 1], 0.0
        for j in range(start, stop):
            straight, bend = _moves(points, k, j, weights)
            x[j] = last[j] + straight + (bend if bent else 0.0)
            along += x[j] * last[j]
        vanished = along <= 0 and at(penalty.weight, g, lams[k]) > 0
        for j in range(start, stop):
            if vanished or (x[j] * last[j] <= 0 and at(penalty.l1, j, lams[k]) > 0):
                x[j] = 0.0
            x[j] = min(max(x[j], penalty.lower[j]), penalty.upper[j])


@inner
def _is_smooth(lams: Array, points: Array, k: int) -> bool:
    weights, line, parabola = _weights(lams, k), 0.0, 0.0
    for j in range(points.shape[1]):
        straight, bend = _moves(points, k, j, weights)
        missed = points[k, j] - points[k - 1, j] - straight
        line, parabola = line + missed * missed, parabola + (missed - bend) * (missed - bend)
    return 4 * parabola < line


@inner
def _weights(lams: Array, k: int) -> Three:
    """Newton's divided differences, as weights on the last steps. A long reach gets none."""
    ahead = (lams[k] - lams[k - 1]) / (lams[k - 1] - lams[k - 2]) if k >= 2 else 0.0
    back = (lams[k - 1] - lams[k - 2]) / (lams[k - 2] - lams[k - 3]) if k >= 3 else 0.0
    if not 0 < ahead <= 2:
        return 0.0, 0.0, 0.0
    if not 0 < back <= 2:
        return ahead, 0.0, 0.0
    return ahead, back, ahead * (lams[k] - lams[k - 2]) / (lams[k - 1] - lams[k - 3])


@inner
def _moves(points: Array, k: int, j: int, weights: Three) -> tuple[float, float]:
    """How far x_j goes along the line, and how much further along the parabola."""
    (ahead, back, bend), before = weights, points[max(k - 2, 0), j]
    step, earlier = points[max(k - 1, 0), j] - before, before - points[max(k - 3, 0), j]
    return ahead * step, bend * (step - back * earlier)
