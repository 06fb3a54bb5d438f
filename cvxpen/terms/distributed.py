"""A Dask array as a matrix. Each chunk is read as `Tiled`, by the worker that has it."""

from collections.abc import Callable, Iterable
from functools import reduce
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np

from cvxpen.terms.matrices import Matrix, dense
from cvxpen.terms.moments import Moments, joined
from cvxpen.terms.tiled import Blocked, Tiled
from cvxpen.terms.vectors import Array, Indices

Result = TypeVar("Result")
Check = Callable[[Tiled, int, int], None]

_FAN = 8  # results that one task merges


class Distributed(Blocked):
    """Every operation is at most one pass, and only its result comes back from the workers.

    `check` is given each chunk with its first row and column, and raises a ValueError if the chunk
    is not fit for use. It rides on the first pass, so that it needs none of its own.
    """

    def __init__(self, array: Any, check: Check | None = None) -> None:
        self.array, self._check, self.shape = array, check, array.shape
        self._row_runs, self._column_runs = map(_runs, array.chunks)

    @property
    def out_of_core(self) -> bool:
        return True

    def take(self, columns: Indices) -> Array:
        order, blocks = columns.argsort(), self.array.to_delayed()
        places, tasks = [], []
        for j, share, own in _shares(columns[order], self._column_runs):
            for i, run in self._row_runs.items():
                places.append((order[share], run))
                tasks.append(_task(np.take, blocks[i, j], own, 1))  # narrow types travel as such
        taken = np.empty((len(columns), self.shape[0]))
        for place, piece in zip(places, self._compute(tasks, [(self, blocks)])):
            taken[place] = piece.T
        return taken

    def correlate(self, rows: Array) -> Array:
        blocks, shares = self.array.to_delayed(), self._by_run(rows.T)
        tasks = [
            _tree(np.add, [_task(_correlate, blocks[i, j], share) for i, share in shares.items()])
            for j in self._column_runs
        ]
        return np.hstack(self._compute(tasks, [(self, blocks)]))

    def combine(self, columns: Indices, coefs: Array, rows: Indices | None = None) -> Array:
        rows = np.arange(self.shape[0]) if rows is None else rows
        order, blocks = columns.argsort(), self.array.to_delayed()
        shares = _shares(columns[order], self._column_runs)
        factors = [(j, own, coefs[order[share]]) for j, share, own in shares]
        places, tasks = [], []
        for i, place, kept in _shares(rows, self._row_runs) if factors else ():
            whole = len(kept) == self.array.chunks[0][i]
            terms = [
                _task(_on_chunk, Tiled.combine, blocks[i, j], *factor, None if whole else kept)
                for j, *factor in factors
            ]
            places.append(place)
            tasks.append(_tree(np.add, terms))
        products = np.zeros((len(rows), *coefs.shape[1:]))
        for place, piece in zip(places, self._compute(tasks, [(self, blocks)])):
            products[place] = piece
        return products

    def column_moments(self, weights: Array) -> Moments:
        blocks, shares = self.array.to_delayed(), self._by_run(weights)
        tasks = [
            _tree(
                Moments.plus,
                [_task(_on_chunk, Tiled.column_moments, blocks[i, j], shares[i]) for i in shares],
            )
            for j in self._column_runs
        ]
        return joined(enumerate(self._compute(tasks, [(self, blocks)])))

    def rows(self, run: slice | Indices) -> Array:
        return np.asarray(self._checked()[run].compute(), float)

    def subset(self, rows: Indices) -> "Distributed":
        return Distributed(self._checked()[rows])

    def explicit(self) -> Array:
        return self.rows(slice(None))

    def reduce_rows(
        self,
        function: Callable[..., Result],
        merge: Callable[[Result, Result], Result],
        matrices: list[Matrix],
        *per_row: np.ndarray,
    ) -> Result:
        """Merge ``function(matrices, *per_row)`` over runs of rows. This is one of the matrices."""
        heights = self.array.chunks[0]
        if len(self._column_runs) > 1:
            heights = self.array.rechunk(("auto", -1)).chunks[0]
        runs, sources, slabs = _runs(heights), [], []
        for matrix in matrices:
            if isinstance(matrix, Distributed):
                whole_rows = Distributed(matrix.array.rechunk((heights, -1)), matrix._check)
                sources.append((whole_rows, whole_rows.array.to_delayed()))
                slabs.append(sources[-1][1][:, 0])
            else:
                slabs.append({i: dense(matrix.rows(run)) for i, run in runs.items()})
        tasks = [
            _task(_on_slabs, function, [slab[i] for slab in slabs], *(x[run] for x in per_row))
            for i, run in runs.items()
        ]
        (result,) = self._compute([_tree(merge, tasks)], sources)
        for matrix in matrices:
            if isinstance(matrix, Distributed):
                matrix._check = None
        return result

    def _by_run(self, values: Array) -> dict[int, Array]:
        return {i: values[run] for i, run in self._row_runs.items()}

    def _checked(self) -> Any:
        self._compute([], [(self, self.array.to_delayed())])
        return self.array

    @staticmethod
    def _compute(tasks: list[Any], sources: list[tuple["Distributed", Any]]) -> list[Any]:
        """Run tasks on the blocks of some matrices, and with them any checks that are due."""
        checks = [
            _task(_fault, matrix._check, blocks[i, j], rows.start, columns.start)
            for matrix, blocks in sources
            if matrix._check
            for i, rows in matrix._row_runs.items()
            for j, columns in matrix._column_runs.items()
        ]
        results, faults = _task(tuple, [tasks, checks]).compute() if tasks or checks else ([], [])
        for fault in filter(None, faults):
            raise ValueError(fault)
        for matrix, _ in sources:
            matrix._check = None
        return results


