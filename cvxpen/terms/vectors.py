"""Loops over vectors. They compile far faster than NumPy expressions do, and never allocate."""

import math
from collections.abc import Callable
from ctypes import addressof, c_char
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cvxpen.terms.compiled import inner

Array = NDArray[Any]  # of float64
Indices = NDArray[Any]  # of intp
Three = tuple[float, float, float]
Four = tuple[float, float, float, float]

EPS = float(np.finfo(np.float64).eps)


@inner
def dot(a: Array, b: Array) -> float:
    """a'b over the length of a."""
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@inner
def dot_four(a: Array, vectors: Array, first: int | np.intp) -> Four:
    """The products of a with four rows from column `first` on, reading a only once."""
    b, c, d, e = vectors[0, first:], vectors[1, first:], vectors[2, first:], vectors[3, first:]
    ab = ac = ad = ae = 0.0
    for i in range(len(a)):
        ab += a[i] * b[i]
        ac += a[i] * c[i]
        ad += a[i] * d[i]
        ae += a[i] * e[i]
    return ab, ac, ad, ae


@inner
def add(factor: float, a: Array, out: Array) -> None:
    """out += factor * a over the length of a."""
    for i in range(len(a)):
        out[i] += factor * a[i]


@inner
def copy(a: Array, out: Array) -> None:
    """out = a over the length of a."""
    for i in range(len(a)):
        out[i] = a[i]


@inner
def clear(out: Array) -> None:
    """out = 0."""
    for i in range(len(out)):
        out[i] = 0.0


@inner
def soft(value: float, threshold: float) -> float:
    """The soft threshold, sign(value) * max(|value| - threshold, 0)."""
    return value - min(max(value, -threshold), threshold)


def aligned(*shape: int, make: Callable[[int], Any] = np.empty) -> Array:
    """An array that starts on a cache line, so that wide loads do not straddle two."""
    room = make(math.prod(shape) + 8)
    start = -addressof(c_char.from_buffer(room)) % 64 // 8  # `room.ctypes` is five times as slow
    return room[start : start - 8].reshape(shape)


def padded_rows(count: int, length: int, make: Callable[[int], Any] = np.zeros) -> Array:
    """Rows of at least this length that are each `aligned`, which reads a third faster."""
    return aligned(count, length + -length % 8, make=make)


def distinct(values: Indices) -> Indices:
    """`np.unique`, which takes several times as long on small arrays of integers."""
    ordered, new = np.sort(values), np.ones(len(values), bool)
    np.not_equal(ordered[1:], ordered[:-1], out=new[1:])
    return ordered[new]


def spaced(values: Indices, most: int) -> Indices:
    """Evenly spaced entries, no more than `most` of them."""
    return values[:: -(-len(values) // most)]


def ranges(starts: Indices, sizes: Indices) -> Indices:
    """The integer ranges with these starts and sizes, end to end."""
    ends = sizes.cumsum()
    return np.arange(ends[-1] if len(ends) else 0) + (starts - ends + sizes).repeat(sizes)


def boundaries(sizes: Indices) -> Indices:
    """Where each of the consecutive runs of these sizes starts, and where the last one ends."""
    starts = np.zeros(len(sizes) + 1, np.intp)
    np.cumsum(sizes, out=starts[1:])
    return starts
