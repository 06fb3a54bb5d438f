"""The alternating direction method of multipliers, for any sum of functions with a prox."""

import math
from itertools import pairwise

import numpy as np
from scipy.linalg import lapack

from cvxpen.solvers.composite.model import Goal, Model, Step
from cvxpen.terms.hessian import Hessian
from cvxpen.terms.maps import Solve
from cvxpen.terms.vectors import Array, boundaries

_MEMORY = 12  # past steps that extrapolation combines
_LONGEST_SPAN = 320  # iterations between two looks at ρ
_FREE = 1e-6  # the stiffness of a coordinate that no prox moves, relative to the others'


class Splitting:
    """ADMM in its Douglas-Rachford form, a fixed point in s = z + y / ρ, with extrapolation.

    Each block has its own ρ. Those and the factorisation are kept from one call to the next.
    """

    name = "splitting"

    def __init__(self) -> None:
        self.stiffness = np.empty(0)
        self._factored: tuple[Hessian, Array, Solve] | None = None

    def __call__(self, model: Model, goal: Goal) -> Step:
        self.model, self.free = model, model.direct.flat_labels >= 0
        self.free &= np.bincount(model.direct.flat_labels + 1)[model.direct.flat_labels + 1] == 1
        self.functions = [model.direct, *(f for f, _ in model.coupled)]
        self.base = np.concatenate([model.start, *(rows(model.start) for _, rows in model.coupled)])
        edges = boundaries(np.array([len(model.start), *map(len, model.duals)])).tolist()
        self.runs = [slice(start, stop) for start, stop in pairwise(edges)]
        if not len(self.stiffness):
            self.stiffness = _first_stiffness(model)
        self.lowest, self.highest = np.outer([1e-7, 1e7], _first_stiffness(model))
        pull = model.descent - sum(b.map.transposed @ y for b, y in zip(model.coupled, model.duals))
        z, y = self.base, np.concatenate([pull * ~self.free, *model.duals])

        target, count, span, reached, last = -1.0, 0, 10, False, math.inf
        while count < goal.iterations and not reached and goal.settings.time_left:
            self._factorise()
            s, root, mixer = z + y / self.rho, np.sqrt(self.rho), _Anderson(len(z))
            for _ in range(min(span, goal.iterations - count)):
                count += 1
                new_z = self._prox(s)
                new_y, change = self.rho * (s - new_z), self._affine(2 * new_z - s) - new_z
                error = _length(root * change)
                target = goal.reduction * error if target < 0 else target
                reached = error <= max(target, 1e-15 * _length(root * s))
                if reached or not goal.settings.time_left:
                    break
                s = mixer.next(s + change, root * change, error)
            adapted = not reached and self._adapt(new_z - z, new_y - y)
            z, y, span = new_z, new_y, min(2 * span, _LONGEST_SPAN)
            if span == _LONGEST_SPAN and error > 0.99 * last:  # as when there is no optimum
                break
            last = math.inf if adapted else error
        return Step(z[self.runs[0]], [y[run] for run in self.runs[1:]], count, reached)

    def _factorise(self) -> None:
        model, kept = self.model, self._factored
        self.rho = self.stiffness.repeat([run.stop - run.start for run in self.runs])
        self.rho[self.runs[0]][self.free] *= _FREE
        if not (kept and kept[0] is model.hessian and np.array_equal(kept[1], self.rho)):
            parts = [(rows, self.rho[run]) for (_, rows), run in zip(model.coupled, self.runs[1:])]
            kept = model.hessian, self.rho, model.hessian.factorise(parts, self.rho[self.runs[0]])
        self._factored, self.solve = kept, kept[2]

    def _prox(self, s: Array) -> Array:
        blocks = zip(self.functions, self.runs, self.stiffness.tolist())
        return np.concatenate([f.prox(s[run], 1 / rho) for f, run, rho in blocks])

    def _affine(self, target: Array) -> Array:
        """The blocks' arguments at the x that best trades the quadratic against reaching these."""
        model, pull = self.model, self.rho * (target - self.base)
        descent = model.descent + pull[self.runs[0]]
        for (_, rows), run in zip(model.coupled, self.runs[1:]):
            descent += rows.transposed @ pull[run]
        d = self.solve(descent)
        return self.base + np.concatenate([d, *(rows.matrix @ d for _, rows in model.coupled)])

    def _adapt(self, moved: Array, dual_moved: Array) -> bool:
        """Steer each ρ to the ratio of the distances that y and z have just travelled."""
        moved[self.runs[0]][self.free] = 0.0
        pairs = [(_length(dual_moved[run]), _length(moved[run])) for run in self.runs]
        dual, primal = np.transpose(pairs)
        with np.errstate(all="ignore"):
            factors = np.nan_to_num(np.sqrt(dual / primal / self.stiffness), nan=1.0).clip(0.2, 5)
        wanted = (self.stiffness * factors).clip(self.lowest, self.highest)
        worthwhile = np.abs(np.log(wanted / self.stiffness)).max() > 0.5  # a new factorisation
        self.stiffness = wanted if worthwhile else self.stiffness
        return bool(worthwhile)


def _first_stiffness(model: Model) -> Array:
    """A ρ for each block that makes it about as stiff as the loss is curved."""
    widths = np.array([1.0, *(np.mean(rows.column_norms**2) or 1.0 for _, rows in model.coupled)])
    curvature = float(np.mean(model.hessian.diagonal))
    if not curvature:  # the units must then come from the functions themselves
        bends = [
            f.value(rows.offset) / (rows.offset @ rows.offset or 1) for f, rows in model.coupled
        ]
        curvature = np.nan_to_num(bends * widths[1:], posinf=0.0).max(initial=0.0)
    return (curvature or 1.0) / widths


class _Anderson:
    """Extrapolation of a fixed-point iteration, undone whenever it makes the residual grow."""

    def __init__(self, size: int) -> None:
        self.images, self.residuals = np.empty((2, _MEMORY, size))
        self.gram = np.empty((_MEMORY, _MEMORY))
        self.count = 0
        self.last: tuple[Array, Array, float] | None = None

    def next(self, image: Array, residual: Array, error: float) -> Array:
        last, self.last = self.last, (image, residual, error)
        if last is None:
            return image
        if self.count and not error <= 2 * last[2]:
            self.count, self.last = 0, None
            return last[0]
        slot, self.count = self.count % _MEMORY, self.count + 1
        used = min(self.count, _MEMORY)
        self.images[slot], self.residuals[slot] = image - last[0], residual - last[1]
        row = self.residuals[:used] @ self.residuals[slot]
        row[slot] = row[slot] * (1 + 1e-8) + 1e-8 * error**2
        self.gram[slot, :used] = self.gram[:used, slot] = row
        _, weights, failed = lapack.dposv(self.gram[:used, :used], self.residuals[:used] @ residual)
        return image if failed else image - weights @ self.images[:used]


def _length(vector: Array) -> float:
    return math.sqrt(vector @ vector)
