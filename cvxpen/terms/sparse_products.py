"""Products of several vectors with sparse columns, four to a pass: twice as quick as SciPy's."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from cvxpen.terms.compiled import bare_kernel
from cvxpen.terms.threads import share_out, threads_for
from cvxpen.terms.vectors import Array, Indices, aligned

LANES = 4


class _Job(NamedTuple):
    starts: Indices
    indices: Indices
    values: Array
    columns: Indices
    rows: Array
    bounding: bool
    out: Array


def sparse_products(
    rows: Array, array: sp.csc_array, columns: Indices | None = None, bounding: bool = False
) -> Array:
    """``rows @ array[:, columns]``, for columns in order.

    If `bounding`, there are two to four rows, and the first meets the entries' magnitudes instead.
    """
    columns = np.arange(array.shape[1]) if columns is None else columns
    out, threads = np.empty((len(rows), len(columns))), threads_for(array.nnz)
    rows = np.ascontiguousarray(rows, float)
    job = _Job(array.indptr, array.indices, array.data, columns, rows, bounding, out)
    cuts = array.indptr.searchsorted(array.nnz * np.arange(threads) // threads)
    edges = [*columns.searchsorted(cuts), len(columns)]
    share_out(lambda k: _fill(job, edges[k], edges[k + 1], aligned(array.shape[0], LANES)), threads)
    return out


@bare_kernel
def _fill(job: _Job, first: int, stop: int, lanes: Array) -> None:
    starts, indices, values, columns, rows, bounding, out = job
    for top in range(0, len(rows), LANES):
        for spot in range(LANES):
            row = rows[min(top + spot, len(rows) - 1)]
            for i in range(len(lanes)):
                lanes[i, spot] = row[i]
        for k in range(first, stop):
            a = b = c = d = other = 0.0
            for i in range(np.uintp(starts[columns[k]]), np.uintp(starts[columns[k] + 1])):
                lane, value = lanes[np.uintp(indices[i])], values[i]
                a += (abs(value) if bounding else value) * lane[0]
                b, other = other, b + value * lane[1]  # as in `Columns`, to avoid gathers
                c, d = c + value * lane[2], d + value * lane[3]
            for spot, total in enumerate((a, b + other, c, d)):
                out[min(top + spot, len(rows) - 1), k] = total  # spare lanes repeat the last row
