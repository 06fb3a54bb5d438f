"""Finding hierNet's penalty among stock atoms, in either of the paper's forms.

split:    a Σ_j (β⁺_j + β⁻_j) + Σ c_jk |Θ_jk|,  with β⁺, β⁻ >= 0 and ‖Θ_j‖₁ <= β⁺_j + β⁻_j
maximum:  a Σ_j max(|β_j|, ‖Θ_j‖₁) + Σ c_jk |Θ_jk|
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from cvxpen.compiler.affine import Affine, Applied, Multiplied, Unknown, stack
from cvxpen.compiler.reader import Reader
from cvxpen.compiler.reading import Condition, Reading
from cvxpen.compiler.separable.bounds import Box, read_box
from cvxpen.compiler.separable.penalty import Weights
from cvxpen.compiler.terms import Term, Terms
from cvxpen.dsl import private
from cvxpen.errors import UnsupportedError
from cvxpen.terms.vectors import Array, Indices


class Rows(NamedTuple):
    """Row j of Θ is at the coordinates ``cells[j]``, and ``mains[j]`` has β_j, or β⁺_j and β⁻_j.

    The i-th of the user's conditions or maxima is ``scale[i]`` times that of row ``row[i]``.
    """

    theta: Unknown
    cells: Indices
    mains: Indices
    row: Indices
    scale: Array
    counts_diagonal: bool
    conditions: list[Condition]
    maxima: list[Term]

    @property
    def split(self) -> bool:
        return bool(self.conditions)


def find_rows(reading: Reading) -> Rows | None:
    """The l1 norms of a square variable's rows, each tied to a main effect; or None."""
    reader, squares = reading.reader, [u for u in reading.unknowns if _is_square(u)]
    conditions = [c for c in reading.conditions if c.kind == "<=" and c.value.curved]
    maxima = [
        term
        for term in reading.objective.terms
        if term.kind == "atom" and isinstance(term.atom, private.Maximum)
    ]
    if len(squares) != 1 or bool(conditions) == bool(maxima):
        return None
    try:
        if conditions:
            linear, norms = _in_sizes(stack([c.value for c in conditions]), reader)
            budgets = -linear
        else:
            budgets, norms = _sides(maxima, reader)
    except UnsupportedError:
        return None
    theta, width = squares[0], 2 if conditions else 1
    p = theta.variable.shape[0]
    if norms.shape[0] != p or (np.diff(budgets.indptr) != width).any():
        return None
    scale, grid = budgets.data[::width], theta.first + np.arange(p * p).reshape(p, p)
    if (scale <= 0).any() or (budgets.data != scale.repeat(width)).any():
        return None
    for cells in grid, grid.T:
        for counts_diagonal in True, False:
            members = np.where(np.eye(p), counts_diagonal, 1.0).ravel(), cells.ravel()
            pattern = sp.csr_array((*members, p * np.arange(p + 1)), norms.shape)
            row = (norms @ pattern.T).argmax(axis=1)
            if len(set(row)) == p and (norms != sp.diags_array(scale) @ pattern[row]).nnz == 0:
                mains = budgets.indices.reshape(p, width)[row.argsort()].astype(np.intp)
                return Rows(theta, cells, mains, row, scale, counts_diagonal, conditions, maxima)
    return None


def _is_square(unknown: Unknown) -> bool:
    shape = unknown.variable.shape
    return len(shape) == 2 and shape[0] == shape[1] > 1


def _sides(maxima: list[Term], reader: Reader) -> tuple[sp.csr_array, sp.csr_array]:
    """The maxima as max(B |x|, N |x|), where B draws on no matrix."""
    sides = []
    for term in maxima:
        read = [_in_sizes(reader.broadcast(arg, term.atom.shape), reader) for arg in term.atom.args]
        if len(read) != 2 or any(linear.nnz for linear, _ in read):
            raise UnsupportedError("a maximum is not of two norms")
        sides.append(sorted((sizes for _, sizes in read), key=lambda sizes: sizes.nnz))
    budgets, norms = (sp.vstack(side, format="csr") for side in zip(*sides))
    return budgets, norms


def _in_sizes(value: Affine, reader: Reader) -> tuple[sp.csr_array, sp.csr_array]:
    """L and K with ``value = L x + K |x|``."""
    if np.any(value.constant):
        raise UnsupportedError("a norm is shifted")
    rows, columns, scales = value.triplets()
    linear = sp.csr_array((scales, (rows, columns)), (value.size, reader.size))
    sizes = sp.csr_array(linear.shape)
    for source, piece in value.pieces.items():
        if isinstance(source, Unknown):
            continue
        rows, index, scales = piece.spelled(value.size)
        picking = sp.csr_array((scales, (rows, index)), (value.size, source.size))
        if isinstance(source, Multiplied):
            picking = picking @ sp.kron(source.matrix.explicit(), sp.eye_array(source.width))
            inner = _in_sizes(source.operand, reader)
            linear, sizes = linear + picking @ inner[0], sizes + picking @ inner[1]
        elif isinstance(source, Applied) and isinstance(source.atom, private.Abs | private.Norm1):
            sizes = sizes + picking @ _absolute(source, reader)
        else:
            raise UnsupportedError("a term is not an l1 norm")
    for matrix in linear, sizes:
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
    return sp.csr_array(linear), sp.csr_array(sizes)


