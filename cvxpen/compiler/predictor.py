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
    """Each of `coordinates` multiplies `scale` times a column of the matrix, in one block."""

    matrix: Matrix
    coordinates: Indices
    columns: Indices
    scale: Array
    block: Indices | int = 0


def row_factors(value: Affine) -> Array | float:
    """Factors that all of a map's products carry on their rows, for the loss to take over."""
    for source, (rows, index, scale) in value.pieces.items():
        if isinstance(source, Multiplied) and rows is None and in_order(index, source.size):
            return scale
    return 1.0


def by_response(value: Affine) -> Indices | None:
    """For a product with several columns, the order that puts each column's entries in one run."""
    for source, piece in value.pieces.items():
        whole = piece.rows is None and source.size == value.size
        if whole and isinstance(source, Multiplied) and source.width > 1:
            rows, columns = np.divmod(piece.spelled(value.size)[1], source.width)
            return np.lexsort((rows, columns))
    return None


def read_design(value: Affine, size: int, counted: Array | None = None) -> tuple[Design, Array]:
    """A and c with ``value = A x + c``, on the rows where `counted` is not zero.

    Runs of entries that each have coordinates of their own become the design's blocks.
    """
    if value.curved or value.moving:
        raise UnsupportedError("the argument of the loss is not a fixed affine map")
    counted = np.ones(value.size) if counted is None else counted
    parts, offset = _lazy_parts(value, counted) or ([], value.offset)
    if (
        not parts
        or np.bincount(np.concatenate([part.coordinates for part in parts])).max(initial=0) > 1
    ):
        matrix, offset = explicit(value, size)
        parts = [_Part(Stored(matrix), np.arange(size), np.arange(size), np.ones(size))]
    (source, block), scale, edge = np.zeros((2, size), np.intp), np.zeros(size), 0
    for matrix, coordinates, columns, factors, blocks in parts:
        source[coordinates], scale[coordinates], block[coordinates] = (
            columns + edge,
            factors,
            blocks,
        )
        edge += matrix.shape[1]
    # Matrices side by side are screened best one at a time.
    matrices = [matrix for part in parts for matrix in part.matrix.unpacked()]
    return Design(matrices, source, scale, block, value.size // matrices[0].shape[0]), offset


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
    heights = {s.matrix.shape[0] for s in value.pieces if isinstance(s, Multiplied)}
    n = heights.pop() if heights else value.size
    if heights or value.size % n:
        return None
    parts, offset = [], value.offset
    for source, piece in value.pieces.items():
        if isinstance(source, Unknown):
            part = _direct_part(source, piece, n, counted)
        else:
            assert isinstance(source, Multiplied)
            part = _product_part(source, piece, n, counted)
            if part and source.operand.shifted:
                shift = source.matrix.times(source.operand.offset.reshape(-1, source.width)).ravel()
                rows, index, scale = piece.spelled(value.size)
                offset = offset + np.bincount(rows, scale * shift[index], value.size)
        if part is None:
            return None
        parts.append(part)
    return parts, offset


def _runs(
    piece: Piece, n: int, stride: int, counted: Array
) -> tuple[Indices, Indices, Array] | None:
    """If a piece fills whole blocks with entries `stride` apart: the blocks, starts and factors."""
    in_step = stride == 1 if piece.columns is None else stride == 0 and not piece.columns.any()
    if in_step and piece.rows is None and len(counted) == n:  # as in nearly every model
        first, factor = np.zeros(1, np.intp), common(piece.scale, counted)
        return None if factor is None else (first, first, np.array([factor]))
    rows, index, scale = piece.spelled(len(counted))
    if len(rows) % n:
        return None
    rows, index, steps = rows.reshape(-1, n), index.reshape(-1, n), np.arange(n)
    blocks, starts = rows[:, 0] // n, index[:, 0]
    if piece.rows is not None and (rows != n * blocks[:, None] + steps).any():
        return None
    if (index != starts[:, None] + stride * steps).any():
        return None
    if not isinstance(piece.scale, np.ndarray):
        return blocks, starts, scale[::n]
    factors = [common(*run) for run in zip(scale.reshape(-1, n), counted[rows])]
    return None if None in factors else (blocks, starts, np.array(factors))


def _product_part(source: Multiplied, piece: Piece, n: int, counted: Array) -> _Part | None:
    """A product, each of whose columns fills one block or none."""
    runs, entries = _runs(piece, n, source.width, counted), _operand_entries(source.operand)
    if not (runs and entries):
        return None
    (blocks, starts, factors), (columns, coordinates, scale) = runs, entries
    if not 0 < len(set(starts.tolist())) == len(starts):
        return None
    run: Indices | int = 0
    if source.width > 1:
        run_of = np.full(source.width, -1)
        run_of[starts] = np.arange(len(starts))
        entry, columns = columns, columns // source.width  # np.divmod takes five times as long
        run = run_of[entry - columns * source.width]
        if len(starts) < source.width:
            columns, coordinates, scale, run = (
                a[run >= 0] for a in (columns, coordinates, scale, run)
            )
    matrix = source.matrix
    while isinstance(matrix, Picked):
        columns, matrix = matrix.columns[columns], matrix.base
    return _Part(matrix, coordinates, columns, factors[run] * scale, blocks[run])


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


def _direct_part(source: Unknown, piece: Piece, n: int, counted: Array) -> _Part | None:
    """A variable that enters the predictor with no matrix: an intercept, or a signal."""
    if runs := _runs(piece, n, 0, counted):
        blocks, entries, factors = runs
        ones = Stored(np.ones((n, 1)))
        return _Part(ones, entries + source.first, np.zeros_like(entries), factors, blocks)
    if n < len(counted):
        return None
    rows, index, scale = piece.spelled(n)
    used, columns = np.unique(index, return_inverse=True)
    matrix = sp.csc_array((scale, (rows, columns)), (n, len(used)))
    return _Part(Stored(matrix), used + source.first, np.arange(len(used)), np.ones(len(used)))


def in_order(index: Indices | None, size: int) -> bool:
    """Whether an index is 0, 1, 2, ... up to this size."""
    return index is None or (len(index) == size and bool((index == np.arange(size)).all()))


def common(scale: Array | float, counted: Array) -> float | None:
    """The one value that a scale takes, to rounding, on the rows that count."""
    if not isinstance(scale, np.ndarray):
        return scale
    values = scale[counted != 0]
    if len(values) == 0:
        return 0.0
    return float(values[0]) if values.max() - values.min() <= 1e-15 * abs(values[0]) else None
