"""From a precision matrix to each column's regression on its neighbours, and back."""

import math

import numpy as np

from cvxpen.solvers.graphical.sweep import Iterate
from cvxpen.terms.compiled import bare_kernel, inlined, inner
from cvxpen.terms.packed import Packed
from cvxpen.terms.vectors import Array, Indices, clear


@inner
def load(last: Packed, earlier: Packed, stride: float, iterate: Iterate) -> None:
    """Take the last Θ's regressions `stride` times as far again as they came from the earlier's."""
    starts, columns, _ = last
    old, new = iterate.column, iterate.scores
    for j in range(len(iterate.degrees)):
        edges, degree = columns[starts[j] : starts[j + 1]], 0
        for k in edges:
            old[k] = 0.0
        _spread(earlier, j, old)
        _spread(last, j, new)
        ahead, behind = (1 + stride) / new[j], stride / old[j]
        for k in edges:
            iterate.neighbours[degree, j] = k
            iterate.coefficients[degree, j] = beta = behind * old[k] - ahead * new[k]
            degree += (k != j) & (beta * new[k] < 0)
        iterate.degrees[j], iterate.roots[j] = degree, math.sqrt(new[j])


@inlined
def _spread(matrix: Packed, j: int, row: Array) -> None:
    for a in range(np.uint64(matrix.starts[j]), np.uint64(matrix.starts[j + 1])):
        row[matrix.columns[a]] = matrix.values[a]


def precision_of(iterate: Iterate) -> Packed:
    """Θ as the regressions have it: the mean of two estimates, for the edges that both find."""
    p = len(iterate.degrees)
    size = p + int(np.add.reduce(iterate.degrees))
    starts, columns, values = np.zeros(p + 2, np.intp), np.empty(size, np.uint32), np.empty(size)
    count = symmetrise(tuple(iterate), starts, columns, values)
    return Packed(starts[:-1], columns[:count], values[:count])


@bare_kernel
def symmetrise(
    fields: tuple[np.ndarray, ...], starts: Indices, columns: np.ndarray, values: Array
) -> int:
    """Transpose the regressions, which puts each row in order, and then add the row's own.

    `starts` must be zero, with a place to spare at the end. Returns the number of entries.
    """
    iterate = Iterate(*fields)
    neighbours, coefficients, degrees = iterate.neighbours, iterate.coefficients, iterate.degrees
    roots, own = iterate.roots, iterate.scores
    p, ends = len(degrees), starts[1:]
    for j in range(p):
        ends[j + 1] += 1
        for a in range(degrees[j]):
            ends[neighbours[a, j] + 1] += 1
    for j in range(p):
        ends[j + 1] += ends[j]
    for j in range(p):
        half = roots[j] ** 2 / 2
        _append(ends, columns, values, np.uint32(j), j, half)
        for a in range(degrees[j]):
            _append(ends, columns, values, neighbours[a, j], j, -coefficients[a, j] * half)
    clear(own)
    count = first = 0
    for j in range(p):
        own[j] = half = roots[j] ** 2 / 2
        for a in range(degrees[j]):
            own[neighbours[a, j]] = -coefficients[a, j] * half
        for a in range(np.uint64(first), np.uint64(ends[j])):
            k, value = columns[a], values[a] + own[columns[a]]
            columns[count], values[count] = k, value
            count += (own[k] != 0) & (value != 0)
        first, ends[j], own[j] = ends[j], count, 0.0
        for a in range(degrees[j]):
            own[neighbours[a, j]] = 0.0
    return count


@inlined
def _append(
    ends: Indices, columns: np.ndarray, values: Array, i: np.uint32, j: int, x: float
) -> None:
    place = np.uint64(ends[i])
    columns[place], values[place] = j, x
    ends[i] += 1
