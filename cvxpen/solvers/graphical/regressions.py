"""From a precision matrix to each column's regression on its neighbours, and back."""

import math
from typing import Any

import numpy as np

from cvxpen.solvers.graphical.sweep import Iterate
from cvxpen.terms.compiled import bare_kernel, inner
from cvxpen.terms.packed import Packed
from cvxpen.terms.vectors import Array, Indices


@bare_kernel
def load(precision: Packed, iterate: Iterate) -> None:
    """Set the regressions to those of Θ."""
    starts, columns, values = precision
    for j in range(len(iterate.W)):
        degree, diagonal = 0, 1.0
        for a in range(starts[j], starts[j + 1]):
            if columns[a] == j:
                diagonal = values[a]
            else:
                iterate.neighbours[degree, j] = columns[a]
                iterate.coefficients[degree, j] = values[a]
                degree += 1
        for a in range(degree):
            iterate.coefficients[a, j] /= -diagonal
        iterate.degrees[j], iterate.roots[j] = degree, math.sqrt(diagonal)


def precision_of(iterate: Iterate) -> Packed:
    """Θ as the regressions have it, averaged with its transpose."""
    p = len(iterate.W)
    size = p + 2 * int(iterate.degrees.sum())
    starts, ends = np.zeros((2, p + 1), np.intp)
    columns, values = np.empty((2, size), np.uint32), np.empty((2, size))
    count = _symmetrise(iterate, starts, ends, columns, values)
    return Packed(starts, columns[1, :count].copy(), values[1, :count].copy())


@bare_kernel
def _symmetrise(
    iterate: Iterate, starts: Indices, ends: Indices, columns: np.ndarray, values: Array
) -> int:
    """File half of each entry under its row and half under its column; then sort, and add up."""
    p, degrees, neighbours = len(iterate.W), iterate.degrees, iterate.neighbours
    for j in range(p):
        starts[j + 1] += 1 + degrees[j]
        for a in range(degrees[j]):
            starts[neighbours[a, j] + 1] += 1
    for j in range(p):
        starts[j + 1] += starts[j]
        ends[j] = starts[j]
    for j in range(p):
        diagonal = iterate.roots[j] ** 2
        _append(ends, columns[0], values[0], j, j, diagonal)
        for a in range(degrees[j]):
            k, half = np.intp(neighbours[a, j]), -iterate.coefficients[a, j] * diagonal / 2
            _append(ends, columns[0], values[0], j, k, half)
            _append(ends, columns[0], values[0], k, j, half)
    for j in range(p):
        ends[j] = starts[j]
    for j in range(p):  # The transpose is the same matrix, with each row in order.
        for a in range(starts[j], starts[j + 1]):
            _append(ends, columns[1], values[1], np.intp(columns[0, a]), j, values[0, a])
    count = 0
    for j in range(p):
        a, starts[j] = starts[j], count
        while a < ends[j]:
            twice = a + 1 < ends[j] and columns[1, a + 1] == columns[1, a]
            columns[1, count] = columns[1, a]
            values[1, count] = values[1, a] + (values[1, a + 1] if twice else 0.0)
            a, count = a + 1 + twice, count + (values[1, count] != 0)
    starts[p] = count
    return count


@inner
def _append(ends: Indices, columns: np.ndarray, values: Array, i: Any, j: Any, x: float) -> None:
    columns[ends[i]], values[ends[i]] = j, x
    ends[i] += 1
