"""A picture of how the edges grow along a path."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from cvxpen.results.graph_plot import text_legend
from cvxpen.terms.vectors import Array

_NAMED_EDGES = 6


def plot_path(
    lams: Array, edges: list[sp.coo_array], names: list[str], ax: Any, max_edges: int
) -> Any:
    """Draw a curve for each of the edges with the most area under it, and name the first few."""
    import matplotlib.pyplot as plt

    p, order = len(names), np.argsort(lams)
    curves = sp.vstack([edges[k].reshape(1, p * p) for k in order], format="coo")
    cells, which = np.unique(curves.col, return_inverse=True)
    curves = sp.csc_array((curves.data, (curves.row, which)), (len(lams), len(cells)))
    shown = np.argsort(-abs(curves).sum(axis=0), kind="stable")[:max_edges]
    values = curves[:, shown].toarray()
    ax = ax or plt.subplots(layout="constrained")[1]
    ax.plot(lams[order], values[:, _NAMED_EDGES:], color="0.75", linewidth=0.6)
    named = ax.plot(lams[order], values[:, :_NAMED_EDGES], marker="o" if len(lams) == 1 else "")
    text_legend(
        ax, named, [f"{names[c // p]} – {names[c % p]}" for c in cells[shown[:_NAMED_EDGES]]]
    )
    ax.set(xscale="log" if lams.min() > 0 else "linear", xlabel="lam", ylabel="partial correlation")
    return ax
