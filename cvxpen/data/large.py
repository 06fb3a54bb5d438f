"""Feature matrices that are left where and as they are, since a copy would be dear."""

import math
from functools import partial
from typing import Any

import numpy as np

from cvxpen.data.arrays import is_dask, refuse_entries, refuse_shape
from cvxpen.terms.distributed import Distributed
from cvxpen.terms.matrices import Matrix
from cvxpen.terms.tiled import Tiled

_LARGE = 2**22  # entries


def is_large(X: Any) -> bool:
    """Whether X is a Dask array, a large array that is mapped or narrow, or read already."""
    if type(X) in (np.ndarray, np.memmap):
        real = X.ndim == 2 and X.dtype.kind in "biuf"
        return real and X.size >= _LARGE and (X.itemsize < 8 or Tiled(X).out_of_core)
    return isinstance(X, Matrix) or (is_dask(X) and hasattr(type(X), "chunks"))


def read_large(X: Any, name: str) -> Matrix:
    """Check what `is_large`. The entries of a Dask array are checked in its first pass."""
    if isinstance(X, Matrix):
        return X
    if not is_dask(X):
        _check(name, tiled := Tiled(X))
        return tiled
    from dask.array.utils import meta_from_array

    if np.isnan(X.shape).any():
        raise ValueError(
            f"The chunks of {name} have unknown sizes; pass {name}.compute_chunk_sizes()."
        )
    refuse_shape(X.shape, name)
    if X.dtype.kind not in "biuf":
        raise ValueError(f"{name} must hold real numbers, but its dtype is {X.dtype}.")
    if (kind := type(meta_from_array(X))) not in (np.ndarray, np.memmap):
        raise ValueError(f"The chunks of {name} must be NumPy arrays, not {kind.__name__}.")
    return Distributed(X, partial(_check, name))


def _check(name: str, matrix: Tiled, top: int = 0, left: int = 0) -> None:
    dtype = np.float32 if matrix.array.itemsize <= 4 else np.float64
    for rows, columns, tile in matrix.tiles(dtype) if matrix.array.dtype.kind == "f" else ():
        # Squares that overflow in single precision need not in double.
        if not any(
            math.isfinite(np.einsum("ij,ij->", tile, tile, dtype=t)) for t in (dtype, float)
        ):
            refuse_entries(tile, name, None, top + rows.start, left + columns.start)
