"""Reading terms as functions with a prox. A new penalty is one rule here."""

from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from cvxpen.compiler.affine import Affine, Applied, Multiplied, Source, add, stack
from cvxpen.compiler.predictor import explicit
from cvxpen.compiler.program import Values
from cvxpen.compiler.reader import Reader
from cvxpen.compiler.terms import Term, Terms
from cvxpen.dsl import private
from cvxpen.dsl.custom import Penalised
from cvxpen.dsl.trees import evaluate, sketch
from cvxpen.errors import UnsupportedError
from cvxpen.terms.matrices import Explicit
from cvxpen.terms.proximal import Function
from cvxpen.terms.proximal.custom import Custom
from cvxpen.terms.proximal.entrywise import Kinks, Squares
from cvxpen.terms.proximal.groups import EuclideanNorms, Groups, MaximumNorms
from cvxpen.terms.proximal.sorted import SortedNorm
from cvxpen.terms.proximal.spectral import LogDet, SpectralNorm
from cvxpen.terms.vectors import Array, boundaries

_LARGEST = 2**28  # entries of a matrix that has to be multiplied out


class Origin(Protocol):
    """The constraints that a function stands for."""

    def residuals(self, function: Any, z: Array) -> Values:
        """Each constraint's expression, given the function's argument."""

    def multipliers(self, function: Any, z: Array, y: Array) -> Values:
        """Each constraint's multiplier, given the function's subgradient."""


@dataclass(frozen=True, eq=False)
class Found:
    """function(matrix @ x + offset)."""

    function: Function
    matrix: Explicit
    offset: Array
    origin: Origin | None = None

    @staticmethod
    def of(function: Function, value: Affine, size: int, origin: Origin | None = None) -> "Found":
        products = (s for s in value.pieces if isinstance(s, Multiplied))
        if any(source.matrix.entries * source.width > _LARGEST for source in products):
            raise UnsupportedError("a matrix outside the loss is too large to multiply out")
        return Found(function, *explicit(value, size), origin)


def read_functions(objective: Terms) -> list[Found]:
    """A function for each term. It moves what belongs to a hinge out of the linear part."""
    alike: dict[Any, list[tuple[Any, Affine]]] = {}
    for term in objective.terms:
        function, argument = _read_term(term, objective)
        if argument.curved or argument.moving:
            raise UnsupportedError(f"{sketch(term.atom)} is not a function of a fixed affine map")
        # Terms of a kind are set end to end, unless that would join sparse rows to dense ones.
        joins = isinstance(function, Kinks | Squares | Groups) and not has_product(argument)
        alike.setdefault(type(function) if joins else term, []).append((function, argument))
    size = objective.reader.size
    return [
        Found.of(_joined([f for f, _ in parts]), stack([a for _, a in parts]), size)
        for parts in alike.values()
    ]


def has_product(value: Affine) -> bool:
    """Whether a map draws on a matrix product with more than a few entries."""
    return any(isinstance(s, Multiplied) and s.matrix.entries > 1000 for s in value.pieces)


def _joined(functions: list[Any]) -> Function:
    joined = replace(functions[0], weights=np.concatenate([f.weights for f in functions], axis=-1))
    if isinstance(joined, Groups):
        return replace(joined, starts=boundaries(np.concatenate([f.sizes for f in functions])))
    return joined if len(functions) > 1 else functions[0]


def _read_term(term: Term, objective: Terms) -> tuple[Function, Affine]:
    atom, argument, weights = term.atom, term.argument, term.weights
    if term.kind == "abs":
        lean = _lean(term, objective.reader)
        if np.any(lean):
            objective.add(argument, -lean * weights)
        return Kinks(np.stack([weights * (1 - lean), weights * (1 + lean)], axis=1)), argument
    if term.kind == "square":
        return Squares(weights), _unsigned(argument) or argument
    if term.kind == "norm2":
        assert term.starts is not None
        return EuclideanNorms(weights, term.starts), _unsigned(argument) or argument
    if argument.pieces and (found := _read_atom(atom, argument, weights, objective.reader)):
        return found
    raise UnsupportedError(f"the term {sketch(atom)} has no known prox")


def _read_atom(
    atom: Any, argument: Affine, weights: Array, reader: Reader
) -> tuple[Function, Affine] | None:
    inside, shape = _unsigned(argument), atom.args[0].shape
    if isinstance(atom, private.NormInf) or (isinstance(atom, private.Max) and inside):
        order = reader.reduction(atom).ravel().argsort(kind="stable")
        starts = boundaries(np.full(atom.size, argument.size // atom.size))
        return MaximumNorms(weights, starts), (inside or argument).picked(order)
    if atom.size > 1:
        return None
    if isinstance(atom, private.SumLargest) and inside:
        return SortedNorm(weights * np.clip(atom.k - np.arange(inside.size), 0, 1)), inside
    if isinstance(atom, private.Dotsort) and inside:
        given = np.sort(np.ravel(evaluate(atom.args[1], {})))[::-1]
        ranks = np.pad(given, (0, inside.size - len(given)))
        return (SortedNorm(weights * ranks), inside) if given[-1] >= 0 else None
    if isinstance(atom, private.NormNuc | private.SigmaMax) and len(shape) == 2:
        counted = min(shape) if isinstance(atom, private.NormNuc) else 1
        return SpectralNorm(weights * (np.arange(min(shape)) < counted), shape), argument
    if isinstance(atom, private.LogDet):
        return LogDet(-weights[:, 0]), argument
    if isinstance(atom, Penalised):
        own = atom.penalty
        return Custom(
            weights[:, 0], own.name, shape, atom.value_at, own.prox, own.dual_norm
        ), argument
    return None


def _unsigned(value: Affine) -> Affine | None:
    """If a map is |z|, entry by entry: z."""
    if len(value.pieces) != 1 or np.any(value.constant):
        return None
    ((source, piece),) = value.pieces.items()
    if not (isinstance(source, Applied) and isinstance(source.atom, private.Abs)):
        return None
    _, index, scale = piece.spelled(value.size)
    if piece.rows is not None or (scale < 0).any() or source.arguments[0] is None:
        return None
    return source.arguments[0].picked(index).times(scale)


def _lean(term: Term, reader: Reader) -> Array | float:
    """max(a, b) was read as |a - b|/2 + (a + b)/2. The share of a - b in that linear part."""
    if not isinstance(term.atom, private.Maximum | private.Minimum):
        return 0.0
    shape = term.atom.shape
    both = add([reader.broadcast(argument, shape) for argument in term.atom.args], shape)

    def sample(source: Source) -> Array:
        return 2 + np.cos(np.arange(source.size) + source.size)

    along, across = (Affine(shape, 0.0, m.pieces).at(sample) for m in (both, term.argument))
    lean = np.clip(along / np.where(across == 0, np.inf, across), -1.0, 1.0).round(14)
    return lean if isinstance(term.atom, private.Maximum) else -lean
