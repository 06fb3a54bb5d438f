"""Main effects and interactions: one fit, and a path of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from cvxpen.data.row_labels import check_row_order, row_labels
from cvxpen.families import Family
from cvxpen.results.graph_plot import plot_graph
from cvxpen.results.graphical.path_plot import plot_path
from cvxpen.results.interactions.scaling import Effects, Scaling
from cvxpen.results.path import Path
from cvxpen.results.plots import plot_curves
from cvxpen.results.shortlist import PairOutcome
from cvxpen.results.table import Table
from cvxpen.terms.vectors import Array, Indices

if TYPE_CHECKING:
    import networkx as nx


class Setting(NamedTuple):
    """What all the fits of a model share. It holds no rows of data."""

    method: str
    family: Family
    scaling: Scaling
    has_offset: bool

    def read_offset(self, offset: Any, n: int) -> Array | float:
        """The offset for n new rows."""
        return self.family.read_new_offset(offset, n, self.has_offset)


class Polynomial(NamedTuple):
    """Σ values · x_first · x_second over standardised features, where the feature -1 is one.

    In each term ``first <= second``, and no term is repeated.
    """

    first: Indices
    second: Indices
    values: Array

    @staticmethod
    def of(first: Indices, second: Indices, values: Array) -> "Polynomial":
        """The sum of any terms."""
        low, high = np.minimum(first, second) + 1, np.maximum(first, second) + 1
        size = high.max() + 1
        keys, position = np.unique(low.astype(np.intp) * size + high, return_inverse=True)
        sums = np.bincount(position, values)
        keys = keys[sums != 0]
        return Polynomial(keys // size - 1, keys % size - 1, sums[sums != 0])

    def effects(self, size: int) -> Effects:
        """The terms by degree."""
        (first, second, values), paired = self, self.first >= 0
        mains = np.bincount(second[~paired] + 1, values[~paired], size + 1) + 0.0
        pairs = sp.csr_array((values[paired], (first[paired], second[paired])), (size, size))
        return Effects(float(mains[0]), mains[1:], pairs)


class Conditions(NamedTuple):
    """Some terms by their columns, the second -1 for a main effect, and the pull on each."""

    first: Indices
    second: Indices
    norm: Array
    pull: Array
    carried: np.ndarray


@dataclass(frozen=True, eq=False, repr=False)
class InteractionFit(PairOutcome):
    """Main effects and interactions at one lam. See also `Outcome`.

    For a row x of features as given, with an indicator for each level of a categorical column,

        η = intercept + x @ coef + x @ interaction_coef @ x.

    Sparsity and hierarchy are those of `standardized`, whose main effects are slopes at the mean.

    Attributes:
        b0: The intercept of the declared problem.
    """

    b0: float
    _polynomial: Polynomial
    _setting: Setting

    @property
    def standardized(self) -> Effects:
        """The three kinds of coefficient, for continuous features of mean 0 and variance 1."""
        return self._polynomial.effects(self._setting.scaling.schema.size)

    @property
    def intercept(self) -> float:
        """The predictor where every feature is zero."""
        return self._original().intercept

    @property
    def coef(self) -> Array:
        """The slope of each feature where all others are zero."""
        return self._original().coef

    @property
    def interaction_coef(self) -> sp.csr_array:
        """The coefficient of each product of features, as a sparse upper triangular matrix."""
        return self._original().interaction_coef

    @property
    def interactions(self) -> list[tuple[int, int]]:
        """The pairs of columns j < k that interact, in order."""
        edges = self._edges()
        return list(zip(edges.row.tolist(), edges.col.tolist()))

    @property
    def selected_interactions(self) -> list[tuple[str, str]]:
        """`interactions`, by name."""
        names = self._setting.scaling.names
        return [(names[j], names[k]) for j, k in self.interactions]

    @property
    def selected(self) -> list[str]:
        """The names of the columns that have a main effect."""
        return [self._setting.scaling.names[j] for j in np.flatnonzero(self._main_sizes())]

    @property
    def feature_names(self) -> list[str]:
        """The name of each feature."""
        return list(self._setting.scaling.schema.names)

    @property
    def classes(self) -> np.ndarray | None:
        """The response's labels in sorted order, if it has classes."""
        return self._setting.family.classes

    def linear_predictor(self, X: Any, offset: Any = None) -> Array:
        """η for each row, with any offset added."""
        return _predict([self], X, offset)[0]

    def predict(self, X: Any, offset: Any = None) -> Array:
        """The mean response. For two classes, that is the probability of ``classes[1]``."""
        return self._setting.family.mean(self.linear_predictor(X, offset))

    def predict_class(self, X: Any, offset: Any = None) -> np.ndarray:
        """The most likely class, as the labels were given."""
        return self._setting.family.classify(self.linear_predictor(X, offset))

    def summary(self) -> Table:
        """The intercept, the main effects and the products by name, on both scales."""
        own, original, names = self.standardized, self._original(), self.feature_names
        mains = np.flatnonzero((own.coef != 0) | (original.coef != 0))
        pairs, factors = own.interaction_coef.tocoo(), self._setting.scaling.factors
        products = [
            f"{names[j]}^2" if j == k else f"{names[j]} * {names[k]}"
            for j, k in zip(pairs.row, pairs.col)
        ]
        rescaled = pairs.data * factors[pairs.row] * factors[pairs.col]
        columns = {
            "term": ["(intercept)", *(names[j] for j in mains), *products],
            "coef": [original.intercept, *original.coef[mains], *rescaled],
            "standardized": [own.intercept, *own.coef[mains], *pairs.data],
        }
        return Table(columns, f"{self!r}\n{self.certificate!r}")

    def graph(self) -> "nx.Graph":
        """A node for each column's name, and an edge for each interaction.

        A node's `main_effect` and an edge's `interaction` are standardised coefficients, or the
        root mean square of those of all levels. An edge's `weight` is its absolute value.
        """
        import networkx as nx

        graph, names, edges = nx.Graph(lam=self.lam), self._setting.scaling.names, self._edges()
        for name, size in zip(names, self._main_sizes().tolist()):
            graph.add_node(name, main_effect=size)
        for j, k, size in zip(edges.row, edges.col, edges.data.tolist()):
            graph.add_edge(names[j], names[k], interaction=size, weight=abs(size))
        return graph

    def plot(self, ax: Any = None, labels: bool | None = None) -> Any:
        """Draw the graph of the columns that are in the model, and return the axes.

        An edge's width shows its standardised size. With `labels`, or by default if there are at
        most 60, the names are written.
        """
        scaling, edges, mains = self._setting.scaling, self._edges(), self._main_sizes()
        shown = np.union1d(np.flatnonzero(mains), np.append(edges.row, edges.col))
        shown = shown if len(shown) else np.arange(min(len(mains), 1))
        places = shown.searchsorted(edges.row), shown.searchsorted(edges.col)
        among = sp.coo_array((edges.data, places), (len(shown), len(shown)))
        coded = scaling.categorical[scaling.starts[:-1]]
        kinds = np.where(mains[shown] != 0, "main effect", "no main effect")
        names, by_level = [scaling.names[j] for j in shown], coded[edges.row] | coded[edges.col]
        return plot_graph(among, names, ax, kinds, labels, unsigned=by_level)

    def _listed(self, conditions: Conditions) -> dict[str, Any]:
        first, second, norm, pull, carried = conditions
        names = np.array([*self._setting.scaling.names, ""], object)
        return {
            "first": names[first],
            "second": names[second],
            "norm": norm,
            "association": pull,
            "threshold": np.full(len(pull), self.lam),
            "status": np.where(carried, "carried", np.where(norm > 0, "in", "out")),
        }

    def _counts(self) -> dict[str, int]:
        return {"main_effects": len(self.selected), "interactions": len(self.interactions)}

    def _original(self) -> Effects:
        return self._setting.scaling.original(self.standardized)

    def _main_sizes(self) -> Array:
        scaling = self._setting.scaling
        return _sizes(scaling.column_of, self.standardized.coef, np.diff(scaling.starts))

    def _edges(self) -> sp.coo_array:
        scaling, (first, second, values) = self._setting.scaling, self._polynomial
        paired, levels = (first >= 0) & (first < second), np.diff(scaling.starts)
        keys = scaling.column_of[first[paired]] * len(levels) + scaling.column_of[second[paired]]
        keys, table = np.unique(keys, return_inverse=True)
        j, k = np.divmod(keys, len(levels))
        sizes = _sizes(table, values[paired], levels[j] * levels[k])
        return sp.coo_array((sizes, (j, k)), (len(levels), len(levels)))

    def __repr__(self) -> str:
        setting, mains, pairs = self._setting, len(self.selected), len(self.interactions)
        return (
            f"Fit({setting.family.name} {setting.method}, lam={self.lam:.4g}, {mains} main "
            f"effect{'s' * (mains != 1)}, {pairs} interaction{'s' * (pairs != 1)}, {self.status})"
        )


