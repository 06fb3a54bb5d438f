"""Choosing lam by the extended BIC, or by the stability of the graph."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from cvxpen.errors import warn
from cvxpen.results.graphical.fit import GraphicalFit
from cvxpen.results.path import Path
from cvxpen.terms.vectors import Array


@dataclass(frozen=True, eq=False, repr=False)
class Selection:
    """A criterion along a grid, and the lam that it chooses.

    Attributes:
        criterion: What `scores` measure.
        lams: The grid.
        scores: The criterion at each lam.
        lam: The choice.
    """

    criterion: str
    lams: Array
    scores: Array
    lam: float
    _fit: GraphicalFit

    def fit(self) -> GraphicalFit:
        """The fit on all rows at the chosen lam."""
        return self._fit

    def plot(self, ax: Any = None) -> Any:
        """Draw the criterion against lam, and return the axes."""
        import matplotlib.pyplot as plt

        ax = ax or plt.subplots(layout="constrained")[1]
        ax.plot(self.lams, self.scores, "o", markersize=3)
        ax.axvline(self.lam, color="C1", linestyle="--", label="chosen")
        ax.set(xscale="log", xlabel="lam", ylabel=self.criterion)
        ax.legend()
        return ax

    def __repr__(self) -> str:
        choice = f"lam={self.lam:.4g}, {self._fit.n_edges} edges"
        return f"Selection({self.criterion}, {len(self.lams)} lams, {choice})"


@dataclass(frozen=True, eq=False, repr=False)
class StabilitySelection(Selection):
    """A `Selection` whose `frequencies` give the share of subsamples with each edge, at `lam`."""

    frequencies: sp.csr_array


def by_ebic(path: Path[GraphicalFit], gamma: float) -> Selection:
    """The largest lam with the least extended BIC."""
    lams, scores = path.lams, path.criteria(gamma)["ebic"]
    best = int(np.where(scores == scores.min(), lams, -1).argmax())
    if 0 < lams[best] == lams.min() < lams.max():
        warn("The least extended BIC is at the end of the grid. Try smaller lams.")
    return Selection("extended BIC", lams, scores, path[best].lam, path[best].detached())


def edge_frequencies(paths: Iterable[Path[GraphicalFit]]) -> list[sp.csr_array]:
    """At each lam, the share of the paths in which each pair is an edge."""
    counts: list[Any] = []
    for path in paths:
        supports = [(fit.sparse_precision != 0).astype(np.int32) for fit in path]
        counts = [a + b for a, b in zip(counts, supports)] if counts else supports
    total = counts[0][0, 0]  # The diagonal is in every one.
    return [sp.csr_array(sp.triu(c, 1) + sp.tril(c, -1)) / total for c in counts]


def most_stable(
    lams: Array, frequencies: list[sp.csr_array], threshold: float
) -> tuple[Array, int]:
    """The instability at each lam, and the least lam down to which it is within the threshold."""
    p, order = frequencies[0].shape[0], np.argsort(-lams, kind="stable")
    scores = np.array([2 * f.data @ (1 - f.data) / max(p * (p - 1), 1) for f in frequencies])
    stable = np.count_nonzero(np.maximum.accumulate(scores[order]) <= threshold)
    if stable == 0:
        warn("The graph is unstable even at the largest lam. Try larger lams.")
    elif stable == len(lams) > 1 and lams.min() > 0:
        warn("The graph is still stable at the end of the grid. Try smaller lams.")
    return scores, int(order[max(int(stable) - 1, 0)])
