"""Turning the affine map inside a loss into a design and an offset, without copying the data."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from cvxpen.compiler.affine import Affine, Multiplied, Piece, Unknown
from cvxpen.errors import UnsupportedError
from cvxpen.terms.design import Design
from cvxpen.terms.matrices import Explicit, Matrix, Picked, Stored, dense
from cvxpen.terms.vectors import Array, Indices


class _Part(NamedTuple):
    """Each of `coordinates` multiplies `scale` times a column of the matrix."""

    matrix: Matrix
    coordinates: Indices
    columns: Indices
    scale: Array


def row_factors(value: Affine) -> Array | float:
    """Factors that all of a map's products carry on their rows, for the loss to take over."""
    for source, (rows, index, scale) in value.pieces.items():
        if isinstance(source, Multiplied) and rows is None and _in_order(index, source.size):
            return scale
    return 1.0


def read_design(value: Affine, size: int, counted: Array | None = None) -> tuple[Design, Array]:
    """A and c with ``value = A x + c``, on the rows where `counted` is not zero."""
    if value.curved or value.moving:
        raise UnsupportedError("the argument of the loss is not a fixed affine map")
    counted = np.ones(value.size) if counted is None else counted
    parts, offset = _lazy_parts(value, counted) or ([], value.offset)
    if not parts or np.bincount(np.concatenate([part.coordinates for part in parts])).max() > 1:
        matrix, offset = explicit(value, size)
        parts = [_Part(Stored(matrix), np.arange(size), np.arange(size), np.ones(size))]
    source, scale, edge = np.zeros(size, np.intp), np.zeros(size), 0
    for matrix, coordinates, columns, factors in parts:
        source[coordinates], scale[coordinates] = columns + edge, factors
        edge += matrix.shape[1]
    return Design([part.matrix for part in parts], source, scale, np.zeros(size, np.intp)), offset


def explicit(value: Affine, size: int) -> tuple[Explicit, Array]:
    """A and c with ``value = A x + c``, multiplied out. A is sparse unless it is mostly full."""
    rows, columns, scales = value.triplets()
    matrix, offset = sp.csc_array((scales, (rows, columns)), (value.size, size)), value.offset
    for source, piece in value.pieces.items():
        if isinstance(source, Multiplied):
            rows, index, scales = piece.spelled(value.size)
            picking = sp.csr_array((scales, (rows, index)), (value.size, source.size))
            factor = source.matrix.explicit()
            if source.width > 1:
                factor = sp.kron(factor, sp.eye_array(source.width), format="csr")
            operand, shift = explicit(source.operand, size)
            matrix = matrix + picking @ (factor @ operand)
            offset = offset + picking @ (factor @ shift)
        elif not isinstance(source, Unknown):
            raise UnsupportedError("a map that should be affine is not")
    if sp.issparse(matrix) and 3 * matrix.nnz < value.size * size:
        return sp.csc_array(matrix).sorted_indices(), offset
    return dense(matrix), offset


def _lazy_parts(value: Affine, counted: Array) -> tuple[list[_Part], Array] | None:
    """The parts of a sum of matrices times selections of the variables, or None."""
    parts, offset = [], value.offset
    for source, piece in value.pieces.items():
        if isinstance(source, Unknown):
            parts.append(_direct_part(source, piece, value.size, counted))
            continue
        assert isinstance(source, Multiplied)
        factor, operand, matrix = _common(piece.scale, counted), source.operand, source.matrix
        whole = piece.rows is None and source.size == value.size
        if (
            factor is None
            or source.width > 1
            or not (whole and _in_order(piece.columns, value.size))
        ):
            return None
        if not (entries := _operand_entries(operand)):
            return None
        if np.any(operand.constant):
            offset = offset + factor * matrix.times(operand.offset)
        columns, coordinates, scale = entries
        while isinstance(matrix, Picked):
            columns, matrix = matrix.columns[columns], matrix.base
        parts.append(_Part(matrix, coordinates, columns, factor * scale))
    return parts, offset


def _operand_entries(operand: Affine) -> tuple[Indices, Indices, Array] | None:
    """An operand's rows, coordinates and values, if it only gathers and scales variables."""
    if all(isinstance(source, Unknown) for source in operand.pieces):
        return operand.triplets()
    products = [source for source in operand.pieces if isinstance(source, Multiplied)]
    inner = [p.matrix.explicit() for p in products if isinstance(p.matrix, Stored)]
    nonzeros = sum(int((m != 0).sum()) for m in inner)
    if len(inner) < len(products) or nonzeros > sum(m.shape[1] for m in inner):
        return None
    size = _extent(operand)
    matrix, shift = explicit(Affine(operand.shape, 0.0, operand.pieces), size)
    entries = sp.coo_array(matrix)
    return None if shift.any() else (entries.row, entries.col, entries.data)


def _extent(value: Affine) -> int:
    return max(
        _extent(source.operand) if isinstance(source, Multiplied) else source.first + source.size  # type: ignore[attr-defined]
        for source in value.pieces
    )


def _direct_part(source: Unknown, piece: Piece, n: int, counted: Array) -> _Part:
    """A variable that enters the predictor with no matrix: an intercept, or a signal."""
    first = np.zeros(1, np.intp)
    if source.size == 1 and piece.rows is None:
        factor = _common(piece.scale, counted)
        column = np.ones(n) if factor is not None else np.asarray(piece.scale)
        scale = np.array([1.0 if factor is None else factor])
        return _Part(Stored(column[:, None]), first + source.first, first, scale)
    rows, index, scale = piece.spelled(n)
    used, columns = np.unique(index, return_inverse=True)
    matrix = sp.csc_array((scale, (rows, columns)), (n, len(used)))
    return _Part(Stored(matrix), used + source.first, np.arange(len(used)), np.ones(len(used)))


def _in_order(index: Indices | None, size: int) -> bool:
    return index is None or (len(index) == size and bool((index == np.arange(size)).all()))


def _common(scale: Array | float, counted: Array) -> float | None:
    """The one value that a scale takes, to rounding, on the rows that count."""
    if not isinstance(scale, np.ndarray):
        return scale
    values = scale[counted != 0]
    if len(values) == 0:
        return 0.0
    return float(values[0]) if np.ptp(values) <= 1e-15 * abs(values[0]) else None
