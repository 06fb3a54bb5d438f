"""Fitted coefficients: one fit, and a path of them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import scipy.sparse as sp

from cvxpen.compiler.program import Balance, Entries
from cvxpen.data.arrays import read_vector
from cvxpen.data.groups import Groups
from cvxpen.data.schema import Schema
from cvxpen.families import Family
from cvxpen.results.kkt import feature_table, group_table
from cvxpen.results.outcome import Outcome
from cvxpen.results.path import Path
from cvxpen.results.table import Table
from cvxpen.terms.matrices import Explicit, dense
from cvxpen.terms.vectors import Array, Indices, boundaries


@dataclass(frozen=True, eq=False)
class Layout:
    """What a model's coefficients mean.

    With overlapping groups the unknowns are parts: part k belongs to feature ``latent[k]``, and
    `groups` are groups of parts.
    """

    method: str
    schema: Schema
    family: Family
    groups: Groups | None = None
    latent: Indices | None = None
    has_offset: bool = False

    def features_of(self, parts: Indices) -> Indices:
        """The feature that each part belongs to."""
        return parts if self.latent is None else self.latent[parts]

    def describe(self, part: int) -> str:
        """A part as an error message should call it."""
        return self.schema.describe(part if self.latent is None else self.latent[part])

    def read_offset(self, offset: Any, n: int) -> Array | float:
        """The offset for n new rows."""
        if offset is None and self.has_offset:
            raise ValueError(
                "The model was fitted with an offset, so pass offset= for the new rows too."
            )
        return 0.0 if offset is None else read_vector(offset, "offset", n)


class Deferred:
    """A balance to be worked out from the training data on request. Pickling drops the data."""

    def __init__(self, compute: Callable[[], Balance | None] | None) -> None:
        self.compute = compute

    def __reduce__(self) -> tuple[type, tuple[None]]:
        return Deferred, (None,)


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Outcome):
    """Coefficients at one lam, on the scale of the data as given. See also `Outcome`."""

    intercept: float
    _parts: Entries
    _layout: Layout
    _balance: Balance | Deferred | None

    @property
    def coef(self) -> Array:
        """A coefficient for each feature. Those that are out are exactly zero."""
        index, values = self._parts
        return np.bincount(self._layout.features_of(index), values, self._layout.schema.size) + 0.0

    @property
    def feature_names(self) -> list[str]:
        """The name of each feature."""
        return list(self._layout.schema.names)

    @property
    def classes(self) -> np.ndarray | None:
        """The response's labels in sorted order, if it has classes."""
        return self._layout.family.classes

    @property
    def selected(self) -> list[str]:
        """The names of the features that are in."""
        return [self._layout.schema.names[j] for j in np.flatnonzero(self.coef)]

    @property
    def selected_groups(self) -> list[Any]:
        """The labels of the groups that are in. Without groups, the names of the columns."""
        groups, schema = self._layout.groups, self._layout.schema
        if groups is None:
            columns = np.unique(schema.starts.searchsorted(np.flatnonzero(self.coef), "right") - 1)
            return [schema.column_names[j] for j in columns]
        lengths = groups.norms(self._parts.spread((len(groups.members),)))
        return [groups.names[g] for g in np.flatnonzero(lengths)]

    def linear_predictor(self, X: Any, offset: Any = None) -> Array:
        """offset + intercept + X @ coef."""
        matrix = self._layout.schema.read(X)
        return (
            matrix @ self.coef + self.intercept + self._layout.read_offset(offset, matrix.shape[0])
        )

    def predict(self, X: Any, offset: Any = None) -> Array:
        """The mean response. For two classes, that is the probability of ``classes[1]``."""
        return self._layout.family.mean(self.linear_predictor(X, offset))

    def predict_class(self, X: Any, offset: Any = None) -> np.ndarray:
        """The most likely class, as the labels were given."""
        if self.classes is None:
            raise ValueError(f"A {self._layout.family.name} fit has no classes; use predict.")
        return self.classes[(self.linear_predictor(X, offset) > 0).astype(int)]

    def summary(self) -> Table:
        """The intercept and the coefficients that are not zero, by name."""
        coef = self.coef
        columns = {
            "feature": ["(intercept)", *self.selected],
            "coef": [self.intercept, *coef[coef != 0]],
        }
        return Table(columns, f"{self!r}\n{self.certificate!r}")

    def kkt_table(self, by: str | None = None) -> Table:
        """Why each "feature" or "group" is in or out; by group if the model has groups.

        The association is the product of a column with the weighted residual; for a group, the
        length of those products once the l1 thresholds are taken off. What is out has an
        association within its threshold. What is in meets the threshold exactly, or passes it by
        as much as a ridge or a bound takes up.
        """
        layout, balance = self._layout, self._resolved_balance()
        by = by or ("feature" if layout.groups is None else "group")
        if by not in ("feature", "group") or (by == "group" and layout.groups is None):
            raise ValueError(
                f'by must be "feature", or "group" for a model with groups, not {by!r}.'
            )
        if balance is None:
            raise ValueError(
                "This fit has no KKT table: either its penalty is not separable, or it comes from "
                "a stored path, which has no data."
            )
        parts = self._parts.spread(balance.l1.shape)
        if layout.groups is not None and by == "group":
            return group_table(layout.groups, parts, balance)
        names = np.array(layout.schema.names, object)[layout.features_of(np.arange(len(parts)))]
        return feature_table(names, parts, balance, layout.groups)

    def detached(self) -> Self:
        return replace(self, _balance=self._resolved_balance())

    def _resolved_balance(self) -> Balance | None:
        balance = self._balance
        return (balance.compute and balance.compute()) if isinstance(balance, Deferred) else balance

    def __repr__(self) -> str:
        layout = self._layout
        return (
            f"Fit({layout.family.name} {layout.method}, lam={self.lam:.4g}, "
            f"{np.count_nonzero(self.coef)} of {layout.schema.size} features, {self.status})"
        )


