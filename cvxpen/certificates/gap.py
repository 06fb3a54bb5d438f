"""The duality gap of a regression with a separable penalty.

The dual point is c·u, with u = -∇F(η) and c <= 1 as large as the norms allow. The gap is summed
as Fenchel-Young gaps, one for the loss and one for each group. All are non-negative, so nothing
cancels. Unpenalised columns need a_j'u = 0, which no c can bring about: a point that misses it by
more than rounding gets c = 0, a true but useless gap, and `transfer` then lends it a better one.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cvxpen.certificates.certificate import Certificate
from cvxpen.terms.compiled import bare_kernel, inner
from cvxpen.terms.losses import CURVATURE, LOCAL_ROWS, RESIDUAL, SPARE
from cvxpen.terms.regression import Restricted, predict
from cvxpen.terms.separable import Separable, at
from cvxpen.terms.vectors import EPS, Array, copy, dot, padded_rows, soft


class Point(NamedTuple):
    """A point of a restricted problem, and what follows from it."""

    x: Array
    eta: Array
    local: Array  # the loss's expansion at eta
    loss: Array  # its value, as the only entry
    pull: Array  # a_j'u for each column, which `measure` turns into `Separable.pull`
    gauges: Array  # of each group's pull, filled by `measure`


class Measure(NamedTuple):
    """The figures of a certificate. The gap is infinite where there is no dual point."""

    objective: float
    gap: float
    kkt_residual: float
    scale: float
    rounding: float


@inner
def noise(norms: Array, point: Point) -> tuple[float, float]:
    """The rounding error of a_j'u for ‖a_j‖ = 1, and the size of the terms summed in η."""
    size = spread = bent = 0.0
    for j in range(len(point.x)):
        term = norms[j] * abs(point.x[j])
        size += term
        spread += term * term
    for i in range(len(point.eta)):
        change = point.local[CURVATURE, i] * point.eta[i]
        bent += change * change
    reach = math.sqrt(dot(point.eta, point.eta))
    # Cancelling terms excuse only so much, or a diverging point would excuse itself.
    cancelling = min(max(math.sqrt(spread) / reach, 1.0), 1e3) if reach > 0 else 1.0
    residual = point.local[RESIDUAL]
    # Equal terms, as at a null fit, all round the same way: a sum's error then grows like n.
    summed = (1 + len(residual) / 32) * math.sqrt(dot(residual, residual))
    level = 4 * EPS * (summed + cancelling * math.sqrt(bent))
    return level, min(size, 1e3 * reach)


@inner
def measure(problem: Restricted, point: Point, lam: float, outside: float) -> Measure:
    """Judge a point, given a_j'u in `point.pull` and the largest gauge of the groups left out."""
    penalty, norms, x, pull = problem.penalty, problem.columns.norm, point.x, point.pull
    level, size = noise(norms, point)
    residual = math.sqrt(dot(point.local[RESIDUAL], point.local[RESIDUAL]))
    hardest, kkt_residual, tilted = max(outside, 1.0), min(max(outside - 1, 0.0), 1.0), False
    for g in range(len(point.gauges)):
        length, ridged = penalty.length(g, x), True
        weight = at(penalty.weight, g, lam)
        for j in range(penalty.starts[g], penalty.starts[g + 1]):
            tilt = at(penalty.tilt, j, lam)
            error = level * norms[j] + 4 * EPS * abs(tilt)
            pull[j] = soft(penalty.pull(g, j, x[j], length, pull[j], lam), error)
            ridged &= at(penalty.ridge, j, lam) > 0
            tilted |= tilt != 0
            if length > 0 or weight == 0:
                l1, slope = at(penalty.l1, j, lam), penalty.norm_slope(g, j, x[j], length, lam)
                missed = abs(soft(pull[j] - slope, l1 if x[j] == 0 else 0.0))
                # It is measured against the threshold, or without one, against the terms summed.
                terms = max(norms[j] * residual + abs(tilt), missed)
                if missed > 0:
                    kkt_residual = max(
                        kkt_residual, missed / (l1 + weight if l1 + weight else terms)
                    )
        point.gauges[g] = penalty.gauge(g, pull, lam)
        if length == 0 and weight > 0:
            kkt_residual = max(kkt_residual, min(point.gauges[g] - 1, 1.0))
        if not ridged:
            hardest = max(hardest, point.gauges[g])

    shrink = 1 / hardest
    gap = problem.loss.fenchel_gap(point.eta, point.loss[0], shrink)
    for g in range(len(point.gauges)):
        gap += _group_gap(penalty, g, x, pull, point.gauges[g], lam, shrink)
    value, tilt = penalty.sums(x, lam)
    objective, magnitude = point.loss[0] + value + tilt, point.loss[0] + value + abs(tilt)
    rounding = 16 * EPS * magnitude + 4 * level * size
    if tilted and shrink < 1:  # shrinking u does not shrink the tilt
        gap = math.inf
    return Measure(objective, max(gap, 0.0), kkt_residual, point.loss[0] + value, rounding)


