"""The columns of any data frame, as numbers or as levels."""

from collections import Counter
from typing import Any

import numpy as np

from cvxpen.data.arrays import is_dask, read_floats
from cvxpen.data.labels import encode
from cvxpen.terms.vectors import Array, Indices


class Frame:
    """A frame of any library that narwhals knows, and the name of the argument that it was."""

    def __init__(self, X: Any, name: str) -> None:
        import narwhals as nw

        if is_dask(X):
            raise ValueError(
                f"{name} is a Dask frame. Pass {name}.to_dask_array(lengths=True), or if it fits "
                f"in memory, {name}.compute()."
            )
        if hasattr(X, "collect") and not hasattr(X, "shape"):
            raise ValueError(f"{name} is a lazy frame; pass {name}.collect().")
        names = getattr(X, "column_names", X.columns)  # Arrow's columns are the data
        if repeated := [c for c, count in Counter(map(str, names)).items() if count > 1]:
            raise ValueError(f"{name} has more than one column called {repeated[0]!r}.")
        self.name, self._frame = name, nw.from_native(X, eager_only=True)
        self.height, self.columns = len(self._frame), self._frame.columns
        self.positions = {column: j for j, column in enumerate(self.columns)}
        # Asking each of thousands of columns for its type takes longer than fitting them.
        self._plain = _is_plain(X)
        self._levels: dict[Any, tuple[tuple[Any, ...], Indices]] = {}

    def categorical(self) -> list[Any]:
        """The columns that hold text or categories."""
        import narwhals as nw

        textual = (nw.String, nw.Categorical, nw.Enum)
        types = {} if self._plain else self._frame.schema
        return [column for column, dtype in types.items() if dtype in textual]

    def levels(self, column: Any) -> tuple[tuple[Any, ...], Indices]:
        """A column's distinct values in sorted order, and each row's position among them."""
        if column not in self._levels:
            values = self._frame.get_column(column).to_list()
            levels, codes = encode(np.fromiter(values, object, len(values)), self.describe(column))
            self._levels[column] = tuple(levels.tolist()), codes
        return self._levels[column]

    def numbers(self, columns: list[Any]) -> Array:
        """These columns side by side. What is missing becomes NaN."""
        if self._plain:
            table = self._frame.to_native().to_numpy(float)
            same = columns == self.columns
            return table if same else table[:, [self.positions[column] for column in columns]]
        table = np.empty((self.height, len(columns)), order="F")
        for j, column in enumerate(columns):
            series = self._frame.get_column(column)
            if series.dtype.is_temporal():
                raise ValueError(
                    f"{self.describe(column)} holds {series.dtype}; convert it to numbers."
                )
            if (values := series.to_numpy()).ndim > 1:
                raise ValueError(f"{self.describe(column)} has several values in each row.")
            table[:, j] = read_floats(values, self.describe(column))
        return table

    def describe(self, column: Any) -> str:
        """A column as an error message should call it."""
        return f"Column {column!r} of {self.name}"


def as_frame(X: Any, name: str) -> Frame | None:
    """X as a `Frame`, if it is a data frame."""
    return X if isinstance(X, Frame) else Frame(X, name) if hasattr(type(X), "columns") else None


def _is_plain(X: Any) -> bool:
    """Whether every column is a NumPy array of real numbers, as most of pandas's are."""
    dtypes = getattr(X, "dtypes", [None])
    return all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in dtypes)
