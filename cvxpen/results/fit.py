"""Fitted coefficients: one fit, and a path of them."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import scipy.sparse as sp

from cvxpen.compiler.program import Balance, Entries
from cvxpen.data.groups import Groups, read_groups
from cvxpen.data.row_labels import check_row_order, row_labels
from cvxpen.data.schema import Schema
from cvxpen.dsl.penalties import widened
from cvxpen.families import Family
from cvxpen.results.kkt import feature_table, group_table, row_table
from cvxpen.results.outcome import Deferred, Outcome, resolved
from cvxpen.results.path import Path
from cvxpen.results.plots import plot_bars, plot_conditions, plot_curves
from cvxpen.results.survival import Baseline
from cvxpen.results.table import Table, labels
from cvxpen.terms.matrices import Matrix
from cvxpen.terms.vectors import Array, Indices


@dataclass(frozen=True, eq=False)
class Layout:
    """What a model's coefficients mean.

    With overlapping groups the unknowns are parts: part k belongs to feature ``latent[k]``, and
    `groups` are groups of parts. A part has an entry for each column of the predictor.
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

    @property
    def width(self) -> int:
        """The number of coefficients that each feature has."""
        return len(self.family.outputs) or 1

    def positions_of(self, entries: Indices) -> Indices:
        """Where entries of the parts fall among the coefficients, both counted in C order."""
        if self.latent is None:
            return entries
        return self.latent[entries // self.width] * self.width + entries % self.width

    @cached_property
    def shown_groups(self) -> Groups:
        """The groups that results speak of: the model's own, or else one for each column."""
        return self.groups or read_groups(None, None, self.schema, self.method)

    def name_of(self, position: int) -> str:
        """The name of a coefficient, counted in C order."""
        feature, column = divmod(position, self.width)
        outputs = self.family.outputs
        return self.schema.names[feature] + (f" ({outputs[column]})" if outputs else "")

    def describe(self, entry: int) -> str:
        """An entry of the parts as an error message should call it."""
        feature, column = divmod(self.positions_of(np.array(entry)).item(), self.width)
        outputs = self.family.outputs
        return self.schema.describe(feature) + (f" for {outputs[column]!r}" if outputs else "")

    def read_offset(self, offset: Any, n: int) -> Array | float:
        """The offset for n new rows."""
        return self.family.read_new_offset(offset, n, self.has_offset)


def _by_group(by: str) -> bool:
    if by not in ("feature", "group"):
        raise ValueError(f'by must be "feature" or "group", not {by!r}.')
    return by == "group"


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Outcome):
    """Coefficients at one lam, on the scale of the data as given. See also `Outcome`.

    With K responses or classes, `coef` is p x K, `intercept` has K entries, and predictions have K
    columns.
    """

    intercept: Any
    _parts: Entries
    _layout: Layout
    _balance: Balance | Deferred | None
    _baseline: Baseline | Deferred | None = field(default=None, kw_only=True)

    @property
    def coef(self) -> Array:
        """A coefficient for each feature. Those that are out are exactly zero."""
        layout, (index, values) = self._layout, self._parts
        flat = np.bincount(layout.positions_of(index), values, layout.schema.size * layout.width)
        return flat.reshape(-1, *layout.family.shape) + 0.0

    @property
    def _support(self) -> Indices:
        return np.unique(self.coef.nonzero()[0])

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
        return [self._layout.schema.names[j] for j in self._support]

    @property
    def selected_groups(self) -> list[Any]:
        """The labels of the groups that are in. Without groups, the names of the columns."""
        return [self._layout.shown_groups.names[g] for g in np.flatnonzero(self._group_norms())]

    def _part_norms(self) -> Array:
        layout = self._layout
        parts = self._parts.spread((len(layout.shown_groups.members), layout.width))
        return np.hypot.reduce(parts, axis=1, initial=0.0)  # squares could underflow

    def _group_norms(self) -> Array:
        groups = self._layout.shown_groups
        return np.hypot.reduceat(self._part_norms()[groups.members], groups.starts[:-1])

    def linear_predictor(self, X: Any, offset: Any = None) -> Array:
        """offset + intercept + X @ coef."""
        check_row_order(row_labels(X), offset=offset)
        matrix = self._layout.schema.read_lazily(X)
        offset = self._layout.read_offset(offset, matrix.shape[0])
        return matrix.times(self.coef) + self.intercept + offset

    def predict(self, X: Any, offset: Any = None) -> Array:
        """The mean response: for two classes the probability of ``classes[1]``, for multinomial
        that of each class, and for Cox the hazard relative to the baseline.
        """
        return self._layout.family.mean(self.linear_predictor(X, offset))

    def predict_class(self, X: Any, offset: Any = None) -> np.ndarray:
        """The most likely class, as the labels were given."""
        return self._layout.family.classify(self.linear_predictor(X, offset))

    @property
    def event_times(self) -> Array:
        """The times at which the survival curves of a Cox fit step down."""
        return np.unique(self._resolved_baseline().times)

    def cumulative_hazard(
        self, X: Any, times: Any = None, strata: Any = None, offset: Any = None
    ) -> Array:
        """H(t | x) = H_0(t) exp η of a Cox fit, with a column for each of `times`.

        They are `event_times` by default. H_0 is the baseline of each row's stratum, by Breslow's
        estimator, or its Efron form if ties were broken so.
        """
        check_row_order(row_labels(X), strata=strata)
        baseline = self._resolved_baseline()
        return baseline.cumulative_hazard(self.linear_predictor(X, offset), times, strata)

    def survival(self, X: Any, times: Any = None, strata: Any = None, offset: Any = None) -> Array:
        """The probability of surviving past each time: exp(-H), with H as `cumulative_hazard`."""
        return np.exp(-self.cumulative_hazard(X, times, strata, offset))

    def summary(self, by: str = "feature") -> Table:
        """What is in the model, by name.

        By "feature", that is the intercept and the coefficients, where not zero. By "group", it
        is each selected group's size, how many of its features are in, and the Euclidean norm of
        its coefficients. Without groups, each column of the data counts as one.
        """
        columns = self._group_columns() if _by_group(by) else self._feature_columns()
        return Table(columns, f"{self!r}\n{self.certificate!r}")

    def _feature_columns(self) -> dict[str, Any]:
        layout, support = self._layout, self._support
        columns: dict[str, Any] = {"feature": ["(intercept)", *self.selected]}
        groups = layout.groups
        if groups and layout.latent is None and groups.names != layout.schema.column_names:
            columns["group"] = labels(["", *groups.by_member(labels(groups.names))[support]])
        rows = np.concatenate([[self.intercept], self.coef[support]])
        headings = [f"coef {output}" for output in layout.family.outputs] or ["coef"]
        columns.update(zip(headings, rows.reshape(len(rows), -1).T))
        return {name: values[not np.any(self.intercept) :] for name, values in columns.items()}

    def _group_columns(self) -> dict[str, Any]:
        groups, norms = self._layout.shown_groups, self._group_norms()
        columns = {
            "group": labels(groups.names),
            "size": np.diff(groups.starts),
            "nonzero": np.add.reduceat(self._part_norms()[groups.members] > 0, groups.starts[:-1]),
            "norm": norms,
        }
        return {name: values[norms > 0] for name, values in columns.items()}

    def plot(self, ax: Any = None, by: str = "feature", max_rows: int = 30) -> Any:
        """Draw the largest coefficients, or norms of groups, as named bars. Return the axes."""
        if _by_group(by):
            table = self._group_columns()
            return plot_bars(table["group"], {"": table["norm"]}, "norm", ax, max_rows)
        coef = self.coef[self._support].reshape(-1, self._layout.width)
        series = dict(zip(self._layout.family.outputs or [""], coef.T))
        return plot_bars(self.selected, series, "coefficient", ax, max_rows)

    def kkt_table(self, by: str | None = None) -> Table:
        """Why each "feature" or "group" is in or out; by group if the model has groups.

        The association is the product of a column with the weighted residual; for a group, the
        length of those products once the l1 thresholds are taken off. What is out has an
        association within its threshold. What is in meets the threshold exactly, or passes it by
        as much as a ridge or a bound takes up. With several responses or classes, a feature has a
        row for each, unless the penalty takes them in or out together.
        """
        layout, balance = self._layout, resolved(self._balance)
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
        groups = layout.groups and widened(layout.groups, layout.width)
        if groups is not None and by == "group":
            return group_table(groups, parts, balance)
        features = layout.features_of(np.arange(len(parts) // layout.width))
        names = np.array(layout.schema.names, object)[features]
        if groups is None and layout.width > 1 and balance.weight.any():
            return row_table(names, parts, balance)
        return feature_table(names, parts, balance, groups, layout.family.outputs)

    def plot_kkt(self, ax: Any = None, by: str | None = None, max_rows: int = 30) -> Any:
        """Draw `kkt_table`, and return the axes.

        The largest of what is in comes first, and then what is nearest to coming in.
        """
        return plot_conditions(self.kkt_table(by), self.certificate, ax, max_rows)

    def _counts(self) -> dict[str, int]:
        groups = {} if self._layout.groups is None else {"groups": len(self.selected_groups)}
        return {"features": len(self._support), **groups}

    def detached(self) -> Self:
        positions, values = self._parts  # on a path, these are views of a run of lams
        parts = Entries(positions[values != 0], values[values != 0])
        balance, baseline = resolved(self._balance), resolved(self._baseline)
        return replace(self, _parts=parts, _balance=balance, _baseline=baseline)

    def _resolved_baseline(self) -> Baseline:
        if self._layout.family.name != "cox":
            raise ValueError(f"A {self._layout.family.name} fit has no survival curves; cox does.")
        if (baseline := resolved(self._baseline)) is None:
            raise ValueError(
                "This fit comes from a stored path, which has no data for a baseline hazard. "
                "Store path[i].detached() instead."
            )
        return baseline

    def __repr__(self) -> str:
        layout = self._layout
        size = f"{len(self._support)} of {layout.schema.size} features"
        if layout.groups is not None:
            size += f", {len(self.selected_groups)} of {len(layout.groups.names)} groups"
        return (
            f"Fit({layout.family.name} {layout.method}, lam={self.lam:.4g}, {size}, {self.status})"
        )


class CoefficientPath(Path[Fit]):
    """A path of coefficients, which are stored sparsely."""

    @cached_property
    def sparse_coefs(self) -> sp.csr_array:
        """The coefficients as a sparse matrix, with a row for each lam, flattened in C order."""
        layout, (values, positions, lams) = self[0]._layout, self._entries()
        shape = len(self), layout.schema.size * layout.width
        coefs = sp.csr_array((values, (lams, positions)), shape)
        coefs.eliminate_zeros()
        return coefs

    def _entries(self) -> tuple[Array, Indices, Indices]:
        """Every part that is not zero, its position among the coefficients, and that of its lam."""
        indices, values = zip(*[fit._parts for fit in self._fits])
        lams = np.arange(len(self)).repeat([len(index) for index in indices])
        kept = (flat := np.concatenate(values)).nonzero()[0]
        return flat[kept], self[0]._layout.positions_of(np.concatenate(indices)[kept]), lams[kept]

    @property
    def coefs(self) -> Array:
        """The coefficients, with a row for each lam."""
        return self.sparse_coefs.toarray().reshape(len(self), -1, *self[0]._layout.family.shape)

    @property
    def intercepts(self) -> Array:
        """The intercept at each lam."""
        return np.array([fit.intercept for fit in self])

    def linear_predictor(self, X: Any, offset: Any = None) -> Array:
        """offset + intercept + X @ coef, with a row for each lam."""
        check_row_order(row_labels(X), offset=offset)
        layout = self[0]._layout
        matrix = layout.schema.read_lazily(X)
        return self.apply(matrix) + layout.read_offset(offset, matrix.shape[0])

    def predict(self, X: Any, offset: Any = None) -> Array:
        """The mean response, with a row for each lam."""
        return self[0]._layout.family.mean(self.linear_predictor(X, offset))

    def predict_class(self, X: Any, offset: Any = None) -> np.ndarray:
        """The most likely class, with a row for each lam."""
        return self[0]._layout.family.classify(self.linear_predictor(X, offset))

    def plot(self, ax: Any = None, by: str = "feature", max_curves: int = 300) -> Any:
        """Draw each coefficient, or the norm of each "group", against lam. Return the axes.

        Of the curves with the most area under them, `max_curves` are drawn and nine are named.
        """
        layout = self[0]._layout
        if _by_group(by):
            norms, names = np.array([fit._group_norms() for fit in self]), layout.shown_groups.names
            return plot_curves(self.lams, norms, names.__getitem__, "norm", ax, max_curves)
        coefs = self.sparse_coefs
        return plot_curves(self.lams, coefs, layout.name_of, "coefficient", ax, max_curves)

    def apply(self, matrix: Matrix, rows: Indices | None = None) -> Array:
        """intercept + X[rows] @ coef for each lam. Only the columns that are used are read."""
        layout, count, (values, positions, lams) = self[0]._layout, len(self), self._entries()
        (features, outputs), across = np.divmod(positions, layout.width), count * layout.width
        present = np.bincount(features) > 0
        used = np.flatnonzero(present)
        places = (present.cumsum() - 1)[features] * across + lams * layout.width + outputs
        by_column = np.bincount(places, values, len(used) * across).reshape(-1, across) + 0.0
        eta = matrix.combine(used, by_column, rows).reshape(-1, count, *layout.family.shape)
        return np.add(eta.swapaxes(0, 1), self.intercepts[:, None], order="C")
