"""Feature matrices, which are left where and as they are if a copy would be dear."""

import math
import mmap
from typing import Any

import numpy as np

from cvxpen.data.arrays import refuse_entries
from cvxpen.data.schema import Schema, read_features
from cvxpen.terms.matrices import Matrix, Stored
from cvxpen.terms.tiled import Tiled

_LARGE = 2**22  # entries


def read_lazily(X: Any) -> tuple[Matrix, Schema]:
    """`read_features`, but a large array that is mapped or narrower than float64 is not copied."""
    plain = type(X) in (np.ndarray, np.memmap) and X.ndim == 2 and X.dtype.kind in "biuf"
    if not (plain and X.size >= _LARGE and (X.itemsize < 8 or _is_mapped(X))):
        matrix, schema = read_features(X)
        return Stored(matrix), schema
    tiled = Tiled(X)
    for rows, columns, tile in tiled.tiles() if X.dtype.kind == "f" else ():
        if not math.isfinite(np.einsum("ij,ij->", tile, tile)):
            refuse_entries(tile, "X", None, rows.start, columns.start)
    return tiled, Schema(X.shape[1])


def _is_mapped(array: Any) -> bool:
    while isinstance(array, np.ndarray):
        array = array.base
    return isinstance(array, mmap.mmap)
