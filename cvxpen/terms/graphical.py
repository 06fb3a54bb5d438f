"""The graphical lasso as numbers, and its split into independent blocks."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cvxpen.terms.blocks import pack, submatrix
from cvxpen.terms.compiled import bare_kernel, kernel
from cvxpen.terms.packed import Packed
from cvxpen.terms.rows import find_large
from cvxpen.terms.vectors import EPS, Array, Indices, aligned

_TILE = 64
_WHOLE = 128  # Up to this size, looking for components costs more than it saves.


@dataclass(frozen=True, eq=False)
class Graphical:
    """Minimise -log det Θ + tr(SΘ) + Σ_ij Λ_ij |Θ_ij| over positive definite Θ.

    All arrays are C-ordered float64, and are never written to.

    Attributes:
        S: Symmetric up to rounding. Its diagonal is not read.
        variances: S_ii + Λ_ii, since Θ_ii > 0 makes the diagonal's penalty linear.
        penalty: Λ off the diagonal, where infinity forces a zero. It is symmetric, or else
            one constant row that stands for all p.
        labels: What errors call the variables.
    """

    S: np.ndarray
    variances: np.ndarray
    penalty: np.ndarray
    labels: np.ndarray

    def __post_init__(self) -> None:
        # The caller's arrays may be read-only, and Numba would compile a second set of kernels.
        if self.S.flags.writeable or self.penalty.flags.writeable:
            vars(self).update(S=_read_only(self.S), penalty=_read_only(self.penalty))

    def __len__(self) -> int:
        return len(self.S)

    @property
    def is_penalised(self) -> bool:
        """Whether any entry off the diagonal is penalised or forced to zero."""
        return bool(np.count_nonzero(self.penalty) > np.count_nonzero(self.penalty.diagonal()))

    @cached_property
    def saturation(self) -> float:
        """max |S_ij| / Λ_ij over i ≠ j. Multiplying Λ by this much leaves no edge."""
        return _saturation(self.S, self.penalty)

    @cached_property
    def components(self) -> np.ndarray:
        """A label for each variable, shared where |S_ij| > Λ_ij. The optimum links no others."""
        labels = np.arange(len(self), dtype=np.int32)
        _link(self.S, self.penalty, labels)
        return labels

    @cached_property
    def blocks(self) -> list[np.ndarray]:
        """Sets of variables that can be solved apart, the largest first."""
        return pack(self.components) if len(self) > _WHOLE else [np.arange(len(self))]

    @property
    def stack(self) -> "Stack":
        """This problem alone."""
        return Stack(self.S[None], self.variances[None], self.penalty[None], self.labels)

    def restrict(self, block: np.ndarray) -> "Graphical":
        """The problem on an increasing subset of the variables."""
        if len(block) == len(self):
            return self
        shared = len(self.penalty) == 1
        penalty = self.penalty[:, : len(block)].copy() if shared else submatrix(self.penalty, block)
        return Graphical(
            submatrix(self.S, block), self.variances[block], penalty, self.labels[block]
        )

    def clip(self, guess: np.ndarray, diagonal: np.ndarray) -> np.ndarray:
        """The symmetric W with |W - S| ≤ Λ and this diagonal that is nearest to a guess.

        The guess may have columns to spare.
        """
        W = aligned(*self.S.shape)
        clip_into(self.S, self.penalty, np.ascontiguousarray(guess), diagonal, W)
        return W

    def pin(self, W: np.ndarray, precision: Packed) -> None:
        """Set W_ij to S_ij + Λ_ij sign(Θ_ij) wherever Θ has an entry."""
        pin_into(self.S, self.penalty, self.variances, *precision, W)

    def cost(self, precision: Packed) -> tuple[float, float]:
        """tr(SΘ) + Σ Λ_ij |Θ_ij|, and the sum of the sizes of the entries' shares in it."""
        return cost_of(self.S, self.penalty, self.variances, *precision)


