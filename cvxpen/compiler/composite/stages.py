"""Finding the functions that act on the coordinates themselves, and can share one prox."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from cvxpen.compiler.composite.functions import Found
from cvxpen.terms.proximal import Function
from cvxpen.terms.proximal.chain import LINK, Chain
from cvxpen.terms.proximal.composed import Stage, may_follow
from cvxpen.terms.proximal.entrywise import Bounds, Kinks, Squares
from cvxpen.terms.proximal.groups import EuclideanNorms, Groups, MaximumNorms
from cvxpen.terms.proximal.sets import Ball, Simplex
from cvxpen.terms.proximal.sorted import SortedNorm
from cvxpen.terms.proximal.spectral import LogDet
from cvxpen.terms.vectors import Array, Indices, boundaries, ranges

_MOST_LAYERS = 24  # of nested groups


class Candidate(NamedTuple):
    """``function(scale * x[index])``, for distinct coordinates and positive scales."""

    function: Function
    index: Indices  # type: ignore[assignment]
    scale: Array


def split(part: Found) -> list[Found]:
    """Kinks, divided into those of one coordinate, of two, and the rest. Others stay whole."""
    rows = _rows(part, most=None) if isinstance(part.function, Kinks) and not part.origin else None
    if rows is None:
        return [part]
    kinds = np.where(part.offset == 0, np.diff(rows.indptr).clip(1, 3), 3)
    if kinds.min() == kinds.max():
        return [replace(part, matrix=rows)]
    kept = [kinds == kind for kind in np.unique(kinds)]
    return [Found(Kinks(part.function.weights[..., k]), rows[k], part.offset[k]) for k in kept]


def candidates(part: Found) -> list[Candidate] | None:
    """A function as a sum of functions of distinct coordinates, or None if it is not one."""
    function = part.function
    if isinstance(function, Ball):
        norm = replace(function.norm, weights=np.array([function.norm.weights] * 2))
        found = candidates(Found(norm, part.matrix, part.offset))
        if not found or len(found) > 1:
            return None
        return [found[0]._replace(function=Ball(function.weights, found[0].function.at(0.0)))]
    rows = _rows(part, most=2)
    if rows is None or not rows.nnz or part.offset.any() or isinstance(function, Squares | LogDet):
        return None
    if isinstance(function, Kinks):
        return None if part.origin else _entrywise(function, rows) or _chain(function, rows)
    counts = np.diff(rows.indptr)
    if counts.max() > 1:
        return None
    if not isinstance(function, Groups | SortedNorm):  # it needs each entry, with its sign
        plain = counts.all() and rows.data.min() > 0 and _distinct(rows.indices)
        return [Candidate(function, rows.indices, rows.data)] if plain else None
    kept = function.restricted(counts > 0)
    whole = Candidate(kept, rows.indices, np.abs(rows.data))
    if _distinct(whole.index):
        return [whole]
    return _layers(kept, whole) if isinstance(kept, Groups) else None


def choose_units(found: list[Candidate], size: int) -> Array:
    """Units for the coordinates in which as many scales as possible are even."""
    unit, fixed = np.ones(size), np.zeros(size, bool)
    for candidate in found:
        if not isinstance(candidate.function, Kinks | Bounds):
            if as_stage(candidate, unit) is None:
                open_ = ~fixed[candidate.index]
                unit[candidate.index[open_]] = candidate.scale[open_]
            fixed[candidate.index] = True
    return unit


def as_stage(candidate: Candidate, unit: Array) -> Stage | None:
    """The function of ``unit * x``, if its weights can take up the scales."""
    function, index, scale = candidate
    scale = scale / unit[index]
    if isinstance(function, Bounds):
        return Stage(Bounds(function.weights / scale), index)
    inner = function.norm if isinstance(function, Ball) else function
    labels = inner.components(len(index))
    factors = scale[np.flatnonzero(np.diff(labels, prepend=-1))]
    factors = factors if inner.homogeneous else np.ones(1)
    if np.abs(scale / factors[labels] - 1).max() > 1e-12:
        return None
    factors = factors[labels] if isinstance(inner, Chain) else factors.squeeze()
    inner = replace(inner, weights=inner.weights * factors)
    return Stage(replace(function, norm=inner) if isinstance(function, Ball) else inner, index)


def compose(offers: list[list[Stage]], size: int) -> tuple[list[Stage], list[int]]:
    """Stages in an order in which their proxes compose, and which offers they came from.

    An offer is taken whole or not at all. Those that give exact zeros are considered first.
    """
    stages: list[Stage] = []
    taken: list[int] = []
    for k in sorted(range(len(offers)), key=lambda k: _priority(offers[k][0].function)):
        ordered = sorted(stages + offers[k], key=lambda stage: _rank(stage.function))
        new = [any(stage is offered for offered in offers[k]) for stage in ordered]
        pairs = ((i, j) for j in range(len(new)) for i in range(j) if new[i] or new[j])
        if all(may_follow(ordered[i], ordered[j], size) for i, j in pairs):
            stages, taken = ordered, [*taken, k]
    return stages, taken


def _rank(function: Function) -> int:
    if isinstance(function, Bounds):
        return 1 if function.homogeneous else 6
    ranks = {Chain: 0, Kinks: 1, MaximumNorms: 2, EuclideanNorms: 4, Ball: 5, Simplex: 5}
    return ranks.get(type(function), 3)


def _priority(function: Function) -> int:
    places = {Bounds: 0, Kinks: 1, EuclideanNorms: 2, MaximumNorms: 2, SortedNorm: 3, Chain: 5}
    return places.get(type(function), 4)


def _rows(part: Found, most: int | None) -> sp.csr_array | None:
    """The matrix by rows, unless it is dense data or has too many entries in a row."""
    if not sp.issparse(part.matrix) and np.count_nonzero(part.matrix) > 3 * len(part.offset):
        return None
    rows = sp.csr_array(part.matrix, copy=True)
    rows.sum_duplicates()
    rows.eliminate_zeros()
    return rows if most is None or np.diff(rows.indptr).max() <= most else None


def _distinct(index: Indices) -> bool:
    return np.bincount(index).max() == 1


def _entrywise(function: Kinks, rows: sp.csr_array) -> list[Candidate] | None:
    counts = np.diff(rows.indptr)
    if counts.max() != 1:
        return None
    weights = function.weights[..., counts > 0]
    weights = np.where(rows.data > 0, weights, weights[:, ::-1]) * np.abs(rows.data)
    summed = np.array([[np.bincount(rows.indices, side) for side in row] for row in weights])
    index = np.flatnonzero(summed.any(axis=(0, 1)))
    return (
        [Candidate(Kinks(summed[..., index]), index, np.ones(len(index)))] if len(index) else None
    )


def _chain(function: Kinks, rows: sp.csr_array) -> list[Candidate] | None:
    """Differences that link each coordinate to at most one before it and one after."""
    left, right = function.weights[:, 0], function.weights[:, 1]
    if (np.diff(rows.indptr) != 2).any() or not np.array_equal(left, right):
        return None
    (heads, tails), (near, far) = rows.indices.reshape(-1, 2).T, rows.data.reshape(-1, 2).T
    if (near * far > 0).any() or not (_distinct(heads) and _distinct(tails)):
        return None
    first = np.arange(rows.shape[1])
    first[tails] = heads
    while (first != first[first]).any():
        first = first[first]
    index = np.union1d(heads, tails)
    index = index[first[index].argsort(kind="stable")]
    position = np.empty(len(first), np.intp)
    position[index] = np.arange(len(index))
    logs, weights = np.zeros(len(index)), np.zeros((2, 3, len(index)))
    logs[position[tails]] = np.log(-far / near)
    if np.ptp(logs := logs.cumsum()) > 14:  # not a change of units, but a filter that decays
        return None
    scale = np.exp(logs)
    weights[:, LINK, position[heads]] = left * np.abs(near) / scale[position[heads]]
    return [Candidate(Chain(weights), index, scale)]


def _layers(function: Groups, whole: Candidate) -> list[Candidate] | None:
    """Overlapping groups in layers of disjoint ones, each above the smaller ones that it meets."""
    starts, sizes = function.starts, function.sizes
    height, layers = np.zeros(whole.index.max() + 1, np.intp), np.empty(len(sizes), np.intp)
    for g in sizes.argsort(kind="stable").tolist():
        members = whole.index[starts[g] : starts[g + 1]]
        layers[g] = height[members].max()
        height[members] = layers[g] + 1
        if layers[g] == _MOST_LAYERS:
            return None
    found = []
    for groups in (np.flatnonzero(layers == layer) for layer in range(layers.max() + 1)):
        entries, weights = ranges(starts[groups], sizes[groups]), function.weights[:, groups]
        layer = replace(function, weights=weights, starts=boundaries(sizes[groups]))
        found.append(Candidate(layer, whole.index[entries], whole.scale[entries]))
    return found if all(_distinct(candidate.index) for candidate in found) else None
