"""Centring the columns of a cone program that lie along another, as huge means do an intercept's.

Otherwise neither a solver nor a certificate could see the digits in which they differ.
"""

import numpy as np
import scipy.sparse as sp

from cvxpen.certificates.cones import ConeProgram
from cvxpen.terms.matrices import usual_sizes

_LARGE = 100.0  # entries of a column that is looked at
_PARALLEL = 1 - 1e-6  # a cosine: that of a mean of 700 deviations
_MOST_SEARCHES = 32  # each takes a pass over the data


def centred(program: ConeProgram) -> tuple[ConeProgram, sp.sparray]:
    """The same program in other variables, and the matrix that takes those to its own."""
    P, q, A, b, dims = program
    widths, change = program.widths(), sp.eye_array(len(q), format="csc")
    waiting = np.flatnonzero(widths > _LARGE)
    if not len(waiting):
        return program, change
    columns = sp.csc_array(A)
    norms = np.sqrt(columns.power(2).sum(axis=0)) + 1e-300
    waiting = waiting[(widths / usual_sizes(columns))[waiting].argsort()]  # the most level first
    for _ in range(_MOST_SEARCHES):
        if not len(waiting):
            break
        cosines = columns[:, waiting[0]].toarray().ravel() @ columns / norms / norms[waiting[0]]
        along = np.flatnonzero(np.abs(cosines) > _PARALLEL)
        base = along[norms[along].argmin()]
        others = along[(along != base) & (widths[base] <= _LARGE)]  # or they only share a big row
        shares = columns[:, base].toarray().ravel() @ columns[:, others] / norms[base] ** 2
        change -= sp.csc_array((shares, (np.full(len(others), base), others)), change.shape)
        waiting = waiting[~np.isin(waiting, along)]
    P, A = sp.csc_array(change.T @ P @ change), sp.csc_array(A @ change)
    return ConeProgram(P, q @ change, A, b, dims), change