def _absolute(source: Applied, reader: Reader) -> sp.csr_array:
    argument = source.arguments[0]
    if argument is None or np.any(argument.constant) or not (selected := argument.selection()):
        raise UnsupportedError("a norm couples several coefficients")
    entrywise = isinstance(source.atom, private.Abs)
    rows = np.arange(source.size) if entrywise else reader.reduction(source.atom).ravel()
    return sp.csr_array((np.abs(selected[1]), (rows, selected[0])), (source.size, reader.size))


@dataclass(frozen=True)
class Constraints:
    """The bounds, and the conditions that make Θ symmetric by saying ``mirror @ x = 0``."""

    box: Box
    symmetries: list[Condition]
    mirror: sp.csr_array
    strong: bool
    hollow: bool  # whether the diagonal of Θ is held at zero


def read_constraints(reading: Reading, rows: Rows) -> Constraints:
    """All constraints but those on the rows, if they are hierNet's."""
    size, variable, cells = reading.reader.size, rows.theta.variable, rows.cells
    others = [c for c in reading.conditions if all(c is not own for own in rows.conditions)]
    symmetries = [c for c in others if c.kind == "==" and c.value.selection() is None]
    bounds = [c for c in others if all(c is not own for own in symmetries)]
    declared = [name for name, setting in variable.attributes.items() if setting]
    unknowns = [u for u in reading.unknowns if u is not rows.theta or declared != ["symmetric"]]
    box = read_box(unknowns, bounds, size)

    hollow = bool(box.upper[cells[0, 0]] == 0)
    lower, upper = np.full(size, -np.inf), np.full(size, np.inf)
    lower[rows.mains] = 0.0 if rows.split else -np.inf
    if hollow:
        lower[cells.diagonal()] = upper[cells.diagonal()] = 0.0
    if not (np.array_equal(box.lower, lower) and np.array_equal(box.upper, upper)):
        raise UnsupportedError("the bounds are not hierNet's: β⁺, β⁻ >= 0, and diag(Θ) = 0 or free")
    if not (hollow or rows.counts_diagonal):
        raise UnsupportedError("the norms of the rows leave out a diagonal that is not zero")

    mirror = sp.csr_array((0, size))
    if symmetries:
        mirror = _in_sizes(stack([c.value for c in symmetries]), reading.reader)[0]
        flipped = np.arange(size)
        flipped[cells] = cells.T
        paired = np.isin(np.diff(mirror.indptr), (0, 2)).all()
        whole = len(np.unique(mirror.indices)) == cells.size - len(cells)
        if not (paired and whole and (mirror[:, flipped] != -mirror).nnz == 0):
            raise UnsupportedError(f"the equalities do not just make {variable.name()} symmetric")
    return Constraints(
        box, symmetries, mirror, bool(symmetries) or declared == ["symmetric"], hollow
    )


class Costs(NamedTuple):
    """The penalty is `rate` times that of a `Hierarchy` with these costs, plus a constant."""

    rate: Array
    pair: float
    square: float
    constant: Array


def read_costs(rest: Terms, rows: Rows, constraints: Constraints) -> Costs:
    """All of the objective but its loss, if that is hierNet's penalty."""
    weights, cells, p = Weights(*rest.linear_coefficients()), rows.cells, len(rows.cells)
    weights.add_terms([t for t in rest.terms if all(t is not own for own in rows.maxima)])
    if rows.split:
        rates, weights.tilt[:, rows.mains.ravel()] = weights.tilt[:, rows.mains.ravel()], 0.0
    else:
        rates = np.hstack([term.weights for term in rows.maxima]) * rows.scale
    rate, l1 = rates[:, 0], weights.l1[:, cells]
    weights.l1[:, cells] = 0.0
    if constraints.strong:
        l1 = (l1 + l1.transpose(0, 2, 1)) / 2
    if (rate < 0).any() or not rate.any():
        raise UnsupportedError("the main effects of a hierarchy have no positive weight")
    pair, square = l1[:, 0, 1].sum() / rate.sum(), l1[:, 0, 0].sum() / rate.sum()
    expected = np.multiply.outer(rate, np.where(np.eye(p), square, pair))
    counted = ~np.eye(p, dtype=bool) | (not constraints.hollow)
    if (
        any(left.any() for left in (weights.tilt, weights.l1, weights.ridge, weights.weight))
        or not np.allclose(rates, rate[:, None], 1e-14, 0)
        or not np.allclose(l1[:, counted], expected[:, counted], 1e-14, 0)
    ):
        raise UnsupportedError(
            "the penalty is not hierNet's, with one weight on each kind of effect"
        )
    return Costs(rate, pair, square, weights.constant)
