"""Points of a regression on a working set, with their predictors, residuals and rounding errors."""

import math
from typing import NamedTuple

import numpy as np

from cvxpen.terms.columns import accumulate, accumulate_from
from cvxpen.terms.compiled import bare_kernel, inner
from cvxpen.terms.losses import CURVATURE, LOCAL_ROWS, RESIDUAL, SATURATING
from cvxpen.terms.regression import Restricted
from cvxpen.terms.vectors import EPS, Array, copy, padded_rows

# The entries of `Point.sizes`: the loss; ‖u‖; the mean curvature; the rounding error of a_j'u for
# ‖a_j‖ = 1; the size of the terms summed in η; and the number of rows that may be saturated.
LOSS, PULL, BEND, LEVEL, TERMS, SATURATED = SIZES = range(6)
FREE_THRESHOLD = 0.05  # times ‖a_j‖ ‖u‖, it stands in for the threshold of an unpenalised column
_CACHED = 2**15  # entries of the columns that stay in cache while they serve every point
_LEAST_PANEL = 64  # columns


class Point(NamedTuple):
    """A point of a restricted problem, and what follows from it."""

    x: Array
    eta: Array
    local: Array  # the loss's expansion at eta
    sizes: Array
    pull: Array  # a_j'u for each column, which `measure` turns into `Separable.pull`
    gauges: Array  # of each group's pull, filled by `measure`
    stakes: Array  # if any row is saturated, how much each one counts: one, on average
    norms: Array  # ‖a_j‖, which `measure` lowers if saturated rows make up most of it


@inner
def predict(problem: Restricted, point: Point) -> None:
    """Work out η = offset + A x, the loss's expansion and the sizes from x alone."""
    copy(problem.offset, point.eta)
    accumulate(problem.columns, point.x, point.eta)
    _expand(problem, point)


@inner
def _expand(problem: Restricted, point: Point) -> None:
    point.sizes[LOSS] = problem.loss.expand(point.eta, point.local)
    survey(problem, point)


@inner
def survey(problem: Restricted, point: Point) -> None:
    """Fill in the sizes that follow the loss."""
    terms = spread = 0.0
    for j in range(len(point.x)):
        term = problem.columns.norm[j] * abs(point.x[j])
        terms += term
        spread += term * term
    eta, residual, curvature = point.eta, point.local[RESIDUAL], point.local[CURVATURE]
    reach = seen = pull = bend = bent = saturated = 0.0
    widest = problem.loss.widest()
    for i in range(len(eta)):
        reach += eta[i] * eta[i]
        pull += residual[i] * residual[i]
        bend += curvature[i]
        size = min(abs(eta[i]), widest)  # or one wild row would hide what cancels in the others
        seen += size * size
        bent += (curvature[i] * size) * (curvature[i] * size)
        saturated += 1.0 if abs(eta[i]) > SATURATING * widest else 0.0
    reach, pull = math.sqrt(reach), math.sqrt(pull)
    # Cancelling terms excuse only so much, or a diverging point would excuse itself.
    cancelling = min(max(math.sqrt(spread / seen), 1.0), 1e3) if seen > 0 else 1.0
    # Equal terms, as at a null fit, all round the same way: a sum's error then grows like n.
    point.sizes[LEVEL] = 4 * EPS * ((1 + len(eta) / 32) * pull + cancelling * math.sqrt(bent))
    point.sizes[PULL], point.sizes[BEND] = pull, bend / len(eta)
    # A shift that the loss ignores could add any amount to η.
    excused = min(widest * math.sqrt(len(eta)) / reach, 1.0) if reach > 0 else 1.0
    point.sizes[TERMS], point.sizes[SATURATED] = min(terms, 1e3 * reach) * excused, saturated
    inverse = 1 / (pull / math.sqrt(len(eta)) + bend / len(eta) + 1e-300)
    for i in range(len(eta) if saturated else 0):
        stake = (abs(residual[i]) + curvature[i]) * inverse
        point.stakes[i] = stake * stake


class Evaluation(NamedTuple):
    """Points of a restricted problem, one to a row, evaluated afresh."""

    x: Array
    eta: Array
    sizes: Array
    stakes: Array
    padded: Array  # the residuals, and then rows of zeros up to a multiple of four

    @property
    def residuals(self) -> Array:
        """u = -∇F(η) at each point."""
        return self.padded[: len(self.x)]


def evaluate(problem: Restricted, points: Array) -> Evaluation:
    """Compute each point's predictor, loss and residual from the point alone."""
    count, rows = len(points), len(problem.offset)
    padded = np.empty((count + -count % 4, rows))
    padded[count:] = 0.0
    eta, stakes = np.empty((2, count, rows))
    evaluation = Evaluation(points, eta, np.empty((count, len(SIZES))), stakes, padded)
    panel = max(points.shape[1] * _CACHED // max(problem.columns.total_work, 1), _LEAST_PANEL)
    _evaluate(problem, evaluation, padded_rows(LOCAL_ROWS, rows), panel)
    return evaluation


@bare_kernel
def _evaluate(problem: Restricted, points: Evaluation, local: Array, panel: int) -> None:
    for k in range(len(points.x)):
        copy(problem.offset, points.eta[k])
    for start in range(0, points.x.shape[1], panel):
        for k in range(len(points.x)):
            accumulate_from(problem.columns, points.x[k, : start + panel], points.eta[k], start)
    for k in range(len(points.x)):
        x, eta, sizes = points.x[k], points.eta[k], points.sizes[k]
        _expand(problem, Point(x, eta, local, sizes, x[:0], x[:0], points.stakes[k], x[:0]))
        copy(local[RESIDUAL, : len(eta)], points.padded[k])
