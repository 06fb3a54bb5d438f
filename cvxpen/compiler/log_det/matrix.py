"""The one square variable of a log-det problem."""

import numpy as np
import scipy.sparse as sp

from cvxpen.compiler.affine import Affine, Unknown
from cvxpen.compiler.reading import Reading
from cvxpen.errors import UnsupportedError
from cvxpen.terms.vectors import EPS, Array


class MatrixVariable:
    """Θ. If it is not declared symmetric, the optimum is symmetric only when all the data are."""

    def __init__(self, reading: Reading) -> None:
        if len(reading.unknowns) != 1:
            raise UnsupportedError("the problem has log_det and more than one variable")
        self.unknown = reading.unknowns[0]
        self.variable = variable = self.unknown.variable
        if variable.ndim != 2 or variable.shape[0] != variable.shape[1]:
            raise UnsupportedError(f"log_det is applied to a function of {variable.name()}")
        declared = {k for k, v in variable.attributes.items() if v is not None and v is not False}
        for name in declared - {"symmetric", "PSD"}:
            raise UnsupportedError(f"the variable {variable.name()} is declared {name}")
        self.p, self.symmetric = variable.shape[0], bool(declared)

    def multiple(self, value: Affine) -> float | None:
        """The a for which the symmetric part of a map, less its constant, is that of aΘ."""
        if value.size != self.p**2 or not all(isinstance(s, Unknown) for s in value.pieces):
            return None
        piece = value.pieces.get(self.unknown)
        if piece and piece.rows is None and piece.columns is None and np.ndim(piece.scale) == 0:
            return float(piece.scale)
        rows, columns, scales = value.triplets()
        found, cells = self._symmetric_part(rows, columns, scales), np.arange(value.size)
        a = float(found[0, 0]) / 2
        wanted = self._symmetric_part(cells, cells, np.full(value.size, a))
        return None if (found != wanted).nnz else a

    def vanishes_if_symmetric(self, value: Affine) -> bool:
        """Whether a map is zero at every symmetric Θ, as Θ - Θ' is."""
        if np.any(value.constant) or not all(isinstance(s, Unknown) for s in value.pieces):
            return False
        rows, columns, scales = value.triplets()
        return not self._symmetric_part(columns, rows, scales, value.size).count_nonzero()

    def symmetrised(self, coefficients: Array, what: str) -> Array:
        """Coefficients of Θ's entries as a symmetric matrix with the same effect."""
        matrix = coefficients.reshape(self.p, self.p)
        average = (matrix + matrix.T) / 2
        if not self.symmetric:
            size = np.sqrt(np.abs(matrix.diagonal()))
            rounding = 16 * EPS * (np.abs(average) + np.outer(size, size))
            if (np.abs(matrix - average) > rounding).any():
                raise self.asymmetry(what)
        return average

    def asymmetry(self, what: str) -> UnsupportedError:
        """The obstacle when a plain variable meets data that are not symmetric."""
        return UnsupportedError(
            f"{what} are not symmetric, and {self.variable.name()} is not declared symmetric=True"
        )

    def mirrored(self, cells: np.ndarray) -> np.ndarray:
        """The flat position of (j, i) for each of (i, j)."""
        return cells % self.p * self.p + cells // self.p

    def _symmetric_part(
        self, cells: np.ndarray, others: np.ndarray, scales: Array, width: int | None = None
    ) -> sp.csr_array:
        at = np.r_[cells, self.mirrored(cells)], np.tile(others, 2)
        return sp.csr_array((np.tile(scales, 2), at), (self.p**2, width or self.p**2))
