"""A picture of how the edges grow along a path."""

from typing import Any

import scipy.sparse as sp

from cvxpen.results.plots import plot_curves
from cvxpen.terms.vectors import Array


def plot_path(
    lams: Array, edges: list[sp.coo_array], names: list[str], label: str, ax: Any, limit: int
) -> Any:
    """Draw a curve for each of the strongest edges, and name the first few."""
    p = len(names)
    cells = sp.vstack([matrix.reshape(1, p * p) for matrix in edges])
    return plot_curves(lams, cells, lambda c: f"{names[c // p]} – {names[c % p]}", label, ax, limit)
