"""Accelerated proximal gradient, with exact steps on the faces of a polyhedral penalty."""

import math

import numpy as np
import scipy.sparse as sp

from cvxpen.solvers.composite.model import Goal, Model, Step
from cvxpen.terms.maps import factorise
from cvxpen.terms.proximal.entrywise import Bounds
from cvxpen.terms.vectors import Array

_FIRST_POLISH = 8  # iterations
_LARGEST_FACE = 2000  # clusters


class ProximalGradient:
    """FISTA (Beck and Teboulle, 2009), restarted whenever the momentum points uphill."""

    name = "proximal gradient"

    def __call__(self, model: Model, goal: Goal) -> Step:
        quadratic, prox = _Eliminated(model), model.direct.prox
        x = y = model.start
        slope = slope_y = quadratic.descent
        step, momentum = 1 / (float(np.mean(model.hessian.diagonal)) or 1.0), 1.0
        target, polish_at, count, reached = -1.0, _FIRST_POLISH, 0, False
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
                better = _polished(quadratic, x, slope, aim, step)
                # A step on a face costs about as much as this many iterations.
                polish_at = count + 20 + len(x) // 10 + (0 if better else count // 2)
                if better:
                    (x, slope), (y, slope_y), momentum = better, better, 1.0
            step *= 1.02 if curved > 0 else 1.0
        return Step(quadratic.completed(x), [], count, bool(reached))


class _Eliminated:
    """The model's quadratic, minimised over the directions that cost nothing, as an intercept's.

    That centres the columns, whose means would otherwise set the step.
    """

    def __init__(self, model: Model) -> None:
        self.model, hessian, flats = model, model.hessian, model.direct.flats
        self.flats = np.empty((0, hessian.size)) if flats is None else flats
        self.descent = model.descent
        if len(self.flats):
            self.bent = np.array([hessian.times(flat) for flat in self.flats])
            self.solve = factorise([self.bent @ self.flats.T], [], np.zeros(len(self.flats)))
            self.shares = self.solve(self.bent)
            self.descent = model.descent - self.flats @ model.descent @ self.shares

    def times(self, d: Array) -> Array:
        product = self.model.hessian.times(d)
        return product - (self.shares @ d) @ self.bent if len(self.flats) else product

    def completed(self, x: Array) -> Array:
        """x, moved to the best place in those directions."""
        if not len(self.flats):
            return x
        pull = self.flats @ self.model.descent - self.bent @ (x - self.model.start)
        return x + self.solve(pull) @ self.flats


def _polished(
    quadratic: _Eliminated, x: Array, slope: Array, aim: Array, step: float
) -> tuple[Array, Array] | None:
    """A better point than x = prox(aim), and the descent there, by Newton's step on x's face.

    On a face, entries of equal magnitude move together, and the penalty is linear.
    """
    direct, normals, moving = quadratic.model.direct, [], x != 0
    for (f, index), share in zip(direct.stages, direct.subgradients(aim, step)):
        if isinstance(f, Bounds):
            moving[index[share != 0]] = False
        elif f.constrains and share.any():
            normals.append(np.bincount(index, share, len(x)))
    members = np.flatnonzero(moving)
    members = members[np.abs(x[members]).argsort()]
    starts = np.flatnonzero(np.diff(np.abs(x[members]), prepend=-1.0, append=-1.0))
    if not len(members) or len(starts) > _LARGEST_FACE:
        return None
    basis = sp.csr_array((np.sign(x[members]), members, starts), (len(starts) - 1, len(x)))
    curvature = quadratic.model.hessian.between(basis)
    diagonal = 1e-12 * curvature.diagonal()
    if len(quadratic.flats):
        curvature -= (basis @ quadratic.bent.T) @ (basis @ quadratic.shares.T).T
    solve = factorise([curvature], [], diagonal)
    change = solve(basis @ (slope - (aim - x) / step))
    if normals:  # stay on the constraints that bind
        rows = basis @ np.transpose(normals)
        solved = solve(rows)
        change -= solved @ np.linalg.lstsq(rows.T @ solved, change @ rows)[0]
    direction = np.zeros(len(x))
    direction[members] = basis.data * change.repeat(np.diff(starts))

    # The step may leave the face, so shorter ones are tried, and none carries an entry past zero.
    value = direct.value(x)
    for length in 1.0, 0.3, 0.1, 0.03:
        trial = x + length * direction
        trial[trial * x < 0] = 0.0
        trial = direct.projected(trial)
        bend = quadratic.times(trial - x)
        if direct.value(trial) - value < (slope - bend / 2) @ (trial - x):
            return trial, slope - bend
    return None