def _runs(sizes: Iterable[int]) -> dict[int, slice]:
    """The span of each chunk along an axis, less those that are empty."""
    edges = np.cumsum([0, *sizes]).tolist()
    return {k: slice(*ends) for k, ends in enumerate(pairwise(edges)) if ends[0] < ends[1]}


def _shares(positions: Indices, runs: dict[int, slice]) -> list[tuple[int, slice, Indices]]:
    """For each chunk that holds some sorted positions: which of them, and where in it they are."""
    cuts = {k: slice(*positions.searchsorted([run.start, run.stop])) for k, run in runs.items()}
    return [(k, s, positions[s] - runs[k].start) for k, s in cuts.items() if s.start < s.stop]


def _task(function: Callable[..., Any], *arguments: Any) -> Any:
    from dask import delayed

    return delayed(function, pure=False)(*arguments)


def _tree(merge: Callable[[Any, Any], Any], tasks: list[Any]) -> Any:
    """Merge results on the workers, in an order that does not depend on which finishes first."""
    while len(tasks) > 1:
        tasks = [_task(reduce, merge, tasks[k : k + _FAN]) for k in range(0, len(tasks), _FAN)]
    return tasks[0]


# The workers run the rest. A bad entry must pass in silence, for the check to name it.


def _on_chunk(method: Callable[..., Result], chunk: np.ndarray, *arguments: Any) -> Result:
    with np.errstate(all="ignore"):
        return method(Tiled(chunk), *arguments)


def _correlate(chunk: np.ndarray, columns: Array) -> Array:
    return _on_chunk(Tiled.correlate, chunk, columns.T)


def _on_slabs(function: Callable[..., Result], slabs: list[np.ndarray], *per_row: Any) -> Result:
    with np.errstate(all="ignore"):
        return function(list(map(Tiled, slabs)), *per_row)


def _fault(check: Check, chunk: np.ndarray, top: int, left: int) -> str | None:
    try:
        check(Tiled(chunk), top, left)
    except ValueError as error:
        return str(error)
    return None
