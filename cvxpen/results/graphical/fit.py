"""Fitted precision matrices: one fit, and a path of them."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from cvxpen.data.schema import Schema
from cvxpen.results.graph_plot import plot_graph
from cvxpen.results.graphical.path_plot import plot_path
from cvxpen.results.path import Path
from cvxpen.results.shortlist import PairOutcome
from cvxpen.results.table import Table
from cvxpen.terms.blocks import blocks_of, entries_at, inverse_blocks, log_det, subgraph
from cvxpen.terms.gram import row_distances
from cvxpen.terms.missing_edges import Shortlist
from cvxpen.terms.packed import Packed
from cvxpen.terms.vectors import Array

if TYPE_CHECKING:
    import networkx as nx


class Variables(NamedTuple):
    """Θ describes ``(x - mean) / scale``, for rows x with these columns."""

    schema: Schema
    mean: Array
    scale: Array


@dataclass(frozen=True, eq=False, repr=False)
class GraphicalFit(PairOutcome):
    """A precision matrix at one lam, stored sparsely. See also `Outcome`.

    Dense matrices are built anew each time that they are asked for.
    """

    _precision: Packed
    _variables: Variables

    @property
    def precision(self) -> Array:
        """Θ: exactly symmetric, positive definite, and exactly zero where there is no edge."""
        return self._precision.toarray()

    @property
    def sparse_precision(self) -> sp.csr_array:
        """Θ as a sparse matrix."""
        return self._precision.tocsr()

    @property
    def covariance(self) -> Array:
        """The inverse of Θ."""
        covariance = np.zeros((self._precision.p, self._precision.p))
        for block, part in inverse_blocks(self._precision):
            covariance[np.ix_(block, block)] = part
        return covariance

    @property
    def partial_correlations(self) -> Array:
        """-Θ_ij / sqrt(Θ_ii Θ_jj), with ones on the diagonal."""
        edges = self._edges()
        return (edges + edges.T + sp.eye_array(edges.shape[0])).toarray()

    @property
    def n_edges(self) -> int:
        """The number of pairs with Θ_ij ≠ 0."""
        return (len(self._precision.values) - self._precision.p) // 2

    @property
    def feature_names(self) -> list[str]:
        """The name of each variable."""
        return list(self._variables.schema.names)

    @property
    def mean(self) -> Array:
        """The mean of each column of the data; zero if S was given."""
        return self._variables.mean.copy()

    @property
    def scale(self) -> Array:
        """What each variable was divided by: its standard deviation with `standardize`, or 1."""
        return self._variables.scale.copy()

    def log_likelihood(self, data: Any) -> Array:
        """The Gaussian log density of each row, in the data's own units."""
        schema, mean, _ = self._variables
        distances = row_distances(schema.read_lazily(data, "data"), mean, self._unscaled().tocsr())
        return -(distances + self._normaliser()) / 2

    def summary(self) -> Table:
        """The edges by name, from the strongest partial correlation down."""
        edges, names = self._edges(), np.array(self.feature_names, object)
        order = np.argsort(-np.abs(edges.data), kind="stable")
        columns = {
            "first": names[edges.row[order]],
            "second": names[edges.col[order]],
            "partial_correlation": edges.data[order],
        }
        return Table(columns, f"{self!r}\n{self.certificate!r}")

    def graph(self) -> "nx.Graph":
        """A node for each variable's name. Edges have a `partial_correlation`, of size `weight`."""
        import networkx as nx

        graph, edges = nx.Graph(lam=self.lam), self.summary().columns.values()
        graph.add_nodes_from(self.feature_names)
        for first, second, value in zip(*(column.tolist() for column in edges)):
            graph.add_edge(first, second, partial_correlation=value, weight=abs(value))
        return graph

    def plot(self, ax: Any = None, groups: Any = None, labels: bool | None = None) -> Any:
        """Draw the graph, and return the axes. An edge's width shows its partial correlation.

        Args:
            ax: The axes to draw on; by default, new ones.
            groups: A label for each variable, or a mapping from their names, to colour them by.
            labels: Whether to write the names. By default, if there are at most 60.
        """
        return plot_graph(self._edges(), self.feature_names, ax, groups, labels)

    def _edges(self) -> sp.coo_array:
        """The partial correlations above the diagonal."""
        precision = self.sparse_precision
        upper, roots = sp.triu(precision, 1), np.sqrt(precision.diagonal())
        values = -upper.data / roots[upper.row] / roots[upper.col]
        return sp.coo_array((values, (upper.row, upper.col)), upper.shape)

    def _listed(self, conditions: Shortlist) -> dict[str, Any]:
        precision, (missing, S, penalty) = self._precision, conditions
        cells, names = np.append(precision.cells, missing), np.array(self.feature_names, object)
        first, second = np.divmod(cells, precision.p)
        coef = np.append(precision.values, np.zeros(len(missing)))
        columns = {
            "first": names[first],
            "second": names[second],
            "coef": coef,
            "association": entries_at(cells, precision.p, inverse_blocks(precision)) - S,
            "threshold": penalty,
            "status": np.where(coef != 0, "in", "out"),
        }
        return {name: column[first < second] for name, column in columns.items()}

    def _counts(self) -> dict[str, int]:
        return {"edges": self.n_edges}

    def _deviance(self, S: Array, mean: Array) -> float:
        """The mean of -2 `log_likelihood` over rows with this covariance and mean."""
        metric, shift = self._unscaled(), mean - self._variables.mean
        squares = S[metric.row, metric.col] + shift[metric.row] * shift[metric.col]
        return squares @ metric.data + self._normaliser()

    def _unscaled(self) -> sp.coo_array:
        """The precision matrix in the data's own units."""
        precision, scale = self._precision, self._variables.scale
        first, second = np.divmod(precision.cells, precision.p)
        values = precision.values / scale[first] / scale[second]
        return sp.coo_array((values, (first, second)), (precision.p, precision.p))

    def _normaliser(self) -> float:
        scale = self._variables.scale
        return len(scale) * math.log(2 * math.pi) + 2 * np.log(scale).sum() - self._log_det()

    def _log_det(self) -> float:
        precision = self._precision
        return sum(log_det(subgraph(precision, block)) for block in blocks_of(precision))

    def __repr__(self) -> str:
        edges, p = self.n_edges, self._precision.p
        size = f"{edges} edge{'s' * (edges != 1)} among {p} variable{'s' * (p != 1)}"
        return f"Fit(graphical_lasso, lam={self.lam:.4g}, {size}, {self.status})"


class GraphicalPath(Path[GraphicalFit]):
    """A path of precision matrices, which are stored sparsely."""

    @property
    def n_edges(self) -> np.ndarray:
        """The number of edges at each lam."""
        return np.array([fit.n_edges for fit in self])

    def plot(self, ax: Any = None, max_edges: int = 300) -> Any:
        """Draw the strongest edges' partial correlations against lam, and return the axes."""
        edges = [fit._edges() for fit in self]
        return plot_path(
            self.lams, edges, self[0].feature_names, "partial correlation", ax, max_edges
        )