def _sizes(table: Indices, values: Array, cells: Indices) -> Array:
    """The one coefficient of each table, or else the root mean square of its cells'."""
    sums, squares = (np.bincount(table, terms, len(cells)) for terms in (values, values**2))
    return np.where(cells == 1, sums, np.sqrt(squares / cells))


def _predict(fits: Sequence[InteractionFit], X: Any, offset: Any) -> Array:
    setting = fits[0]._setting
    check_row_order(row_labels(X), offset=offset)
    columns = setting.scaling.read(X)
    return predictors(fits, columns) + setting.read_offset(offset, len(columns))


def predictors(fits: Sequence[InteractionFit], columns: Array) -> Array:
    """η without the offset, with a row for each fit. Only the features in use are formed."""
    scaling, terms = fits[0]._setting.scaling, [fit._polynomial for fit in fits]
    used = np.unique(np.concatenate([[-1], *(np.append(t.first, t.second) for t in terms)]))
    features = np.vstack([np.ones(len(columns)), scaling.standardised(columns, used[1:]).T])
    places = ((t.values, (used.searchsorted(t.first), used.searchsorted(t.second))) for t in terms)
    forms = (sp.csr_array(form, (len(used), len(used))) for form in places)
    return np.array([np.einsum("ji,ji->i", form @ features, features) for form in forms])


