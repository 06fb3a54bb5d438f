"""An interior-point method for a quadratic plus kinks: absolute values, hinges and constraints.

Such problems are where splitting crawls. A kink at z = 0 with slopes lo < hi has a multiplier y in
[lo, hi]; with z = z⁺ - z⁻, the central path is z⁺(hi - y) = z⁻(y - lo) = μ. All but x drops out of
the Newton system, which leaves one factorisation of H + B'DB a step.
"""

from functools import partial
from itertools import pairwise

import numpy as np
import scipy.sparse as sp

from cvxpen.solvers.composite.model import Goal, Model, Step
from cvxpen.solvers.composite.splitting import Splitting
from cvxpen.terms.composite import Block
from cvxpen.terms.maps import Map, Solve
from cvxpen.terms.proximal import Function
from cvxpen.terms.proximal.chain import LEFT, LINK, Chain
from cvxpen.terms.proximal.composed import Composed
from cvxpen.terms.proximal.entrywise import Bounds, Kinks
from cvxpen.terms.vectors import Array, boundaries

_SIDES = np.array([[1.0], [-1.0]])
_MOST_STEPS = 60


def is_piecewise_linear(direct: Composed, coupled: list[Block]) -> bool:
    """Whether every function is a sum of kinks."""
    functions = [f for f, _ in (*direct.stages, *coupled)]
    return all(isinstance(f, Kinks | Bounds | Chain) for f in functions)


class InteriorPoint:
    """Mehrotra's predictor-corrector method. It cannot start warm, so it goes all the way."""

    name = "interior point"

    def __call__(self, model: Model, goal: Goal) -> Step:
        kinks, hessian = _Kinks(model), model.hessian
        if not len(kinks.base):  # as at lam = 0: there is no interior to follow
            return Splitting()(model, goal)
        bounded = np.isfinite(kinks.limits)
        accuracy = max(1e-4 * min(goal.settings.tol, goal.reduction), 1e-15)
        d, y, parts, stiffness = _start(model, kinks)
        slacks = np.where(bounded, _SIDES * (kinks.limits - y), 1.0)
        count, left, reached = 0, 1.0, False
        while count < min(goal.iterations, _MOST_STEPS) and goal.settings.time_left:
            z, bend, gap = kinks.base + kinks.times(d), hessian.times(d), np.vdot(parts, slacks)
            scale = abs(model.level + d @ (bend / 2 - model.descent)) + np.abs(y * z).sum()
            if reached := left <= accuracy and gap <= accuracy * scale:
                break
            count += 1
            weights = 1 / ((parts / slacks).sum(axis=0) + 1e-13 / stiffness)
            solve = hessian.factorise(kinks.weighted(weights), np.zeros(len(d)))
            pull = model.descent - bend - kinks.transposed(y)
            newton = partial(_direction, model, kinks, solve, weights, pull, parts, slacks)
            _, dy, change, length = newton(z, 0.0, refinements=0)
            reachable = np.vdot(parts + length * change, slacks - length * _SIDES * dy)
            centre = reachable**3 / gap**2 / bounded.sum() if gap else 0.0
            aims = bounded * (centre + change * _SIDES * dy)
            dx, dy, change, length = newton(z, aims, refinements=1)
            length *= 0.995 if gap else 1.0
            if not (length > 1e-4 and np.isfinite(dx).all()):
                break
            d, y, parts = d + length * dx, y + length * dy, parts + length * change
            slacks, left = slacks - length * _SIDES * dy * bounded, left * (1 - length)
        duals = kinks.duals(y)
        x = model.start + d
        # Interior points have no exact zeros or ties, which one short step of the prox restores.
        pull = model.descent - hessian.times(d)
        pull -= sum(rows.transposed @ dual for (_, rows), dual in zip(model.coupled, duals))
        step = 1e-2 / max(stiffness, hessian.diagonal.max())
        return Step(model.direct.prox(x + step * pull, step), duals, count, bool(reached))


def _direction(
    model: Model,
    kinks: "_Kinks",
    solve: Solve,
    weights: Array,
    pull: Array,
    parts: Array,
    slacks: Array,
    z: Array,
    aims: Array | float,
    refinements: int,
) -> tuple[Array, Array, Array, float]:
    """Newton's step in x, y and (z⁺, z⁻) towards the products `aims`, and how far it may go."""
    aimed = aims / slacks
    shortfall = aimed[0] - aimed[1] - z
    dx = solve(pull + kinks.transposed(weights * shortfall))
    dy = weights * (kinks.times(dx) - shortfall)
    for _ in range(refinements):
        correction = solve(pull - model.hessian.times(dx) - kinks.transposed(dy))
        dx, dy = dx + correction, dy + weights * kinks.times(correction)
    shrinkage = _SIDES * dy / slacks
    change = aimed + parts * (shrinkage - 1)
    inside = parts > 0
    worst = np.maximum(shrinkage[inside], -change[inside] / parts[inside]).max(initial=1.0)
    return dx, dy, change, 1 / worst