class CoefficientPath(Path[Fit]):
    """A path of coefficients, which are stored sparsely."""

    @cached_property
    def sparse_coefs(self) -> sp.csr_array:
        """The coefficients as a sparse matrix, with a row for each lam."""
        layout, (indices, values) = self[0]._layout, zip(*(fit._parts for fit in self))
        starts = boundaries(np.array([len(index) for index in indices]))
        stored = np.concatenate(values), layout.features_of(np.concatenate(indices)), starts
        coefs = sp.csr_array(stored, (len(self), layout.schema.size))
        coefs.sum_duplicates()
        coefs.eliminate_zeros()
        return coefs

    @property
    def coefs(self) -> Array:
        """The coefficients, with a row for each lam."""
        return self.sparse_coefs.toarray()

    @property
    def intercepts(self) -> Array:
        """The intercept at each lam."""
        return np.array([fit.intercept for fit in self])

    def linear_predictor(self, X: Any, offset: Any = None) -> Array:
        """offset + intercept + X @ coef, with a row for each lam."""
        layout = self[0]._layout
        matrix = layout.schema.read(X)
        return self.apply(lambda used: matrix[:, used]) + layout.read_offset(
            offset, matrix.shape[0]
        )

    def predict(self, X: Any, offset: Any = None) -> Array:
        """The mean response, with a row for each lam."""
        return self[0]._layout.family.mean(self.linear_predictor(X, offset))

    def apply(self, columns: Callable[[Indices], Explicit]) -> Array:
        """intercept + X @ coef for each lam, given a way to get only the columns that are used."""
        used = np.unique(self.sparse_coefs.indices).astype(np.intp)
        return (
            dense(self.sparse_coefs[:, used].toarray() @ columns(used).T) + self.intercepts[:, None]
        )
