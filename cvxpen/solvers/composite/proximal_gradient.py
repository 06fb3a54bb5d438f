"""Accelerated proximal gradient, with exact steps on the faces of a polyhedral penalty."""

import math

import numpy as np

from cvxpen.solvers.composite.faces import polished
from cvxpen.solvers.composite.model import Eliminated, Goal, Model, Step

_FIRST_POLISH = 4  # iterations


class ProximalGradient:
    """FISTA, restarted whenever the momentum points uphill."""

    name = "proximal gradient"

    def __call__(self, model: Model, goal: Goal) -> Step:
        quadratic, prox = Eliminated(model), model.direct.prox
        x = y = model.start
        slope = slope_y = quadratic.descent
        step, momentum = 1 / (float(np.mean(model.hessian.diagonal)) or 1.0), 1.0
        target, polish_at, count, reached = -1.0, _FIRST_POLISH, 0, False
        pause = 10 + len(x) // 10  # a step on a face costs about as much as so many iterations
        while count < goal.iterations and not reached and goal.settings.time_left:
            count += 1
            aim = y + step * slope_y
            new = prox(aim, step)
            move = new - y
            bend = quadratic.times(move)
            squared, curved = move @ move, move @ bend
            if step * curved > squared > 0:
                step = 0.7 * squared / curved
                continue
            target = goal.reduction**2 * squared / step**2 if target < 0 else target
            reached = squared <= max(target * step**2, 1e-31 * (new @ new))
            new_slope, stride = slope_y - bend, new - x
            momentum = 1.0 if move @ stride < 0 else momentum
            following = (1 + math.sqrt(1 + 4 * momentum**2)) / 2
            share, momentum = (momentum - 1) / following, following
            y, slope_y = new + share * stride, new_slope + share * (new_slope - slope)
            x, slope = new, new_slope
            if count >= polish_at and model.direct.polyhedral and not reached:
                better = polished(quadratic, x, slope, aim, step)
                polish_at = count + pause + (0 if better else count // 2)
                if better:
                    (x, slope), (y, slope_y), momentum = better, better, 1.0
            step *= 1.02 if curved > 0 else 1.0
        return Step(quadratic.completed(x), [], count, bool(reached))
