"""Steps within a face of a polyhedral penalty, where entries of equal magnitude move together."""

import math
from collections.abc import Callable

import numpy as np

from cvxpen.solvers.composite.model import Eliminated
from cvxpen.terms.clusters import Clusters
from cvxpen.terms.maps import factorise
from cvxpen.terms.proximal.chain import Chain
from cvxpen.terms.proximal.composed import Composed
from cvxpen.terms.proximal.entrywise import Bounds
from cvxpen.terms.vectors import Array, Indices

LARGEST_FACE = 2000  # clusters
_MOST_WALLS = 40


def polished(
    quadratic: Eliminated, x: Array, slope: Array, aim: Array, step: float
) -> tuple[Array, Array] | None:
    """A better point than x = prox(aim), and the descent there. None if none was found."""
    direct, normals, moving = quadratic.model.direct, [], x != 0
    if any(f.constrains for f, _ in direct.stages):
        for (f, index), share in zip(direct.stages, direct.subgradients(aim, step)):
            if isinstance(f, Bounds):
                moving[index[share != 0]] = False
            elif f.constrains and share.any():
                normals.append(np.bincount(index, share, len(x)))
    clusters = Clusters.of(x, moving)
    if not 0 < len(clusters.sizes) <= LARGEST_FACE:
        return None
    curvature = quadratic.model.hessian.between(clusters)
    diagonal = 1e-12 * curvature.diagonal()
    if len(quadratic.flats):
        curvature -= clusters.sums(quadratic.bent.T) @ clusters.sums(quadratic.shares.T).T
    solve = factorise([curvature], [], diagonal)

    def newton(force: Array) -> Array:
        return clusters.spread(solve(clusters.sums(force[:, None])[:, 0]), len(x))

    # The penalty is linear on the face, so one Newton step finds the minimum there.
    walk = _Walk(newton, slope - (aim - x) / step)
    for normal in normals:  # stay on the constraints that bind
        walk.follow(normal)
    leap = np.where((x + walk.direction) * x < 0, 0.0, x + walk.direction)  # drops many at once
    if better := _improved(quadratic, x, slope, leap):
        return better
    direction = walk.among(_kinks(direct), x) - x
    # The step may still have left the face, at a kink that is not listed.
    trials = (_improved(quadratic, x, slope, x + t * direction) for t in (1.0, 0.3, 0.1, 0.03))
    return next(filter(None, trials), None)


class _Walk:
    """Newton's direction, kept along each wall that it meets."""

    def __init__(self, newton: Callable[[Array], Array], force: Array) -> None:
        self.newton, self.direction = newton, newton(force)
        self.walls = np.empty((0, len(force)))

    def follow(self, normal: Array) -> None:
        give = self.newton(normal)
        whole = give @ normal
        give -= self.walls @ normal @ self.walls
        if give @ normal > 1e-12 * whole:
            give /= math.sqrt(give @ normal)
            self.direction -= (self.direction @ normal) / (give @ normal) * give
            self.walls = np.vstack([self.walls, give])

    def among(self, kinks: Indices, x: Array) -> Array:
        """Where it ends, or has got to if it meets too many kinks."""
        x = np.append(x, 0.0)
        kinks = kinks[:, x[kinks[0]] != x[kinks[1]]]
        first, second = np.where(x[kinks[0]] > x[kinks[1]], kinks, kinks[::-1])
        open_ = np.ones(len(first), bool)
        for _ in range(_MOST_WALLS):
            direction = np.append(self.direction, 0.0)
            closing = (direction[second] - direction[first]) * open_
            rates = closing / np.maximum(x[first] - x[second], 1e-300)
            if not (rate := rates.max(initial=0.0)) > 1:
                return (x + direction)[:-1]
            met, normal = rates.argmax(), np.zeros(len(x))
            x, open_[rates == rate] = x + direction / rate, False
            normal[first[met]], normal[second[met]] = 1.0, -1.0
            self.direction *= 1 - 1 / rate
            self.follow(normal[:-1])
        return x[:-1]


def _kinks(direct: Composed) -> Indices:
    """Pairs of coordinates at whose equality the penalty bends. -1 stands for zero."""
    pairs = [np.empty((2, 0), np.intp)]
    for f, index in direct.stages:
        if isinstance(f, Chain):
            pairs.append(index[[f.links(), f.links() + 1]])
        held = index[f.touched(len(index))]
        pairs.append(np.array([held, np.full(len(held), -1)]))
    return np.hstack(pairs)


def _improved(
    quadratic: Eliminated, x: Array, slope: Array, trial: Array
) -> tuple[Array, Array] | None:
    direct = quadratic.model.direct
    trial = direct.projected(trial)
    bend = quadratic.times(trial - x)
    lower = direct.value(trial) - direct.value(x) < (slope - bend / 2) @ (trial - x)
    return (trial, slope - bend) if lower else None
