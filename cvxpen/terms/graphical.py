"""The graphical lasso as numbers, and its split into independent blocks."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cvxpen.terms.blocks import pack, submatrix
from cvxpen.terms.compiled import kernel
from cvxpen.terms.packed import Packed
from cvxpen.terms.rows import aligned, find_large
from cvxpen.terms.vectors import EPS

_TILE = 64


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
        for name in "S", "penalty":
            object.__setattr__(self, name, _read_only(getattr(self, name)))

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
        return pack(self.components)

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
        """The symmetric W with |W - S| ≤ Λ and this diagonal that is nearest to a guess."""
        W = aligned(*self.S.shape)
        _clip(self.S, self.penalty, _read_only(np.ascontiguousarray(guess)), W)
        np.fill_diagonal(W, diagonal)
        return W

    def align(self, guess: np.ndarray, precision: Packed) -> np.ndarray:
        """As ``clip``, but with W_ij = S_ij + Λ_ij sign(Θ_ij) wherever Θ has an entry."""
        W = self.clip(guess, self.variances)
        W.ravel()[precision.cells] = _slopes(self.S, self.penalty, self.variances, precision)
        return W

    def costs(self, precision: Packed) -> np.ndarray:
        """Each stored entry's share of tr(SΘ) + Σ Λ_ij |Θ_ij|."""
        return _slopes(self.S, self.penalty, self.variances, precision) * precision.values


def is_symmetric(matrix: np.ndarray) -> bool:
    """Whether a C-ordered square matrix equals its transpose but for the last bits."""
    return _count_asymmetric(_read_only(matrix)) == 0


def _read_only(array: np.ndarray) -> np.ndarray:
    view = array.view()
    view.flags.writeable = False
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


@kernel
def _clip(S: np.ndarray, penalty: np.ndarray, guess: np.ndarray, W: np.ndarray) -> None:
    for first in range(0, len(S), _TILE):
        last = min(first + _TILE, len(S))
        for i in range(first, last):
            s, limits, given, row = S[i], penalty[i if len(penalty) > 1 else 0], guess[i], W[i]
            for j in range(i):
                row[j] = max(s[j] - limits[j], min(given[j], s[j] + limits[j]))
        for j in range(last):
            for i in range(np.uint64(max(first, j + 1)), np.uint64(last)):
                W[j, i] = W[i, j]


@kernel
def _slopes(S: np.ndarray, penalty: np.ndarray, variances: np.ndarray, at: Packed) -> np.ndarray:
    """S + Λ sign(Θ) at each entry of Θ."""
    slopes = np.empty(len(at.values))
    for i in range(len(S)):
        row, limits = S[i], penalty[i if len(penalty) > 1 else 0]
        for a in range(at.starts[i], at.starts[i + 1]):
            j = at.columns[a]
            slopes[a] = variances[i] if i == j else row[j] + math.copysign(limits[j], at.values[a])
    return slopes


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