class Stack(NamedTuple):
    """Problems on the same variables, a layer to each. S or Λ may have one layer for all."""

    S: Array
    variances: Array
    penalty: Array
    labels: np.ndarray

    @staticmethod
    def of(S: Array, variances: Array, penalty: Array, labels: np.ndarray) -> "Stack":
        """From arrays that lack their first axis if all the problems share them."""
        S, penalty = (_read_only(matrix.reshape(-1, *matrix.shape[-2:])) for matrix in (S, penalty))
        return Stack(S, variances, penalty, labels)

    def at(self, k: int) -> Graphical:
        S, variances, penalty, labels = self
        return Graphical(S[k % len(S)], variances[k], penalty[k % len(penalty)], labels)


def is_symmetric(matrix: np.ndarray) -> bool:
    """Whether a C-ordered square matrix equals its transpose but for the last bits."""
    return _count_asymmetric(_read_only(matrix)) == 0


def _read_only(array: np.ndarray) -> np.ndarray:
    view = array.view()
    view.setflags(write=False)
    return view


@kernel
def _count_asymmetric(matrix: np.ndarray) -> int:
    count, mirror = 0, np.empty(_TILE)
    for first in range(0, len(matrix), _TILE):
        last = min(first + _TILE, len(matrix))
        for j in range(last):
            row = matrix[j, first:last]
            for i in range(len(row)):  # With the strided loads kept apart, the rest vectorises.
                mirror[i] = matrix[np.uint64(first + i), j]
            for i in range(len(row)):
                count += abs(row[i] - mirror[i]) > 4 * EPS * abs(row[i])
    return count


@bare_kernel
def clip_into(S: Array, penalty: Array, guess: Array, diagonal: Array, W: Array) -> None:
    """`Graphical.clip`, for kernels."""
    for first in range(0, len(S), _TILE):
        last = min(first + _TILE, len(S))
        for i in range(first, last):
            s, limits, given, row = S[i], penalty[i if len(penalty) > 1 else 0], guess[i], W[i]
            for j in range(i):
                row[j] = max(s[j] - limits[j], min(given[j], s[j] + limits[j]))
            row[i] = diagonal[i]
        for j in range(last):
            for i in range(np.uint64(max(first, j + 1)), np.uint64(last)):
                W[j, i] = W[i, j]


@bare_kernel
def pin_into(
    S: Array,
    penalty: Array,
    variances: Array,
    starts: Indices,
    columns: Indices,
    values: Array,
    W: Array,
) -> None:
    """`Graphical.pin`, for kernels."""
    for i in range(len(S)):
        row, limits = S[i], penalty[i if len(penalty) > 1 else 0]
        for a in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
            j = columns[a]
            W[i, j] = row[j] + math.copysign(limits[j], values[a])
        W[i, i] = variances[i]


@bare_kernel
def cost_of(
    S: Array, penalty: Array, variances: Array, starts: Indices, columns: Indices, values: Array
) -> tuple[float, float]:
    """`Graphical.cost`, for kernels."""
    total = size = 0.0
    for i in range(len(S)):
        row, limits, own = S[i], penalty[i if len(penalty) > 1 else 0], 0.0
        for a in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
            j = columns[a]
            slope = variances[i] if i == j else row[j] + math.copysign(limits[j], values[a])
            own, size = own + slope * values[a], size + abs(slope * values[a])
        total += own
    return total, size


@kernel
def _saturation(S: np.ndarray, penalty: np.ndarray) -> float:
    most = 0.0
    for i in range(len(S)):
        row, limits = S[i], penalty[i if len(penalty) > 1 else 0]
        for j in range(i):
            if abs(row[j]) > most * limits[j] or (most == 0 and row[j] != 0):
                most = abs(row[j]) / limits[j]
    return most


@kernel
def _link(S: np.ndarray, penalty: np.ndarray, labels: np.ndarray) -> None:
    excess, linked = np.empty(len(S)), np.empty(len(S), np.uint32)
    for i in range(len(S)):
        row, limits = S[i], penalty[i if len(penalty) > 1 else 0]
        for j in range(i):
            excess[j] = abs(row[j]) > limits[j]
        for j in linked[: find_large(excess[:i], 0.0, linked)]:
            if labels[j] != labels[i]:
                old, new = labels[i], labels[j]
                for k in range(i + 1):
                    labels[k] = new if labels[k] == old else labels[k]
