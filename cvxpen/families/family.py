"""What every family provides."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import cvxpy as cp
import numpy as np

from cvxpen.data.arrays import read_floats, read_vector
from cvxpen.terms.vectors import Array, Indices


@dataclass(frozen=True, eq=False)
class Family(ABC):
    """A family, with what it has learnt of the response's coding. It holds no rows of data.

    A linear predictor has a row for each row of data, and then `shape`. Wherever it is given as
    numbers, it may have a leading axis with an entry for each lam.
    """

    name: ClassVar[str]
    options: ClassVar[tuple[str, ...]] = ()  # the keywords that `read` takes
    has_intercept: ClassVar[bool] = True
    classes: np.ndarray | None = None
    outputs: tuple[str, ...] = ()  # a name for each column of the predictor, if it is a matrix

    @classmethod
    @abstractmethod
    def read(cls, y: Any, n: int) -> tuple["Family", Array]:
        """The family for this response, and the response as numbers with a row for each row."""

    @property
    def shape(self) -> tuple[int, ...]:
        """() or (K,): the shape of an intercept, and of each feature's coefficients."""
        return (len(self.outputs),) if self.outputs else ()

    def read_offset(self, offset: Any, n: int) -> Array:
        """An offset for n rows."""
        if not self.shape:
            return read_vector(offset, "offset", n)
        table = read_floats(offset, "offset")
        if table.shape != (n, *self.shape):
            raise ValueError(
                f"offset needs a row for each row of data and a column for each of "
                f"{', '.join(self.outputs)}: shape {(n, *self.shape)}, not {table.shape}."
            )
        if sorted(names := list(map(str, getattr(offset, "columns", ())))) == sorted(self.outputs):
            table = table[:, [names.index(output) for output in self.outputs]]
        return read_columns(table, "offset", n)

    def read_new_offset(self, offset: Any, n: int, required: bool) -> Array | float:
        """An offset for n rows to predict, which a model that was fitted with one requires."""
        if offset is None and required:
            raise ValueError(
                "The model was fitted with an offset, so pass offset= for the new rows too."
            )
        return 0.0 if offset is None else self.read_offset(offset, n)

    def check(self, y: Array, weights: Array) -> None:  # noqa: B027
        """Raise if the rows that have weight cannot be fitted."""

    def check_offset(self, offset: Array) -> None:  # noqa: B027
        """Raise if the offset, which is zero in rows of no weight, cannot be fitted with."""

    def confined(self, eta: cp.Expression, weights: Array) -> cp.Expression:
        """A predictor for `loss`, from one that may be huge in rows of no weight."""
        return eta

    @abstractmethod
    def loss(self, eta: cp.Expression, y: Array, weights: Array) -> cp.Expression:
        """The weighted mean negative log-likelihood."""

    @abstractmethod
    def mean(self, eta: Array) -> Array:
        """The expected response."""

    @abstractmethod
    def deviance(self, y: Array, eta: Array) -> Array:
        """Each row's deviance."""

    def held_out_deviance(self, y: Array, eta: Array, weights: Array, rows: Indices) -> Array:
        """The weighted mean deviance of some rows for each lam, given the predictors of all."""
        rows = rows[weights[rows] > 0]
        return np.average(self.deviance(y[rows], eta[:, rows]), axis=1, weights=weights[rows])

    def strata(self, y: Array) -> Array | None:
        """What folds should share evenly."""
        return None if self.classes is None else y

    def classify(self, eta: Array) -> np.ndarray:
        """The most likely class of each row, as the labels were given."""
        if self.classes is None:
            raise ValueError(f"A {self.name} fit has no classes; use predict.")
        return self.classes[eta.argmax(axis=-1) if self.shape else (eta > 0).astype(int)]

    def identified(self, intercept: Array) -> Array:
        """The intercept that is reported, among those that fit alike."""
        return intercept


def read_columns(table: Array, name: str, n: int) -> Array:
    """A finite matrix with n rows."""
    columns = enumerate(table.T)
    return np.column_stack(
        [read_vector(values, f"Column {k} of {name}", n) for k, values in columns]
    )


def counted(values: Array, weights: Array) -> Array:
    """The values, with zero in rows of no weight, so that nothing in those can overflow."""
    return values if weights.all() else np.where(weights > 0, values.T, 0.0).T
