"""Refusing data that are separated in a direction that nothing penalises."""

import numpy as np

from cvxpen.certificates.recession import escaping_coordinates
from cvxpen.compiler.composite.coordinates import Coordinates
from cvxpen.compiler.separable.penalty import Weights
from cvxpen.dsl.variables import entry_name
from cvxpen.errors import NoOptimumError
from cvxpen.terms.composite import Point
from cvxpen.terms.design import Design
from cvxpen.terms.matrices import Stored
from cvxpen.terms.regression import ListedFeatures, Regression

_SATURATED = 12.0  # a linear predictor this large may be on its way to infinity


def refuse_escape(point: Point, coordinates: Coordinates) -> None:
    """Raise if the loss falls for ever along the directions that only the loss depends on."""
    problem, smooth, loose = point.problem, point.problem.smooth, point.problem.loose
    if problem.quadratic or not (smooth and loose and point.expansion):
        return
    free = ~loose.reached & (loose.flats @ problem.tilt == 0)
    if not free.any() or np.abs(point.expansion.eta).max() < _SATURATED:
        return
    order, count = np.arange(free.sum()), int(free.sum())
    design = Design([Stored(loose.columns[free].T)], order, np.ones(count), 0 * order)
    unbounded = np.full(count, np.inf)
    _, nothing = Weights(np.zeros(2), np.zeros((2, count))).arrange(-unbounded, unbounded)
    regression = Regression(smooth.loss, smooth.offset, ListedFeatures(design, nothing))
    if len(escaping := escaping_coordinates(regression.restrict(order)[1], 1.0)):
        moving = coordinates.by_variable(coordinates.entries(loose.flats[free][escaping].sum(0)))
        variables = (unknown.variable for unknown in coordinates.unknowns)
        names = [entry_name(v, k) for v in variables for k in np.flatnonzero(moving[v.id]).tolist()]
        raise NoOptimumError(
            f"No optimum exists: the data are separated by moving {', '.join(names[:8])}"
            f"{', ...' * (len(names) > 8)} in a way that the penalty does not see, so the loss "
            "keeps falling. Add a penalty on their size, or bound them."
        )
