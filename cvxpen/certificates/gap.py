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
from cvxpen.terms.losses import FELT_MARGIN
from cvxpen.terms.points import LEVEL, LOSS, PULL, SATURATED, TERMS, Evaluation, Point
from cvxpen.terms.regression import Restricted
from cvxpen.terms.separable import Separable, at
from cvxpen.terms.vectors import EPS, Array, copy, soft

_NEGLIGIBLE = 1e-9  # of a threshold


class Measure(NamedTuple):
    """The figures of a certificate. The gap is infinite where there is no dual point."""

    objective: float
    gap: float
    kkt_residual: float
    scale: float
    rounding: float


@inner
def measure(problem: Restricted, point: Point, lam: float, outside: float) -> Measure:
    """Judge a point, given a_j'u in `point.pull` and the largest gauge of the groups left out."""
    penalty, norms, x, pull = problem.penalty, point.norms, point.x, point.pull
    _discount_saturated(problem, point, lam)
    loss, level, residual = point.sizes[LOSS], point.sizes[LEVEL], point.sizes[PULL]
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
                unit = l1 + weight if l1 + weight else max(norms[j] * residual + abs(tilt), missed)
                if missed > kkt_residual * unit:
                    kkt_residual = missed / unit
        point.gauges[g] = penalty.gauge(g, pull, lam)
        if length == 0 and weight > 0:
            kkt_residual = max(kkt_residual, min(point.gauges[g] - 1, 1.0))
        if not ridged:
            hardest = max(hardest, point.gauges[g])

    shrink = 1 / hardest
    rough = shrink < 1e-3  # a closer bound would take a pass, and gain nothing
    gap = (1 - shrink) * loss if rough else problem.loss.fenchel_gap(point.eta, loss, shrink)
    for g in range(len(point.gauges)):
        gap += _group_gap(penalty, g, x, pull, point.gauges[g], lam, shrink)
    value, tilt = penalty.sums(x, lam)
    objective, magnitude = loss + value + tilt, loss + value + abs(tilt)
    rounding = 16 * EPS * magnitude + 4 * level * point.sizes[TERMS]
    if tilted and shrink < 1:  # shrinking u does not shrink the tilt
        gap = math.inf
    return Measure(objective, max(gap, 0.0), kkt_residual, loss + value, rounding)


@inner
def _discount_saturated(problem: Restricted, point: Point, lam: float) -> None:
    """A wild entry in a row that the loss no longer feels must not excuse its column's pull."""
    penalty, columns, stakes = problem.penalty, problem.columns, point.stakes
    copy(columns.norm, point.norms)
    for g in range(len(point.gauges) if point.sizes[SATURATED] else 0):
        for j in range(penalty.starts[g], penalty.starts[g + 1]):
            threshold = at(penalty.weight, g, lam) + at(penalty.l1, j, lam)
            if point.sizes[LEVEL] * columns.norm[j] > _NEGLIGIBLE * threshold:
                felt = math.sqrt(columns.weighted_dots(j, stakes, stakes)[1])
                point.norms[j] = min(columns.norm[j], FELT_MARGIN * felt)


@inner
def _group_gap(
    penalty: Separable, g: int, x: Array, pull: Array, gauge: float, lam: float, shrink: float
) -> float:
    """The norms take up `share` times the pull, and a ridge pays for what is left."""
    start, stop = penalty.starts[g], penalty.starts[g + 1]
    length = penalty.length(g, x)
    if length == 0 and shrink * gauge <= 1:
        return 0.0
    norms, along, price, ridge = at(penalty.weight, g, lam) * length, 0.0, 0.0, 0.0
    for j in range(start, stop):
        norms += at(penalty.l1, j, lam) * abs(x[j])
        along += pull[j] * x[j]
        ridge += at(penalty.ridge, j, lam) * x[j] * x[j]
        if pull[j] != 0:
            bend = at(penalty.ridge, j, lam)
            price += pull[j] * pull[j] / bend if bend else math.inf
    share, ridge_gap = shrink, (1 - shrink) * (1 - shrink) * ridge / 2
    if 0 < price < math.inf:
        share = min(max(shrink * (1 + along / price), 0.0), 1 / gauge)
        left = shrink - share
        ridge_gap += left * (left * price / 2 - (1 - shrink) * along)
    return norms - share * along + ridge_gap


def certify_points(
    problem: Restricted, points: Evaluation, lams: Array, outside: Array, tol: float
) -> tuple[Array, list[Certificate]]:
    """The objectives and the certificates, given the largest gauge outside the restriction."""
    figures = np.empty((len(lams), len(Measure._fields)))
    size = points.x.shape[1]
    room = np.empty((4, size)), np.empty(len(problem.penalty.weight)), np.empty(size)
    _measure_all(problem, points, lams, outside, figures, *room)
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
def _measure_all(
    problem: Restricted,
    points: Evaluation,
    lams: Array,
    outside: Array,
    figures: Array,
    pulls: Array,
    gauges: Array,
    norms: Array,
) -> None:
    for k in range(len(lams)):
        for top in range(0, len(problem.offset) if k % 4 == 0 else 0, problem.columns.tile):
            for j in range(pulls.shape[1]):
                products = problem.columns.dot_four(j, points.padded[k : k + 4], top)
                for lane in range(4):
                    pulls[lane, j] = products[lane] + (pulls[lane, j] if top else 0.0)
        x, eta, pull = points.x[k], points.eta[k], pulls[k % 4]
        point = Point(x, eta, pulls[:0], points.sizes[k], pull, gauges, points.stakes[k], norms)
        found = measure(problem, point, lams[k], outside[k])
        for field in range(len(found)):
            figures[k, field] = found[field]
