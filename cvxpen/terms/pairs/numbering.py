"""A numbering of pairs of columns that takes no room for each pair."""

import numpy as np

from cvxpen.terms.vectors import Indices, boundaries


class Pairs:
    """Run r pairs ``order[rows[r]]`` with ``lengths[r]`` columns from ``order[columns[r]]`` on.

    Unless `leading` is None, the runs fill the first `leading` rows of an upper triangle.
    """

    def __init__(
        self, order: Indices, rows: Indices, columns: Indices, lengths: Indices, leading: int | None
    ) -> None:
        self.order, self.rows, self.columns, self.leading = order, rows, columns, leading
        self.starts = boundaries(lengths)
        self.count = int(self.starts[-1])

    @staticmethod
    def among(order: Indices, leading: int, kinds: Indices) -> "Pairs":
        """Each of the leading columns with every later one. A run keeps to columns of one kind."""
        cuts = np.append(np.flatnonzero(np.diff(kinds[order], prepend=-1)), len(order))
        columns = np.maximum(cuts[:-1], np.arange(1, leading + 1)[:, None])
        lengths = cuts[1:] - columns
        used = lengths > 0
        return Pairs(order, used.nonzero()[0], columns[used], lengths[used], leading)

    @staticmethod
    def listed(pairs: Indices, p: int) -> "Pairs":
        """Just these pairs, one to a row."""
        return Pairs(np.arange(p), pairs[:, 0], pairs[:, 1], np.ones(len(pairs), np.intp), None)

    def members(self, numbers: Indices) -> tuple[Indices, Indices]:
        """The two columns of each of these pairs, the lower first."""
        run = self.starts.searchsorted(numbers, side="right") - 1
        j, k = (
            self.order[self.rows[run]],
            self.order[self.columns[run] + numbers - self.starts[run]],
        )
        return np.minimum(j, k), np.maximum(j, k)

    def in_triangle(self, rows: Indices, columns: Indices) -> Indices:
        """The numbers of the pairs at these places of the triangle."""
        return rows * (2 * len(self.order) - rows - 3) // 2 + columns - 1

    def number(self, j: int, k: int) -> int | None:
        """The number of the pair of two columns, if they are paired."""
        for first, second in (j, k), (k, j):
            runs = np.flatnonzero(self.order[self.rows] == first)
            for place in np.flatnonzero(self.order == second):
                numbers = self.starts[runs] + place - self.columns[runs]
                inside = (self.starts[runs] <= numbers) & (numbers < self.starts[runs + 1])
                if inside.any():
                    return int(numbers[inside][0])
        return None
