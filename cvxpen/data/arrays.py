"""Numbers, vectors and matrices, checked and converted. The caller's arrays are never changed."""

import math
from collections.abc import Sequence
from numbers import Real
from typing import Any, NoReturn

import numpy as np
import scipy.sparse as sp

from cvxpen.terms.matrices import Explicit
from cvxpen.terms.vectors import Array


def read_number(value: Any, name: str, low: float = 0.0, high: float = math.inf) -> float:
    """A finite number from low to high."""
    number = value.item() if isinstance(value, np.ndarray) and value.size == 1 else value
    if not (isinstance(number, Real) and math.isfinite(number) and low <= float(number) <= high):
        limits = f"of at least {low:g}" if high == math.inf else f"from {low:g} to {high:g}"
        raise ValueError(f"{name} must be a finite number {limits}, but it is {value!r}.")
    return float(number)


def read_flag(value: Any, name: str) -> bool:
    """True or False, and not merely something that Python would take for one."""
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, but it is {value!r}.")
    return bool(value)


def read_lams(values: Any) -> Array:
    """One or more finite, non-negative lams."""
    lams = np.atleast_1d(read_floats(values, "lams"))
    if lams.ndim != 1 or len(lams) == 0:
        raise ValueError(f"lams must be a non-empty list, but its shape is {lams.shape}.")
    if len(bad := lams[~(np.isfinite(lams) & (lams >= 0))]):
        raise ValueError(f"Every lam must be a finite number of at least 0, but lams has {bad[0]}.")
    return lams.copy()


def read_floats(values: Any, name: str) -> Array:
    """Anything that holds real numbers, as float64. What is missing becomes NaN."""
    if isinstance(values, np.ma.MaskedArray):
        values = np.where(np.ma.getmaskarray(values), np.nan, values.data)
    try:
        array = np.asarray(values.toarray() if sp.issparse(values) else values)
        if array.dtype.kind in "cmM":
            raise TypeError(f"its dtype is {array.dtype}")
        if array.dtype == object:
            array = np.where(missing(array), np.nan, array)
        return array.astype(float, copy=False)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold real numbers, but {error}.") from None


def missing(array: np.ndarray) -> np.ndarray:
    """Which entries are None, NaN or a library's own marker for a missing value."""
    if array.dtype != object:
        return array != array
    absent = (v is None or type(v).__name__ == "NAType" or v != v for v in array.flat)
    return np.fromiter(absent, bool, array.size).reshape(array.shape)


def as_column(array: np.ndarray, name: str, n: int) -> np.ndarray:
    """A vector with an entry for each row of X, from a flat array or a single column."""
    array = array[:, 0] if array.ndim == 2 and array.shape[1] == 1 else array
    if array.ndim != 1:
        raise ValueError(
            f"{name} must have one entry for each row, but its shape is {array.shape}."
        )
    if len(array) != n:
        raise ValueError(f"{name} has {len(array)} entries, but there are {n} rows of data.")
    return array


def read_vector(values: Any, name: str, n: int) -> Array:
    """A finite number for each of n rows."""
    vector = as_column(read_floats(values, name), name, n)
    if not np.isfinite(vector).all():
        row = np.flatnonzero(~np.isfinite(vector))[0]
        raise ValueError(f"{name} has {_fault(vector[row])} in row {row}.")
    return vector.copy()


def read_weights(sample_weight: Any, n: int) -> Array:
    """Row weights that sum to one."""
    if sample_weight is None:
        return np.full(n, 1 / n)
    weights = read_vector(sample_weight, "sample_weight", n)
    if weights.min() < 0:
        row = weights.argmin()
        raise ValueError(f"sample_weight must not be negative, but row {row} has {weights[row]:g}.")
    if not weights.any():
        raise ValueError("sample_weight is zero in every row, so there is nothing to fit.")
    weights /= weights.max()
    return weights / weights.sum()


def read_matrix(values: Any, name: str, labels: Sequence[Any] | None = None) -> Explicit:
    """A finite float64 matrix, contiguous or canonical CSC. It is copied only if it is neither."""
    refuse_dask(values, name)
    matrix = _read_sparse(values, name) if sp.issparse(values) else read_floats(values, name)
    refuse_shape(matrix.shape, name)
    if not (sp.issparse(matrix) or matrix.flags.forc):
        matrix = np.ascontiguousarray(matrix)
    entries = np.ravel(matrix.data if sp.issparse(matrix) else matrix, "K")
    with np.errstate(all="ignore"):
        if math.isfinite(entries @ entries):  # one quick pass, with no array of flags
            return matrix
    refuse_entries(matrix, name, labels)


def is_dask(values: Any) -> bool:
    """Whether this is a Dask collection, which need not mean that Dask is imported here."""
    return hasattr(type(values), "__dask_graph__")


def refuse_dask(values: Any, name: str) -> None:
    """NumPy would fetch all of a Dask array without a word."""
    if is_dask(values):
        raise ValueError(
            f"{name} is a Dask array, but this method needs all of it in memory. If it fits, pass "
            f"{name}.compute()."
        )


def refuse_shape(shape: tuple[int, ...], name: str) -> None:
    """Raise unless this is the shape of a matrix with something in it."""
    if len(shape) != 2 or 0 in shape:
        hint = f" For a single feature, pass {name}.reshape(-1, 1)." if len(shape) == 1 else ""
        raise ValueError(f"{name} must have rows and columns, but its shape is {shape}.{hint}")


def refuse_entries(
    matrix: Explicit, name: str, labels: Sequence[Any] | None, top: int = 0, left: int = 0
) -> NoReturn:
    """Name the worst entry of a matrix, or of a tile whose corner is at `top` and `left`."""
    stored = sp.coo_array(matrix)
    worst = np.where(np.isfinite(stored.data), np.abs(stored.data), np.inf).argmax()
    row, column = top + stored.row[worst], left + stored.col[worst]
    label = column if labels is None else repr(labels[column])
    raise ValueError(f"{name} has {_fault(stored.data[worst])} in column {label} (row {row}).")


def _read_sparse(values: Any, name: str) -> Explicit:
    if values.dtype.kind == "c":
        raise ValueError(f"{name} must hold real numbers, but its dtype is {values.dtype}.")
    if values.ndim != 2:
        return values
    matrix = sp.csc_array(values.astype(float) if values.dtype != float else values)
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return matrix


def _fault(value: float) -> str:
    if math.isfinite(value):
        return f"a value too large to square ({value:g})"
    return "a missing value (NaN)" if math.isnan(value) else "an infinite value"


def read_symmetric(matrix: Array, name: str) -> Array:
    """A square matrix with asymmetry at the level of rounding averaged away."""
    if matrix.shape[0] != matrix.shape[1]:
        raise ValueError(f"{name} must be square, but its shape is {matrix.shape}.")
    if np.array_equal(matrix, matrix.T):
        return matrix
    spread = np.sqrt(np.abs(matrix.diagonal()))
    excess = np.abs(matrix - matrix.T) - 1e-6 * np.outer(spread, spread)
    if excess.max() > 0:
        i, j = np.unravel_index(excess.argmax(), excess.shape)
        raise ValueError(
            f"{name} must be symmetric, but {name}[{i}, {j}] is {matrix[i, j]:g} and "
            f"{name}[{j}, {i}] is {matrix[j, i]:g}."
        )
    return (matrix + matrix.T) / 2
