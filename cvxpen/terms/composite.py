"""A smooth loss, plus any number of functions with a prox, each of an affine map."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from cvxpen.terms.hessian import Hessian
from cvxpen.terms.maps import Map
from cvxpen.terms.proximal import Function
from cvxpen.terms.proximal.composed import Composed
from cvxpen.terms.smooth import Expansion, Smooth
from cvxpen.terms.vectors import Array, Indices


class Block(NamedTuple):
    """function(B x + c)."""

    function: Function
    map: Map


@dataclass(frozen=True, eq=False)
class Composite:
    """Minimise smooth(x) + Σ squares + tilt'x + direct(x) + Σ coupled.

    `direct` has one prox for all its terms. Each coupled block needs a multiplier of its own.
    Weights have a fixed row and a row for lam until `at` adds them up.
    """

    smooth: Smooth | None
    squares: list[Block]
    tilt: Array
    direct: Composed
    coupled: list[Block]
    memo: dict[str, Any] = field(default_factory=dict)  # of what is the same at every lam

    @property
    def size(self) -> int:
        return self.direct.size

    @property
    def quadratic(self) -> bool:
        return self.smooth is None or self.smooth.loss.quadratic()

    def at(self, lam: float) -> "Composite":
        """The problem at one value of the path's parameter."""
        squares, coupled = (
            [Block(f.at(lam), rows) for f, rows in blocks]
            for blocks in (self.squares, self.coupled)
        )
        memo = {} if any(f.weights[1].any() for f, _ in self.squares) else self.memo
        tilt = self.tilt[0] + lam * self.tilt[1]
        return Composite(self.smooth, squares, tilt, self.direct.at(lam), coupled, memo)

    def origin(self) -> "Point":
        """The point at which everything is zero, or as near to it as `direct` allows."""
        return self.near(np.zeros(self.size))

    def near(self, x: Array) -> "Point":
        """The closest point that `direct` allows, with multipliers of zero."""
        return Point(
            self, self.direct.projected(x), [np.zeros(rows.height) for _, rows in self.coupled]
        )

    def hessian(self, point: "Point", coordinates: Indices, damping: float = 0.0) -> Hessian:
        """The smooth part's curvature. The last is kept, with its Gram matrix, while it serves."""
        key = "whole" if len(coordinates) == self.size else "part"
        kept = self.memo.get(key)
        same = kept is not None and np.array_equal(kept.coordinates, coordinates)
        if kept and same and (self.quadratic or kept.is_close(point.expansion, damping)):
            return kept
        squares = [(rows.restricted(coordinates), 2 * f.weights) for f, rows in self.squares]
        loss = self.smooth, point.expansion, point.norms[coordinates]
        self.memo[key] = Hessian(*loss, squares, coordinates, damping)
        return self.memo[key]

    @cached_property
    def loose(self) -> "Loose | None":
        """The directions that `direct` leaves free, if they are few enough to treat one by one."""
        labels, kept = self.direct.flat_labels, self.memo.get("loose")
        if kept is None or not np.array_equal(kept[0], labels):
            kept = self.memo["loose"] = labels, self._loose()
        return kept[1]

    def _loose(self) -> "Loose | None":
        flats = self.direct.flats
        if flats is None or len(flats) > max(32, self.size // 4):
            return None
        columns, used = flats, np.flatnonzero(flats.any(axis=0))
        if self.smooth and len(flats) > 2:
            columns = flats[:, used] @ self.smooth.columns(used)
        elif self.smooth:  # one may span every column, which it would be a waste to copy
            columns = np.array([self.smooth.times(flat) for flat in flats])
        images = [(rows.matrix @ flats.T).T for _, rows in self.squares + self.coupled]
        reached = np.zeros(len(flats), bool)
        for image, (_, rows) in zip(images, self.squares + self.coupled):
            reached |= (np.abs(image) > 1e-13 * rows.row_norms).any(axis=1)
        return Loose(flats, columns, images[len(self.squares) :], reached)


class Loose(NamedTuple):
    """Orthonormal directions, one to a row, and their images in the loss and the coupled blocks."""

    flats: Array
    columns: Array
    images: list[Array]
    reached: Array  # whether anything but the loss depends on each


@dataclass(frozen=True, eq=False)
class Point:
    """A primal point, a multiplier for each coupled block, and what follows from them."""

    problem: Composite
    x: Array
    duals: list[Array]

    @cached_property
    def expansion(self) -> Expansion | None:
        smooth = self.problem.smooth
        return smooth.expand(smooth.offset + smooth.times(self.x)) if smooth else None

    @cached_property
    def scores(self) -> Array:
        """Minus the gradient of the loss."""
        smooth, expansion = self.problem.smooth, self.expansion
        return smooth.correlate(expansion.residual) if smooth and expansion else 0 * self.x

    @cached_property
    def norms(self) -> Array:
        """The length of each column, as far as the loss feels it here."""
        smooth, expansion = self.problem.smooth, self.expansion
        return smooth.felt_norms(expansion) if smooth and expansion else 0 * self.x

    @cached_property
    def descent(self) -> Array:
        """Minus the gradient of all that is smooth."""
        descent = self.scores - self.problem.tilt
        for f, rows in self.problem.squares:
            descent -= rows.transposed @ (2 * f.weights * rows(self.x))
        return descent

    def pull(self, duals: list[Array]) -> Array:
        """What is left for a subgradient of `direct` to balance, given these multipliers."""
        blocks = zip(self.problem.coupled, duals)
        return self.descent - sum(rows.transposed @ y for (_, rows), y in blocks)

    @cached_property
    def arguments(self) -> list[Array]:
        return [rows(self.x) for _, rows in self.problem.coupled]

    @cached_property
    def smooth_value(self) -> float:
        """The loss and the squares."""
        loss = self.expansion.value if self.expansion else 0.0
        return loss + sum(f.value(rows(self.x)) for f, rows in self.problem.squares)

    @cached_property
    def summands(self) -> list[float]:
        """Of the objective: the smooth part, the tilt, `direct`, and each coupled block."""
        problem = self.problem
        coupled = [f.value(z) for (f, _), z in zip(problem.coupled, self.arguments)]
        tilt = float(problem.tilt @ self.x)
        return [self.smooth_value, tilt, problem.direct.value(self.x), *coupled]

    @property
    def objective(self) -> float:
        return float(sum(self.summands))

    def on(self, problem: Composite) -> "Point":
        """The same point of the problem at another lam, without reading the data again."""
        point = replace(self, problem=problem)
        vars(point).update(expansion=self.expansion, scores=self.scores, norms=self.norms)
        return point
