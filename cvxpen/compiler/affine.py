"""Affine maps, kept lazy: selections and scalings of sources, with matrices left as they are."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np

from cvxpen.terms.matrices import Matrix
from cvxpen.terms.vectors import Array, Indices, ranges


class Source:
    """A vector that affine maps draw on. Sources are equal only if they are the same object."""

    size: int
    curved = False  # whether it holds an atom that is not affine
    moving = False  # whether it changes with the path's parameter


class Unknown(Source):
    """The entries of a variable, in C order. They start at `first` among those of all variables."""

    def __init__(self, variable: cp.Variable, first: int) -> None:
        self.variable, self.first, self.size = variable, first, variable.size


class Multiplied(Source):
    """``matrix @ operand``, where the operand has `width` columns."""

    def __init__(self, matrix: Matrix, operand: Affine) -> None:
        self.matrix, self.operand = matrix, operand
        self.width = operand.size // matrix.shape[1]
        self.size = matrix.shape[0] * self.width
        self.curved, self.moving = operand.curved, operand.moving


class Scaled(Source):
    """``lam * operand``."""

    moving = True

    def __init__(self, operand: Affine) -> None:
        self.operand, self.size, self.curved = operand, operand.size, operand.curved


class Applied(Source):
    """The value of an atom that is not affine. Its constant arguments are None."""

    curved = True

    def __init__(self, atom: Any, arguments: list[Affine | None]) -> None:
        self.atom, self.arguments, self.size = atom, arguments, atom.size


class Piece(NamedTuple):
    """``out[rows] += scale * source[columns]``. None stands for 0, 1, 2, ..., unstored."""

    rows: Indices | None = None
    columns: Indices | None = None
    scale: Array | float = 1.0

    def spelled(self, size: int) -> tuple[Indices, Indices, Array]:
        """The three arrays in full, in a map with `size` entries."""
        rows = np.arange(size) if self.rows is None else self.rows
        index = np.arange(len(rows)) if self.columns is None else self.columns
        scale = self.scale if isinstance(self.scale, np.ndarray) else np.full(len(rows), self.scale)
        return rows, index, scale

    def pull_back(self, weights: Array, size: int) -> Array:
        """The adjoint: rows of weights on the map's entries become weights on the source's."""
        weights = (weights if self.rows is None else weights.take(self.rows, axis=1)) * self.scale
        if self.columns is None and weights.shape[1] == size:
            return weights
        if size == 1:
            return weights.sum(axis=1, keepdims=True)
        index = np.arange(weights.shape[1]) if self.columns is None else self.columns
        pulled = np.zeros((len(weights), size))
        add_at(pulled, index, weights)
        return pulled


@dataclass(frozen=True, eq=False)
class Affine:
    """A constant plus a piece of each source. Entries are flattened in C order."""

    shape: tuple[int, ...]
    constant: Array | float
    pieces: dict[Source, Piece]

    @staticmethod
    def of(source: Source, shape: tuple[int, ...]) -> Affine:
        """The whole of a source."""
        return Affine(shape, 0.0, {source: Piece()})

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def curved(self) -> bool:
        return any(source.curved for source in self.pieces)

    @property
    def moving(self) -> bool:
        return any(source.moving for source in self.pieces)

    @property
    def shifted(self) -> bool:
        """Whether the constant is anything but zero."""
        constant = self.constant
        return bool(constant.any() if isinstance(constant, np.ndarray) else constant)

    @property
    def offset(self) -> Array:
        """The constant, with an entry for each of the map's."""
        constant = self.constant
        return constant if isinstance(constant, np.ndarray) else np.full(self.size, constant)

    def times(self, factor: Array | float) -> Affine:
        """Each entry multiplied by its factor."""
        pieces = {
            source: Piece(rows, index, scale * _at(factor, rows))
            for source, (rows, index, scale) in self.pieces.items()
        }
        return Affine(self.shape, self.constant * factor if self.shifted else 0.0, pieces)

    def picked(self, positions: Indices) -> Affine:
        """The entries at these positions, in their shape."""
        flat, pieces = positions.ravel(), {}
        for source, piece in self.pieces.items():
            if piece.rows is None:
                index = flat if piece.columns is None else piece.columns[flat]
                pieces[source] = Piece(None, index, _at(piece.scale, flat))
            else:
                rows, index, scale = piece.spelled(self.size)
                counts = np.bincount(rows, minlength=self.size)
                kept = rows.argsort()[ranges((counts.cumsum() - counts)[flat], counts[flat])]
                rows = np.arange(len(flat)).repeat(counts[flat])
                pieces[source] = Piece(rows, index[kept], scale[kept])
        return Affine(positions.shape, _at(self.constant, flat), pieces)

    def placed(self, targets: Indices, shape: tuple[int, ...]) -> Affine:
        """Each entry added to its target among the entries of a new shape."""
        pieces = {
            source: Piece(targets if rows is None else targets[rows], index, scale)
            for source, (rows, index, scale) in self.pieces.items()
        }
        constant = np.bincount(targets, self.offset, math.prod(shape)) if self.shifted else 0.0
        return Affine(shape, constant, pieces)

    def equals(self, other: Affine) -> bool:
        """Whether the two are spelled alike."""
        return self is other or (
            self.size == other.size
            and self.pieces.keys() == other.pieces.keys()
            and np.array_equal(self.offset, other.offset)
            and all(
                all(map(np.array_equal, p.spelled(self.size), other.pieces[s].spelled(self.size)))
                for s, p in self.pieces.items()
            )
        )

    def selection(self) -> tuple[Indices, Array] | None:
        """If each entry is a multiple of one entry of one variable: which, and the multiple."""
        if not all(isinstance(source, Unknown) for source in self.pieces):
            return None
        if len(self.pieces) == 1 and next(iter(self.pieces.values())).rows is None:
            return self.triplets()[1:]
        rows, columns, scales = self.triplets()
        coordinates = np.zeros(self.size, np.intp)
        coordinates[rows[scales != 0]] = columns[scales != 0]
        if ((coordinates[rows] != columns) & (scales != 0)).any():
            return None
        return coordinates, np.bincount(rows, scales, self.size)

    def triplets(self) -> tuple[Indices, Indices, Array]:
        """The rows, coordinates and values of the part that draws directly on variables."""
        parts = []
        for source, piece in self.pieces.items():
            if isinstance(source, Unknown):
                rows, index, scale = piece.spelled(self.size)
                parts.append((rows, index + source.first if source.first else index, scale))
        if len(parts) == 1:
            return parts[0]
        nothing = np.empty(0, np.intp), np.empty(0, np.intp), np.empty(0)
        rows, columns, scales = map(np.concatenate, zip(nothing, *parts))
        return rows, columns, scales

    def at(self, value_of: Callable[[Source], Array]) -> Array:
        """The entries, given those of each source."""
        total = self.offset
        for source, piece in self.pieces.items():
            rows, index, scale = piece.spelled(self.size)
            total = total + np.bincount(rows, scale * value_of(source)[index], self.size)
        return total


