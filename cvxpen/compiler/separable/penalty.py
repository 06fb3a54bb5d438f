"""Gathering absolute values, squares and norms of coordinates into one separable penalty."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from cvxpen.compiler.affine import add_at, stack
from cvxpen.compiler.separable.bounds import Box
from cvxpen.compiler.terms import Term
from cvxpen.dsl.trees import sketch
from cvxpen.errors import UnsupportedError
from cvxpen.terms.separable import Separable
from cvxpen.terms.vectors import Array, Indices, boundaries


@dataclass
class Weights:
    """A separable penalty on the variables' entries x, each weight with a fixed and a lam row.

    The norm of a group is taken of ``unit * x``. An entry in no group has the group -1.
    """

    constant: Array
    tilt: Array
    l1: Array = field(init=False)
    ridge: Array = field(init=False)

    def __post_init__(self) -> None:
        self.l1, self.ridge = np.zeros((2, *self.tilt.T.shape)).mT  # laid out as kernels take them
        self.unit = np.ones(self.tilt.shape[1])
        self.group = np.full(self.tilt.shape[1], -1)
        self.weight = np.zeros((2, 0))

    def add_terms(self, terms: list[Term]) -> None:
        """Add terms of single coordinates, or say which one is not."""
        for kind, add in (
            ("abs", self._add_abs),
            ("square", self._add_square),
            ("norm2", self._add_norms),
        ):
            if alike := [term for term in terms if term.kind == kind]:
                argument = stack([term.argument for term in alike])
                selected = argument.selection()
                if selected is None or (kind != "square" and argument.shifted):
                    raise _blocked(alike)
                weights = np.concatenate([term.weights for term in alike], axis=1)
                add(alike, *selected, argument.offset, weights)
        for term in terms:
            if term.kind == "atom":
                raise UnsupportedError(
                    f"the term {sketch(term.atom)} is not a known loss or penalty"
                )

    def _add_abs(
        self, terms: list[Term], at: Indices, scale: Array, shift: Array, weights: Array
    ) -> None:
        add_at(self.l1, at, weights * np.abs(scale))

    def _add_square(
        self, terms: list[Term], at: Indices, scale: Array, shift: Array, weights: Array
    ) -> None:
        add_at(self.ridge, at, weights * (2 * scale**2))
        if shift.any():
            add_at(self.tilt, at, 2 * weights * scale * shift)
            self.constant = self.constant + weights @ shift**2

    def _add_norms(
        self, terms: list[Term], at: Indices, scale: Array, shift: Array, weights: Array
    ) -> None:
        sizes = np.concatenate([term.starts[1:] - term.starts[:-1] for term in terms])  # type: ignore[index]
        group, size = np.arange(len(sizes)).repeat(sizes), len(self.unit)
        counted = (scale != 0) & ((weights[0] != 0) | (weights[1] != 0))[group]
        at, scale, group = at[counted], scale[counted], group[counted]
        self.group[at] = group
        if len(shared := at[self.group[at] != group]):
            raise UnsupportedError(f"the norms overlap: entry {shared[0]} is in more than one")
        members = np.flatnonzero(self.group >= 0)
        unit = np.sqrt(np.bincount(at, scale**2, size))
        alone = np.bincount(self.group[members], minlength=len(sizes))[self.group[members]] == 1
        single, grouped = members[alone], members[~alone]
        self.l1[:, single] += weights[:, self.group[single]] * unit[single]
        self.group[single], self.unit[grouped], self.weight = -1, unit[grouped], weights

    def arrange(self, lower: Array, upper: Array) -> tuple[Indices, Separable]:
        """An order that makes groups consecutive, and the penalty on ``(unit * x)[order]``."""
        l1, tilt, size = self.l1, self.tilt, len(self.unit)
        if tilt.any():
            # On a half-line a rising linear term is an absolute value, whose dual is simpler.
            side = (lower >= 0) * 1.0 - (upper <= 0)
            folded = (side != 0) & (l1 + side * tilt >= 0).all(axis=0)
            l1, tilt = l1 + side * tilt * folded, tilt * ~folded
        else:
            tilt = np.zeros((size, 2)).T
        if not self.weight.size:
            starts = np.arange(size + 1)
            given = map(np.ascontiguousarray, (l1.T, self.ridge.T, tilt.T, lower, upper))
            return starts[:-1], Separable(starts, np.zeros((size, 2)), *given)
        fields = [l1, self.ridge, tilt, lower, upper]
        if (unit := self.unit).min() < 1 or unit.max() > 1:
            fields = [l1 / unit, self.ridge / unit**2, tilt / unit, lower * unit, upper * unit]
        label = np.where(self.group < 0, self.weight.shape[1] + np.arange(size), self.group)
        order, sizes = label.argsort(kind="stable"), np.bincount(label)
        used = np.flatnonzero(sizes)
        weight = np.vstack([self.weight.T, (0.0, 0.0)]).take(used, axis=0, mode="clip")
        ordered = (field.T.take(order, axis=0) for field in fields)
        return order, Separable(boundaries(sizes[used]), weight, *ordered)

    def excess(self, x: Array, scores: Array, lam: float) -> Array:
        """The part of the loss's pull that no subgradient of the penalty at x takes up."""
        mix = np.array([1.0, lam])
        l1, pull = mix @ self.l1, scores - mix @ self.tilt - mix @ self.ridge * x
        lengths = self._lengths(self.unit * x)
        weight = np.append(mix @ self.weight, 0.0)[self.group]
        pull -= weight * self.unit**2 * x / np.where(lengths > 0, lengths, 1.0)
        return pull - np.where(x == 0, np.clip(pull, -l1, l1), l1 * np.sign(x))

    def pinned(
        self, x: Array, scores: Array, lam: float, box: Box, slack: float
    ) -> NDArray[np.bool_]:
        """The entries of a solution that a kink or a bound holds with room to spare."""
        mix, excess = np.array([1.0, lam]), self.excess(x, scores * (1 + slack), lam)
        blocked = np.where(excess > 0, x == box.upper, x == box.lower)
        weight = np.append(mix @ self.weight, 0.0)[self.group]
        out = self._lengths(np.where(blocked, 0.0, excess) / self.unit) < weight
        return blocked | ((x == 0) & ((excess == 0) | (out & (self._lengths(x) == 0))))

    def _lengths(self, x: Array) -> Array:
        """For each entry, the length of x on its group."""
        return np.sqrt(np.bincount(self.group + 1, x**2))[self.group + 1]


def _blocked(terms: list[Term]) -> UnsupportedError:
    for term in terms:
        if term.argument.selection() is None:
            return UnsupportedError(f"the term {sketch(term.atom)} couples several coefficients")
    shifted = next(term for term in terms if term.argument.shifted)
    return UnsupportedError(
        f"the term {sketch(shifted.atom)} shrinks towards a point other than zero"
    )