@inner
def _group_gap(
    penalty: Separable, g: int, x: Array, pull: Array, gauge: float, lam: float, shrink: float
) -> float:
    """The norms take up `share` times the pull, and a ridge pays for what is left."""
    start, stop = penalty.starts[g], penalty.starts[g + 1]
    norms = at(penalty.weight, g, lam) * penalty.length(g, x)
    along = price = ridge = 0.0
    for j in range(start, stop):
        norms += at(penalty.l1, j, lam) * abs(x[j])
        along += pull[j] * x[j]
        ridge += at(penalty.ridge, j, lam) * x[j] * x[j]
        if pull[j] != 0:
            price += pull[j] * pull[j] / at(penalty.ridge, j, lam)
    share, ridge_gap = shrink, (1 - shrink) * (1 - shrink) * ridge / 2
    if 0 < price < math.inf:
        share = min(max(shrink * (1 + along / price), 0.0), 1 / gauge)
        left = shrink - share
        ridge_gap += left * (left * price / 2 - (1 - shrink) * along)
    return norms - share * along + ridge_gap


class Evaluation(NamedTuple):
    """Points of a restricted problem, one to a row, evaluated afresh."""

    x: Array
    eta: Array
    local: Array  # but for the loss's own row
    loss: Array

    @property
    def residuals(self) -> Array:
        """u = -∇F(η) at each point."""
        return self.local[:, RESIDUAL]


def evaluate(problem: Restricted, points: Array) -> Evaluation:
    """Compute each point's predictor, loss and residual from the point alone."""
    count, rows = len(points), len(problem.offset)
    eta, local = np.empty((count, rows)), np.empty((count, SPARE, rows))
    evaluation = Evaluation(points, eta, local, np.empty((count, 1)))
    _evaluate(problem, evaluation, np.empty((LOCAL_ROWS, rows)))
    return evaluation


def certify_points(
    problem: Restricted, points: Evaluation, lams: Array, outside: Array, tol: float
) -> tuple[Array, list[Certificate]]:
    """The objectives and the certificates, given the largest gauge outside the restriction."""
    figures = np.empty((len(lams), len(Measure._fields)))
    room = padded_rows(4, len(problem.offset)), np.empty((4, points.x.shape[1]))
    _measure_all(
        problem, points, lams, outside, figures, *room, np.empty(len(problem.penalty.weight))
    )
    certificates = [
        Certificate(None if gap == math.inf else gap, kkt_residual, tol, scale, rounding)
        for _, gap, kkt_residual, scale, rounding in figures.tolist()
    ]
    return figures[:, 0], certificates


def transfer(own: Certificate, excess: float, witness: Certificate) -> Certificate:
    """Tighten a gap with the dual point of a witness whose objective is lower by `excess`."""
    if witness.gap is None:
        return own
    gap = max(excess + witness.gap, 0.0)
    return replace(own, gap=gap) if own.gap is None or gap < own.gap else own


@bare_kernel
def _evaluate(problem: Restricted, points: Evaluation, local: Array) -> None:
    for k in range(len(points.x)):
        # Written straight into interleaved rows, the loss would not be vectorised.
        points.loss[k, 0] = predict(problem, points.x[k], points.eta[k], local)
        for row in range(SPARE):
            copy(local[row], points.local[k, row])


@bare_kernel
def _measure_all(
    problem: Restricted,
    points: Evaluation,
    lams: Array,
    outside: Array,
    figures: Array,
    residuals: Array,
    pulls: Array,
    gauges: Array,
) -> None:
    for k in range(len(lams)):
        if k % 4 == 0:
            for lane in range(min(4, len(lams) - k)):
                copy(points.local[k + lane, RESIDUAL], residuals[lane])
            for j in range(pulls.shape[1]):
                products = problem.columns.dot_four(j, residuals)
                for lane in range(4):
                    pulls[lane, j] = products[lane]
        x, pull = points.x[k], pulls[k % 4]
        point = Point(x, points.eta[k], points.local[k], points.loss[k], pull, gauges)
        found = measure(problem, point, lams[k], outside[k])
        for field in range(len(found)):
            figures[k, field] = found[field]
