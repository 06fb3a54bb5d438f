"""Products of residuals with every column, in single precision where that can be afforded."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from cvxpen.terms.matrices import Explicit, Matrix, Stored
from cvxpen.terms.tiled import Tiled
from cvxpen.terms.vectors import Array, Indices

_WORTHWHILE = 2**17  # entries
_PATIENCE = 8  # scans of one residual before a copy is made: a single solve is often over by then
_WIDEST_MARGIN = 0.05  # of a column's spread; beyond it, too many columns would be in doubt


class Products(NamedTuple):
    """For residual k, a_j'u is ``scale[j] * values[k, position[j]]``.

    That is exact to within ``|scale[j]| * errors[position[j]] * lengths[k]``.
    """

    values: Array
    position: Indices
    scale: Array
    errors: Array
    lengths: Array


class Screen:
    """``residuals @ matrix``, with a bound on each column's error for a residual of length one."""

    def __init__(self, matrix: Matrix) -> None:
        self.matrix, self.errors = matrix, np.zeros(matrix.shape[1])
        self._single: Explicit | None = None
        self._waiting = -1
        if isinstance(matrix, Stored) and matrix.entries >= _WORTHWHILE:
            self._waiting, self._array = _PATIENCE, matrix.array
        elif (
            isinstance(matrix, Tiled)
            and matrix.kept is None
            and matrix.array.dtype == np.float32
            and matrix.array.flags.forc
        ):
            self._waiting, self._array = 0, np.asarray(matrix.array)  # it needs no copy

    def fill(self, residuals: Array, lengths: Array, out: Array) -> None:
        """Write the products of residuals of these lengths."""
        count = len(residuals)
        if self._waiting == 0 or (self._waiting > 0 and count > 1):
            self._waiting = 0
            self._make_single(self._array)
        self._waiting -= 1
        if self._single is None:
            out[:] = self.matrix.correlate(residuals)
            return
        # BLAS multiplies four rows at a time far faster than it does the few left over.
        units = np.zeros(
            (count if count == 1 else -(-count // 4) * 4, self.matrix.shape[0]), np.float32
        )
        np.divide(residuals, lengths[:, None], out=units[:count])
        np.multiply((units @ self._single)[:count], lengths[:, None], out=out)

    def _make_single(self, array: Explicit) -> None:
        with np.errstate(all="ignore"):
            if sp.issparse(array):
                data, terms = array.data.astype(np.float32), np.diff(array.indptr)
                single = sp.csc_array((data, array.indices, array.indptr), array.shape)
                squares = sp.csc_array((data * data, array.indices, array.indptr), array.shape)
                spreads = norms = np.sqrt(np.ones(array.shape[0], np.float32) @ squares)
            else:
                single, terms = array.astype(np.float32, copy=False), len(array)
                norms = np.sqrt(np.einsum("ij,ij->j", single, single))
                spreads = single[:: max(terms // 8, 1)].std(axis=0)
            # Rounding both factors and summing n terms errs by under (n + 2) 2⁻²⁴ ‖a‖ ‖u‖.
            errors = 1.1 * (terms + 2) * 2.0**-24 * norms.astype(float) + terms * 1e-19  # underflow
            doubtful = np.count_nonzero((errors > _WIDEST_MARGIN * spreads) & (terms > 0))
            if np.isfinite(errors).all() and doubtful <= len(errors) // 4:
                self._single, self.errors = single, errors
