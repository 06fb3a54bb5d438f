"""The columns that a model was given, and the features that they became."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
import scipy.sparse as sp

from cvxpen.data.arrays import read_floats, read_matrix
from cvxpen.data.frames import Frame, as_frame
from cvxpen.data.labels import match
from cvxpen.data.large import is_large, read_large
from cvxpen.data.row_labels import row_labels
from cvxpen.errors import warn
from cvxpen.terms.matrices import Explicit, Matrix, Stored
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

    @cached_property
    def numbered(self) -> bool:
        """Whether a frame's columns have integer names, and those are not their positions.

        An integer is then a name, as it is in pandas.
        """
        return any(_is_integer(c) and c != j for j, c in enumerate(self.columns or ()))

    def features_of(self, key: Any, name: str) -> Indices:
        """The features of a column given by name or by position, or a feature given by name."""
        if _is_integer(key) and not self.numbered:
            if not 0 <= int(key) < self.width:
                raise ValueError(
                    f"{name} names column {key}, but positions run from 0 to {self.width - 1}."
                )
            return np.arange(self.starts[int(key)], self.starts[int(key) + 1])
        if str(key) not in self._by_name:
            hint = " Its columns are named by integers, so an integer is not a position."
            hint *= _is_integer(key)
            raise ValueError(f"{name} names {key!r}, which is not a column of the data.{hint}")
        return np.arange(*self._by_name[str(key)])

    @cached_property
    def _by_name(self) -> dict[str, tuple[int, int]]:
        runs = zip(self.column_names, zip(self.starts, self.starts[1:]))
        return {**{name: (j, j + 1) for j, name in enumerate(self.names)}, **dict(runs)}

    @property
    def named(self) -> bool:
        """Whether the caller gave the columns names."""
        return self.columns is not None

    def by_name(self, values: Any, name: str) -> Mapping[Any, Any] | None:
        """A mapping, or a series labelled with names of columns, as a mapping; otherwise None."""
        if isinstance(values, Mapping):
            return values
        if not self.named or (index := row_labels(values)) is None or values.ndim != 1:
            return None
        textual = any(isinstance(key, str) for key in index)
        if not (textual or all(str(key) in self._by_name for key in index)):
            return None
        if len(repeated := index[index.duplicated()]):
            raise ValueError(f"{name} names {repeated[0]!r} more than once.")
        return dict(values.items())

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
        if (named := self.by_name(values, name)) is not None:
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
        frame = as_frame(X, name)
        if frame is not None and self.columns is not None:
            if absent := [column for column in self.columns if column not in frame.positions]:
                raise ValueError(
                    f"{name} lacks the column {absent[0]!r}, which the model was fitted on."
                )
            return self._encode(frame)
        return self._fitting(
            read_matrix(X if frame is None else frame.numbers(frame.columns), name), name
        )

    def read_lazily(self, X: Any, name: str = "X") -> Matrix:
        """`read`, but what is large is not copied."""
        return (
            self._fitting(read_large(X, name), name) if is_large(X) else Stored(self.read(X, name))
        )

    def _fitting(self, matrix: Any, name: str) -> Any:
        if matrix.shape[1] != self.size:
            raise ValueError(
                f"{name} has {matrix.shape[1]} columns, but the model has {self.size} features."
            )
        return matrix

    def _encode(self, frame: Frame) -> Explicit:
        assert self.columns is not None
        numeric = [column for j, column in enumerate(self.columns) if j not in self.levels]
        numbers = frame.numbers(numeric)
        if numeric or not (self.levels and frame.height):
            numbers = read_matrix(numbers, frame.name, numeric)
        if not self.levels:
            return numbers
        ones = np.concatenate([self._indicators(frame, j) for j in self.levels])
        rows, shape = np.arange(len(ones)) % frame.height, (frame.height, self.size)
        features = np.delete(self.starts[:-1], list(self.levels))
        if self.size > 4 * self.width + 50:
            placed = sp.csc_array(numbers) @ sp.eye_array(self.size, format="csr")[features]
            indicators = sp.csc_array((np.ones(len(ones)), (rows, ones)), shape)
            return read_matrix(placed + indicators, frame.name)
        matrix = np.zeros(shape, order="F")
        matrix[:, features], matrix[rows, ones] = numbers, 1.0
        return matrix

    def _indicators(self, frame: Frame, j: int) -> Indices:
        """The feature that each row's level of column j switches on."""
        assert self.columns is not None
        column = self.columns[j]
        return self.starts[j] + match(*frame.levels(column), self.levels[j], frame.describe(column))


def read_features(X: Any, name: str = "X") -> tuple[Explicit, Schema]:
    """An array, a sparse matrix or any data frame, as a matrix of features and their schema."""
    frame = as_frame(X, name)
    if frame is None:
        matrix = read_matrix(X, name)
        return matrix, Schema(matrix.shape[1])
    levels = {frame.positions[column]: frame.levels(column)[0] for column in frame.categorical()}
    for j, found in levels.items():
        if len(found) > max(0.8 * frame.height, 20):
            warn(
                f"{frame.describe(frame.columns[j])} is not numeric, so it becomes {len(found)} "
                f"indicators for {frame.height} rows. Drop it if it names the rows, or convert it "
                "if it holds numbers."
            )
    schema = Schema(len(frame.columns), tuple(frame.columns), levels)
    return schema.read(frame, name), schema


def read_lazily(X: Any, name: str = "X") -> tuple[Matrix, Schema]:
    """`read_features`, but what is large is not copied."""
    if is_large(X):
        return (large := read_large(X, name)), Schema(large.shape[1])
    matrix, schema = read_features(X, name)
    return Stored(matrix), schema


def read_continuous(X: Any, name: str, advice: str) -> tuple[Explicit, Schema]:
    """`read_features` for a method that takes no categorical column, and says what to do then."""
    if (frame := as_frame(X, name)) is not None and (columns := frame.categorical()):
        raise ValueError(f"{frame.describe(columns[0])} is categorical, but {advice}")
    return read_features(X if frame is None else frame, name)


def _is_integer(key: Any) -> bool:
    return isinstance(key, Integral) and not isinstance(key, bool)
