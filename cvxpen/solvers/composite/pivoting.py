"""An active-set method for a quadratic plus a sorted norm."""

import math

import numpy as np
from scipy.linalg import blas

from cvxpen.solvers.composite.faces import LARGEST_FACE
from cvxpen.solvers.composite.model import Eliminated, Goal, Model, Step
from cvxpen.solvers.composite.pivots import ZERO, face_of, split, walk
from cvxpen.solvers.composite.proximal_gradient import ProximalGradient
from cvxpen.terms.hessian import Hessian
from cvxpen.terms.proximal import Function, Mask
from cvxpen.terms.proximal.composed import Composed
from cvxpen.terms.proximal.sorted import SortedNorm
from cvxpen.terms.vectors import Array

_MOST_ROUNDS = 100
_RIDGE = 1e-6  # of each column's square: clusters may outnumber the rows for a while


def is_sorted_norm(direct: Composed) -> bool:
    """Whether the penalty is one sorted norm."""
    return len(direct.stages) == 1 and isinstance(direct.stages[0].function, SortedNorm)


def _cost(model: Model) -> float:
    """Roughly how many gradient steps the pivots would pay for. They are cubic in the clusters."""
    hessian, now = model.hessian, len(np.unique(np.abs(model.start)))
    assert hessian.smooth
    rank = min(len(hessian.smooth.offset), hessian.size)
    clusters = max(now, min(2 * now, rank))
    return clusters**3 / (8 * rank * hessian.size) if clusters <= LARGEST_FACE else math.inf


class Pivoting:
    """Each round splits the clusters whose members pull apart, then heads for the face's minimum.

    The face is kept from one call to the next, for as long as the Hessian stays the same.
    """

    name = "active set"

    def __init__(self) -> None:
        self.hessian: Hessian | None = None
        self.x = self.root = self.ridge = np.empty(0)

    def __call__(self, model: Model, goal: Goal) -> Step:
        left, hessian, spent = model.direct.flat_labels < 0, model.hessian, 0
        if (cost := _cost(model)) > 20:
            allowed = int(min(cost, goal.iterations))
            step = ProximalGradient()(model, goal._replace(iterations=allowed))
            if step.reached or allowed == goal.iterations or not goal.settings.time_left:
                return step
            spent, goal = step.iterations, goal._replace(iterations=goal.iterations - allowed)
        if not left.any() or model.direct.flats is None or hessian.root is None:
            return ProximalGradient()(model, goal)

        quadratic, x = Eliminated(model), model.start.copy()
        if hessian is not self.hessian:
            self._take_root(quadratic, hessian.root, left)
        if not np.array_equal(self.x, x[left]):
            self.x = x[left]
            self.face, self.count = face_of(self.root, self.ridge, self.x)
        norm = model.direct.stages[0].function
        rounds, reached = self._descend(norm, quadratic.descent[left], goal)
        x[left], self.x = self.x, self.x if reached else np.empty(0)
        return Step(quadratic.completed(x), [], spent + rounds, reached)

    def _take_root(self, quadratic: Eliminated, root: Array, left: Mask) -> None:
        """A root of the Hessian in the penalised coordinates, once the others are eliminated."""
        self.hessian, self.x = quadratic.model.hessian, np.empty(0)
        self.root, self.damping = np.ascontiguousarray(root[left]), self.hessian.damping[left]
        if len(quadratic.flats):
            free, shares = quadratic.flats @ root, quadratic.shares[:, left]
            self.root = blas.dgemm(-1.0, free.T, shares, 1.0, self.root.T, overwrite_c=True).T
        squares = np.vecdot(self.root, self.root)
        self.ridge = self.damping + _RIDGE * np.where(squares > 0, squares, squares.max() or 1.0)

    def _descend(self, norm: Function, slope: Array, goal: Goal) -> tuple[int, bool]:
        face, root, value, target = self.face, self.root, norm.value(self.x), -1.0
        totals, work = np.append(0.0, norm.weights.cumsum()), np.empty((3, len(slope) + 1), np.intp)
        fresh = False
        for rounds in range(1, min(goal.iterations, _MOST_ROUNDS) + 1):
            np.copysign(1.0, slope, out=face.signs, where=face.owners == ZERO)
            pulls = face.signs * slope
            self.count, error = split(
                face, self.count, root, self.ridge, totals, pulls, (-pulls).argsort(), work
            )
            self.count = walk(face, self.count, totals)
            # The last rounds are far cheaper than a second call would be.
            target = (goal.reduction / 30) ** 2 * error if target < 0 else target
            new = np.where(face.owners == ZERO, 0.0, face.signs * face.levels[face.owners])
            if error <= max(target, 1e-28 * (slope @ slope)):
                self.x = new
                return rounds, True
            move, new_value = new - self.x, norm.value(new)
            bend = root @ (move @ root) + self.damping * move
            if new_value - value <= (slope - bend / 2) @ move + 1e-14 * value:
                self.x, slope, value, fresh = new, slope - bend, new_value, False
            elif fresh:
                break
            else:  # rounding has worn the inverse out
                (face, self.count), fresh = face_of(root, self.ridge, self.x), True
                self.face = face
            if not goal.settings.time_left:
                break
        return rounds, False
