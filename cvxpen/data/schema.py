"""The columns that a model was given, and the features that they became."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
import scipy.sparse as sp

from cvxpen.data.arrays import read_floats, read_matrix
from cvxpen.data.labels import encode
from cvxpen.terms.matrices import Explicit
from cvxpen.terms.vectors import Array, Indices, boundaries


@dataclass(frozen=True)
class Schema:
    """A numeric column is one feature. A categorical one is an indicator for each level."""

    width: int
    columns: tuple[Any, ...] | None = None  # the names, if the data were a frame
    levels: Mapping[int, tuple[Any, ...]] = field(default_factory=dict)

    @cached_property
    def starts(self) -> Indices:
        """The first feature of each column, and then the number of features."""
        sizes = np.ones(self.width, np.intp)
        for column, levels in self.levels.items():
            sizes[column] = len(levels)
        return boundaries(sizes)

    @property
    def size(self) -> int:
        """The number of features."""
        return self.width + sum(len(levels) - 1 for levels in self.levels.values())

    @cached_property
    def column_names(self) -> list[str]:
        """The name of each column; x0, x1, ... if they had none."""
        return list(map(str, self.columns or (f"x{j}" for j in range(self.width))))

    @cached_property
    def names(self) -> list[str]:
        """The name of each feature. An indicator is called ``column=level``."""
        return [
            name if level is None else f"{name}={level}"
            for column, name in enumerate(self.column_names)
            for level in self.levels.get(column, [None])
        ]

    def describe(self, feature: int | np.intp) -> str:
        """A feature as an error message should call it."""
        return f"column {self.names[feature]!r}" if self.columns else f"column {feature}"

    def features_of(self, key: Any, name: str) -> Indices:
        """The features of a column given by name or by position, or a feature given by name."""
        if isinstance(key, Integral) and not isinstance(key, bool):
            if not 0 <= int(key) < self.width:
                raise ValueError(
                    f"{name} names column {key}, but positions run from 0 to {self.width - 1}."
                )
            return np.arange(self.starts[int(key)], self.starts[int(key) + 1])
        if not isinstance(key, str) or key not in self._by_name:
            raise ValueError(f"{name} names {key!r}, which is not a column of the data.")
        return np.arange(*self._by_name[key])

    @cached_property
    def _by_name(self) -> dict[str, tuple[int, int]]:
        runs = zip(self.column_names, zip(self.starts, self.starts[1:]))
        return {**{name: (j, j + 1) for j, name in enumerate(self.names)}, **dict(runs)}

    def by_name(self, values: Any) -> Mapping[Any, Any] | None:
        """A mapping, or a series labelled with text, as a mapping; otherwise None."""
        labelled = hasattr(values, "items") and hasattr(values, "index")
        if labelled and self.columns and all(isinstance(key, str) for key in values.index):
            return dict(values.items())
        return values if isinstance(values, Mapping) else None

    def spread(self, values: np.ndarray, name: str) -> np.ndarray:
        """An entry for each feature, from one for each column or for each feature."""
        if values.ndim != 1 or len(values) not in (self.width, self.size):
            found = f"{len(values)} entries" if values.ndim == 1 else f"shape {values.shape}"
            raise ValueError(f"{name} has {found}, but the data have {self.width} columns.")
        return values if len(values) == self.size else values.repeat(np.diff(self.starts))

    def read_per_feature(self, values: Any, name: str, default: float) -> Array:
        """A number for each feature, from one number, a list, or a mapping by name.

        None stands for the default, and so does a name that is left out.
        """
        result = np.full(self.size, default)
        if (named := self.by_name(values)) is not None:
            for key, value in named.items():
                result[self.features_of(key, name)] = (
                    default if value is None else read_floats(value, name)
                )
        elif values is not None:
            given = np.asarray(values)
            if given.dtype == object and given.ndim == 1:
                given = np.array([default if value is None else value for value in given], object)
            numbers = read_floats(given, name)
            result[:] = self.spread(numbers, name) if numbers.ndim else numbers
        if values is not None and np.isnan(result).any():
            raise ValueError(f"{name} is NaN for {self.describe(np.isnan(result).argmax())}.")
        return result

    def read(self, X: Any, name: str = "X") -> Explicit:
        """New data as these features. Columns of a frame and their levels are matched by name."""
        frame = _as_frame(X, name)
        if frame is not None and self.columns is not None:
            if absent := [column for column in self.columns if column not in frame.columns]:
                raise ValueError(
                    f"{name} lacks the column {absent[0]!r}, which the model was fitted on."
                )
            return self._encode(frame, name)
        matrix = read_matrix(X, name) if frame is None else read_features(frame, name)[0]
        if matrix.shape[1] != self.size:
            raise ValueError(
                f"{name} has {matrix.shape[1]} columns, but the model has {self.size} features."
            )
        return matrix

    def _encode(self, frame: Any, name: str) -> Explicit:
        assert self.columns is not None
        numeric = [column for j, column in enumerate(self.columns) if j not in self.levels]
        if not self.levels:
            return read_matrix(_numbers(frame, numeric, name), name, numeric)
        features = np.delete(self.starts[:-1], list(self.levels))
        placing = sp.eye_array(self.size, format="csr")[features]
        matrix = sp.csc_array((len(frame), self.size))
        if numeric:
            matrix += (
                sp.csc_array(read_matrix(_numbers(frame, numeric, name), name, numeric)) @ placing
            )
        for j, levels in self.levels.items():
            found, codes = _levels_of(frame, self.columns[j], name)
            position = {level: k for k, level in enumerate(levels)}
            if unseen := [level for level in found if level not in position]:
                raise ValueError(
                    f"Column {self.columns[j]!r} of {name} has the unseen level {unseen[0]!r}."
                )
            features = (
                self.starts[j] + np.array([position[level] for level in found], np.intp)[codes]
            )
            matrix += sp.csc_array(
                (np.ones(len(codes)), (np.arange(len(codes)), features)), matrix.shape
            )
        return read_matrix(matrix if self.size > 4 * self.width + 50 else matrix.toarray(), name)


def read_features(X: Any, name: str = "X") -> tuple[Explicit, Schema]:
    """An array, a sparse matrix or any data frame, as a matrix of features and their schema."""
    frame = _as_frame(X, name)
    if frame is None:
        matrix = read_matrix(X, name)
        return matrix, Schema(matrix.shape[1])
    import narwhals as nw

    textual = (nw.String, nw.Categorical, nw.Enum)
    levels = {
        j: _levels_of(frame, column, name)[0]
        for j, (column, dtype) in enumerate(frame.schema.items())
        if dtype in textual
    }
    schema = Schema(len(frame.columns), tuple(frame.columns), levels)
    return schema.read(frame, name), schema


def _as_frame(X: Any, name: str) -> Any:
    if not hasattr(X, "columns"):
        return None
    import narwhals as nw

    repeated = [c for c, count in Counter(map(str, X.columns)).items() if count > 1]
    if repeated and not hasattr(X, "column_names"):  # Arrow's columns are the data, not the names
        raise ValueError(f"{name} has more than one column called {repeated[0]!r}.")
    return nw.from_native(X, eager_only=True)


def _levels_of(frame: Any, column: Any, name: str) -> tuple[tuple[Any, ...], Indices]:
    values = np.array(frame.get_column(column).to_list(), object)
    levels, codes = encode(values, f"Column {column!r} of {name}")
    return tuple(levels.tolist()), codes


def _numbers(frame: Any, columns: list[Any], name: str) -> Array:
    import narwhals as nw

    if columns != frame.columns:
        position = {column: j for j, column in enumerate(frame.columns)}
        frame = frame[:, [position[column] for column in columns]]
    for column, dtype in frame.schema.items():
        if not (dtype.is_numeric() or dtype == nw.Boolean):
            if dtype.is_temporal():
                raise ValueError(
                    f"Column {column!r} of {name} holds {dtype}; convert it to numbers."
                )
            read_floats(frame.get_column(column).to_numpy(), f"Column {column!r} of {name}")
    return read_floats(frame.to_numpy(), name)
