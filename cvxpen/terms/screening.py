"""Products of residuals with every column, in single precision where that can be afforded."""

from typing import NamedTuple

import numpy as np

from cvxpen.terms.matrices import Matrix, Stored
from cvxpen.terms.threads import share_out, threads_for
from cvxpen.terms.tiled import Tiled
from cvxpen.terms.vectors import Array, Indices

_WORTHWHILE = 2**18  # entries
_PANEL = 64  # columns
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
        self._parts: list[Array] = []
        self._waiting = -1
        if isinstance(matrix, Stored) and not matrix.sparse and matrix.entries >= _WORTHWHILE:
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
        if not self._parts:
            out[:] = self.matrix.correlate(residuals)
            return
        # BLAS multiplies four rows at a time far faster than it does the few left over.
        padded = count if count == 1 else -(-count // 4) * 4
        units = np.zeros((padded, self.matrix.shape[0]), np.float32)
        np.divide(residuals, lengths[:, None], out=units[:count])

        def multiply(k: int) -> None:
            own = out[:, self._edges[k] : self._edges[k + 1]]
            own[:] = _products(units, self._parts[k])[:count, : own.shape[1]]
            own *= lengths[:, None]

        share_out(multiply, len(self._parts))

    def _make_single(self, array: Array) -> None:
        """Round the columns, in a run for each thread, unless that leaves too many in doubt."""
        n, p = array.shape
        starts = np.linspace(0, p, min(threads_for(n * p), p) + 1)
        self._edges = edges = starts.astype(int).tolist()
        parts, norms = [array] * (len(edges) - 1), np.empty(p)

        def convert(k: int) -> None:
            with np.errstate(all="ignore"):
                parts[k], squares = _rounded(array, edges[k], edges[k + 1])
            norms[edges[k] : edges[k + 1]] = np.sqrt(squares)

        share_out(convert, len(parts))
        with np.errstate(all="ignore"):
            spreads = array[:: max(n // 8, 1)].std(axis=0)
            # Rounding both factors and summing n terms errs by under (n + 2) 2⁻²⁴ ‖a‖ ‖u‖.
            errors = 1.1 * (n + 2) * 2.0**-24 * norms + n * 1e-19  # underflow
        doubtful = np.count_nonzero(errors > _WIDEST_MARGIN * spreads)
        if np.isfinite(errors).all() and doubtful <= p // 4:
            self._parts, self.errors = parts, errors


def _rounded(array: Array, start: int, stop: int) -> tuple[Array, Array]:
    """A run of columns in float32, and their sums of squares.

    A copy is cut into narrow panels, which BLAS can multiply without first repacking them.
    """
    n, width = array.shape[0], stop - start
    if array.dtype == np.float32:
        single = array[:, start:stop]
        return single, np.einsum("ij,ij->j", single, single)
    whole, rest = divmod(width, _PANEL)
    panels = np.empty((whole + bool(rest), n, _PANEL), np.float32)
    panels[:whole] = array[:, start : stop - rest].reshape(n, whole, _PANEL).swapaxes(0, 1)
    panels[whole:, :, :rest], panels[whole:, :, rest:] = array[:, stop - rest : stop], 0.0
    return panels, np.einsum("kij,kij->kj", panels, panels).ravel()[:width]


def _products(units: Array, single: Array) -> Array:
    if single.ndim == 2:
        return units @ single
    products = np.empty((len(units), len(single), _PANEL), np.float32)
    np.matmul(units, single, out=products.swapaxes(0, 1))
    return products.reshape(len(units), -1)
