"""Steps within a face of a polyhedral penalty, where entries of equal magnitude move together."""

import numpy as np

from cvxpen.solvers.composite.model import Eliminated
from cvxpen.terms.clusters import Clusters
from cvxpen.terms.maps import factorise
from cvxpen.terms.proximal.entrywise import Bounds
from cvxpen.terms.vectors import Array

_LARGEST_FACE = 2000  # clusters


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
    if not 0 < len(clusters.sizes) <= _LARGEST_FACE:
        return None
    curvature = quadratic.model.hessian.between(clusters)
    diagonal = 1e-12 * curvature.diagonal()
    if len(quadratic.flats):
        curvature -= clusters.sums(quadratic.bent.T) @ clusters.sums(quadratic.shares.T).T
    # The penalty is linear on the face, so one Newton step finds the minimum there.
    solve = factorise([curvature], [], diagonal)
    change = solve(clusters.sums((slope - (aim - x) / step)[:, None])[:, 0])
    if normals:  # stay on the constraints that bind
        rows = clusters.sums(np.transpose(normals))
        solved = solve(rows)
        change -= solved @ np.linalg.lstsq(rows.T @ solved, change @ rows)[0]
    return _searched(quadratic, x, slope, clusters.spread(change, len(x)))


def _searched(
    quadratic: Eliminated, x: Array, slope: Array, direction: Array
) -> tuple[Array, Array] | None:
    """The step may leave the face, so shorter ones are tried. None carries an entry past zero."""
    direct = quadratic.model.direct
    value = direct.value(x)
    for length in 1.0, 0.3, 0.1, 0.03:
        trial = x + length * direction
        trial[trial * x < 0] = 0.0
        trial = direct.projected(trial)
        bend = quadratic.times(trial - x)
        if direct.value(trial) - value < (slope - bend / 2) @ (trial - x):
            return trial, slope - bend
    return None