def _start(model: Model, kinks: "_Kinks") -> tuple[Array, Array, Array, float]:
    """A least-squares point, central multipliers, and the ratio of their sizes."""
    limits, bounded = kinks.limits, np.isfinite(kinks.limits)
    curvature = float(np.mean(model.hessian.diagonal))
    weights = np.full(len(kinks.base), curvature or 1.0)
    solve = model.hessian.factorise(kinks.weighted(weights), np.zeros(len(model.start)))
    d = solve(model.descent * bool(curvature) - kinks.transposed(weights * kinks.base))
    z, two_sided = kinks.base + kinks.times(d), bounded.all(axis=0)
    halves = (limits[0, two_sided] - limits[1, two_sided]) / 2
    size = float(np.abs(z).mean()) + 1e-2 * float(np.abs(model.start + d).mean()) or 1.0
    force = max(curvature * size, np.abs(model.descent).mean(), halves.sum() / len(z)) or 1.0
    y = np.where(bounded, limits - _SIDES * force, 0.0).sum(axis=0)
    y[two_sided] = limits[1, two_sided] + halves
    slacks = np.where(bounded, _SIDES * (limits - y), 1.0)
    return d, y, bounded * (np.maximum(_SIDES * z, 0.0) + size * force / slacks), force / size


class _Kinks:
    """All the kinks of a model, as rows of unit length: the dense ones, then the sparse ones."""

    def __init__(self, model: Model) -> None:
        self.model, size = model, len(model.start)
        blocks = [*model.coupled, *(_as_block(f, index, size) for f, index in model.direct.stages)]
        found = [
            (k, rows, np.flatnonzero((low < high) & (rows.row_norms > 0)), place, low, high)
            for k, (f, rows) in enumerate(blocks)
            for place, low, high in f.slopes() or ()
        ]
        found.sort(key=lambda entry: not entry[1].dense)
        self.sources = [(k, kept) for k, _, kept, *_ in found]
        self.lengths = np.concatenate([rows.row_norms[kept] for _, rows, kept, *_ in found])
        base = [(rows(model.start) - place)[kept] for _, rows, kept, place, *_ in found]
        self.base = np.concatenate(base) / self.lengths
        limits = [np.array([high[kept], low[kept]]) for _, _, kept, _, low, high in found]
        self.limits = np.hstack(limits) * self.lengths
        self.maps = [
            Map(join(matrices))
            for is_dense, join in ((True, np.vstack), (False, sp.vstack))
            if (matrices := [r.matrix[kept] for _, r, kept, *_ in found if r.dense == is_dense])
        ]
        edges = boundaries(np.array([rows.height for rows in self.maps]))
        self.runs = [slice(start, stop) for start, stop in pairwise(edges)]

    def times(self, d: Array) -> Array:
        return np.concatenate([rows.matrix @ d for rows in self.maps]) / self.lengths

    def transposed(self, y: Array) -> Array:
        y = y / self.lengths
        return np.sum([rows.transposed @ y[run] for rows, run in zip(self.maps, self.runs)], axis=0)

    def weighted(self, weights: Array) -> list[tuple[Map, Array]]:
        weights = weights / self.lengths**2
        return [(rows, weights[run]) for rows, run in zip(self.maps, self.runs)]

    def duals(self, y: Array) -> list[Array]:
        """The multipliers of the coupled blocks. A row that was left out takes its own slope."""
        duals = []
        for f, rows in self.model.coupled:
            z, step = rows(self.model.start), 1e-12 * (np.abs(rows.offset).max() or 1.0)
            duals.append((z - f.prox(z, step)) / step * (rows.row_norms == 0))
        cuts = np.cumsum([len(kept) for _, kept in self.sources])
        for (k, kept), part in zip(self.sources, np.split(y / self.lengths, cuts)):
            if k < len(duals):
                duals[k][kept] += part
        return duals


def _as_block(function: Function, index: Array, size: int) -> Block:
    count = len(index)
    rows = sp.csr_array((np.ones(count), index, np.arange(count + 1)), (count, size))
    if isinstance(function, Chain):
        weights = np.append(function.weights[LINK, :-1], function.weights[LEFT:].sum(axis=0))
        function, rows = Kinks(np.array([weights] * 2)), sp.vstack([rows[1:] - rows[:-1], rows])
    return Block(function, Map(rows))