class InteractionPath(Path[InteractionFit]):
    """A path of main effects and interactions, which are stored sparsely."""

    @cached_property
    def sparse_coefs(self) -> sp.csr_array:
        """The fits' `coef` as a sparse matrix, with a row for each lam."""
        return sp.vstack([sp.csr_array(fit.coef[None]) for fit in self], format="csr")

    @property
    def coefs(self) -> Array:
        """The fits' `coef`, with a row for each lam."""
        return self.sparse_coefs.toarray()

    @property
    def intercepts(self) -> Array:
        """The intercept at each lam."""
        return np.array([fit.intercept for fit in self])

    @property
    def n_interactions(self) -> Indices:
        """The number of interactions at each lam."""
        return np.array([len(fit.interactions) for fit in self])

    def linear_predictor(self, X: Any, offset: Any = None) -> Array:
        """η with any offset added, with a row for each lam."""
        return _predict(self, X, offset)

    def predict(self, X: Any, offset: Any = None) -> Array:
        """The mean response, with a row for each lam."""
        return self[0]._setting.family.mean(self.linear_predictor(X, offset))

    def plot(self, ax: Any = None, max_interactions: int = 300) -> Any:
        """Draw the standardised sizes of the strongest interactions against lam."""
        edges, names = [fit._edges() for fit in self], self[0]._setting.scaling.names
        return plot_path(self.lams, edges, names, "standardised interaction", ax, max_interactions)

    def plot_main_effects(self, ax: Any = None, max_curves: int = 300) -> Any:
        """Draw the standardised sizes of the strongest main effects against lam."""
        sizes, names = np.array([fit._main_sizes() for fit in self]), self[0]._setting.scaling.names
        label = "standardised main effect"
        return plot_curves(self.lams, sizes, names.__getitem__, label, ax, max_curves)
