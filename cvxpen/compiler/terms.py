"""A weighted sum of atoms, with each atom's many spellings reduced to one."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cvxpen.compiler.affine import Affine, Applied, Multiplied, Scaled, Source, add
from cvxpen.compiler.reader import Lam, Reader
from cvxpen.dsl import private
from cvxpen.dsl.atoms import GroupNorms
from cvxpen.dsl.trees import evaluate
from cvxpen.terms.vectors import Array, Indices

FIXED = np.array([1.0, 0.0])  # a weight that does not move with lam


@dataclass(frozen=True, eq=False)
class Term:
    """Σ_i weights_i · f(argument)_i, where f is given by `kind`.

    "square" and "abs" act on each entry, and "norm2" on each run of entries from ``starts[i]``.
    For "atom", f is the CVXPY atom itself. The weights have two rows: a fixed part, and a part
    that is multiplied by lam. `atom` is always the user's node that the term came from.
    """

    kind: str
    argument: Affine
    weights: Array
    atom: Any
    starts: Indices | None = None


@dataclass
class Terms:
    """A constant, a linear function of variables and products, and a list of terms.

    As in `Term`, the constant and all weights have a fixed row and a row for lam.
    """

    reader: Reader
    constant: Array = field(default_factory=lambda: np.zeros(2))
    linear: dict[Source, Array] = field(default_factory=dict)
    terms: list[Term] = field(default_factory=list)

    def add(self, value: Affine, weights: Array) -> None:
        """Add the weighted sum of a map's entries."""
        if value.shifted:
            self.constant = self.constant + weights @ value.offset
        for source, piece in value.pieces.items():
            pulled = piece.pull_back(weights, source.size)
            if isinstance(source, Applied):
                self._add_atom(source, pulled)
            elif isinstance(source, Scaled):
                self.add(source.operand, np.array([pulled[1], pulled[0]]))
            elif isinstance(source, Lam):
                self.constant = self.constant + pulled[::-1, 0]
            elif isinstance(source, Multiplied) and (source.curved or source.moving):
                self.add(source.operand, pull_through(source, pulled))
            elif source in self.linear:
                self.linear[source] = self.linear[source] + pulled
            else:
                self.linear[source] = pulled

    def linear_coefficients(self) -> tuple[Array, Array]:
        """The constant, and the linear part as a coefficient for each entry of each variable."""
        flat = Terms(self.reader, self.constant, dict(self.linear))
        coefficients = np.zeros((2, self.reader.size))
        while flat.linear:
            source: Any
            source, weights = flat.linear.popitem()
            if not isinstance(source, Multiplied):
                coefficients[:, source.first : source.first + source.size] += weights
            elif weights.any():
                flat.add(source.operand, pull_through(source, weights))
        return flat.constant, coefficients

    def _add_atom(self, source: Applied, weights: Array) -> None:
        atom, argument = source.atom, source.arguments[0]
        extreme = isinstance(atom, private.Maximum | private.Minimum) and len(atom.args) == 2
        if extreme and all(arg.is_affine() for arg in atom.args):
            self._add_extreme(atom, weights)
        elif argument is None or any(source.arguments[1:]):
            self.terms.append(Term("atom", Affine((0,), 0.0, {}), weights, atom))
        elif isinstance(atom, private.Abs):
            self._add_entries("abs", atom, argument, weights)
        elif isinstance(atom, private.Norm1):
            self._add_entries("abs", atom, argument, self._spread(atom, weights))
        elif isinstance(atom, private.Power) and atom.p.value in (1, 2):
            kind = "square" if atom.p.value == 2 else "linear"
            self._add_entries(kind, atom, argument, weights)
        elif (
            isinstance(atom, private.QuadOverLin)
            and (divisor := evaluate(atom.args[1], {}).item()) > 0
        ):
            self._add_entries("square", atom, argument, self._spread(atom, weights) / divisor)
        elif isinstance(atom, private.Pnorm) and atom.p == 2:
            self._add_norms(atom, argument, weights)
        elif isinstance(atom, GroupNorms):
            self.terms.append(
                Term("norm2", argument.picked(atom.members), weights, atom, atom.starts)
            )
        else:
            self.terms.append(Term("atom", argument, weights, atom))

    def _spread(self, atom: Any, weights: Array) -> Array:
        """The weights of a reduction's entries, repeated for the entries that went into each."""
        if atom.size == 1:
            return weights.repeat(atom.args[0].size, axis=1)
        return weights[:, self.reader.reduction(atom).ravel()]

    def _add_entries(self, kind: str, atom: Any, argument: Affine, weights: Array) -> None:
        if kind == "linear" or (kind == "abs" and argument.curved and atom.args[0].is_nonneg()):
            return self.add(argument, weights)
        source, piece = next(iter(argument.pieces.items()))
        alone = len(argument.pieces) == 1 and piece.rows is None and not argument.shifted
        if kind == "square" and alone and isinstance(source, Applied) and source.arguments[0]:
            inner, pulled = source.atom, piece.pull_back(weights * piece.scale, source.size)
            if isinstance(inner, private.Abs) or (
                isinstance(inner, private.Norm1) and inner.args[0].size == 1
            ):
                return self._add_entries(kind, inner, source.arguments[0], pulled)
            if isinstance(inner, private.Pnorm) and inner.p == 2:
                return self._add_entries(
                    kind, atom, source.arguments[0], self._spread(inner, pulled)
                )
        self.terms.append(Term(kind, argument, weights, atom))

    def _add_norms(self, atom: Any, argument: Affine, weights: Array) -> None:
        if (count := weights.shape[1]) > 1:
            argument = argument.picked(self.reader.reduction(atom).ravel().argsort(kind="stable"))
        starts = np.arange(0, argument.size + 1, argument.size // count)
        self.terms.append(Term("norm2", argument, weights, atom, starts))

    def _add_extreme(self, atom: Any, weights: Array) -> None:
        """max(a, b) = (a + b)/2 + |a - b|/2, and min(a, b) likewise with a minus."""
        a, b = (self.reader.broadcast(arg, atom.shape) for arg in atom.args)
        self.add(add([a, b], atom.shape), weights / 2)
        half = 0.5 if isinstance(atom, private.Maximum) else -0.5
        self.terms.append(Term("abs", add([a, b.times(-1.0)], atom.shape), half * weights, atom))


def pull_through(product: Multiplied, weights: Array) -> Array:
    """Rows of weights on a product's entries, as weights on its operand's."""
    count, (n, p) = len(weights), product.matrix.shape
    runs = weights.reshape(count, n, product.width).transpose(0, 2, 1).reshape(-1, n)
    pulled = product.matrix.correlate(runs).reshape(count, product.width, p)
    return pulled.transpose(0, 2, 1).reshape(count, -1)