def add(terms: Sequence[Affine], shape: tuple[int, ...]) -> Affine:
    """The sum of maps of one size."""
    gathered: dict[Source, list[Piece]] = {}
    for term in terms:
        for source, piece in term.pieces.items():
            gathered.setdefault(source, []).append(piece)
    size = math.prod(shape)
    pieces = {source: _merge(parts, size) for source, parts in gathered.items()}
    return Affine(shape, sum((term.constant for term in terms), 0.0), pieces)


def stack(terms: Sequence[Affine]) -> Affine:
    """The entries of several maps, end to end."""
    if len(terms) == 1:
        return terms[0]
    sizes = [term.size for term in terms]
    gathered: dict[Source, list[tuple[Piece, int, int]]] = {}
    constant, start = np.zeros(sum(sizes)), 0
    for term, size in zip(terms, sizes):
        if term.shifted:
            constant[start : start + size] = term.constant
        for source, piece in term.pieces.items():
            gathered.setdefault(source, []).append((piece, start, size))
        start += size
    return Affine(constant.shape, constant, {s: _end_to_end(*zip(*p)) for s, p in gathered.items()})


def _end_to_end(pieces: Sequence[Piece], starts: Sequence[int], sizes: Sequence[int]) -> Piece:
    """One piece, from those of maps that have these starts and sizes."""
    picks: list[Any] = [p.columns for p in pieces if p.rows is None and p.columns is not None]
    if len(picks) == len(pieces) and not any(isinstance(p.scale, np.ndarray) for p in pieces):
        # A sum of thousands of norms of slices is laid out at once.
        scale = np.repeat([piece.scale for piece in pieces], sizes)
        return Piece(ranges(np.array(starts), np.array(sizes)), np.concatenate(picks), scale)
    rows, columns, scales = zip(*map(Piece.spelled, pieces, sizes))
    moved = [own + start for own, start in zip(rows, starts)]
    return Piece(*map(np.concatenate, (moved, columns, scales)))


def add_at(out: Array, index: Indices, weights: Array) -> None:
    """``out[:, index] += weights``, with repeats. Most weights are zero in one of their rows."""
    for total, row in zip(out, weights):
        if row.any():
            np.add.at(total, index, row)


def _merge(parts: list[Piece], size: int) -> Piece:
    if len(parts) == 1:
        return parts[0]
    if all(part.rows is None and part.columns is None for part in parts):
        return Piece(scale=sum((part.scale for part in parts), 0.0))
    return Piece(*map(np.concatenate, zip(*(part.spelled(size) for part in parts))))


def _at(values: Array | float, positions: Indices | None) -> Array | float:
    return values[positions] if isinstance(values, np.ndarray) and positions is not None else values
