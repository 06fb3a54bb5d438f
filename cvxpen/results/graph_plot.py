"""A picture of a graph with signed edges. Names are always drawn as plain text."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from cvxpen.data.labels import read_labels
from cvxpen.data.schema import Schema
from cvxpen.terms.vectors import Array

_EDGES = (1, "tab:blue", "positive"), (-1, "tab:red", "negative"), (0, "0.3", "varies by level")
_MOST_LABELS = 60


def plot_graph(
    edges: sp.coo_array,
    names: list[str],
    ax: Any = None,
    groups: Any = None,
    labels: bool | None = None,
    unsigned: Any = False,
) -> Any:
    """Draw a node for each name, and a line for each value in the triangular matrix `edges`.

    `groups` colours the nodes: it is a label for each, or a mapping from their names. `unsigned`
    marks the edges that have a size but no sign.
    """
    import matplotlib.pyplot as plt
    from matplotlib.collections import LineCollection

    p = len(names)
    if (named := Schema(p, tuple(names)).by_name(groups, "groups")) is not None:
        if absent := [name for name in names if name not in named]:
            raise ValueError(f"groups has no label for {absent[0]!r}.")
        groups = [named[name] for name in names]
    kinds, codes = ([None], np.zeros(p)) if groups is None else read_labels(groups, "groups", p)
    ax = ax or plt.subplots(figsize=(8, 6), layout="constrained")[1]
    places, strongest = _layout(edges), np.abs(edges.data).max(initial=0)
    handles, texts = [], []
    signs = np.where(unsigned, 0, np.sign(edges.data))
    for sign, colour, text in _EDGES:
        if (chosen := (signs == sign) & (edges.data != 0)).any():
            ends = np.stack([places[edges.row[chosen]], places[edges.col[chosen]]], axis=1)
            widths = 0.2 + 3 * np.abs(edges.data[chosen]) / strongest
            ax.add_collection(
                LineCollection(list(ends), linewidths=widths, color=colour, alpha=0.5)
            )
            handles.append(plt.Line2D([], [], color=colour, alpha=0.5))
            texts.append(text)
    for code, kind in enumerate(kinds):
        colour = "0.25" if groups is None else f"C{code}"
        dots = ax.scatter(*places[codes == code].T, min(60, 6000 / p), color=colour, zorder=2)
        if groups is not None:
            handles.append(dots)
            texts.append(str(kind))
    if p <= _MOST_LABELS if labels is None else labels:
        style = {"textcoords": "offset points", "ha": "center", "fontsize": 8, "parse_math": False}
        for name, place in zip(names, places):
            ax.annotate(name, place, (0, 6), **style)
    text_legend(ax, handles, texts, loc="center left", bbox_to_anchor=(1, 0.5))
    ax.margins(0.08)
    ax.set_axis_off()
    return ax


def _layout(edges: sp.coo_array) -> Array:
    """Springs within each component, and the components set in rows from the largest down."""
    import networkx as nx

    count, component = connected_components(edges, directed=False)
    sizes, places = np.bincount(component), np.zeros((len(component), 2))
    # Square roots keep weak edges from flinging their ends far out.
    springs = abs(edges + edges.T).sqrt().tocsr()
    sides = 2 * np.sqrt(sizes - 1.0) + 1
    width, (x, y, height) = max(sides.max(), 1.2 * np.sqrt(np.sum(sides**2))), (0.0, 0.0, 0.0)
    for k in sorted(range(count), key=lambda k: -sizes[k]):
        if x + sides[k] > width:
            x, y, height = 0.0, y - height, 0.0
        members = np.flatnonzero(component == k)
        graph = nx.from_scipy_sparse_array(springs[members][:, members])
        centre = x + sides[k] / 2, y - sides[k] / 2
        found = nx.spring_layout(
            graph, iterations=200, scale=(sides[k] - 1) / 2, center=centre, seed=0
        )
        places[members] = [found[node] for node in range(len(members))]
        x, height = x + sides[k], max(height, sides[k])
    return places


def text_legend(ax: Any, handles: list[Any], texts: list[str], **placement: Any) -> None:
    """A legend whose texts are shown as they are."""
    if handles:
        # Given to `legend` itself, a name that starts with an underscore could be dropped.
        legend = ax.legend(handles, ["?"] * len(texts), fontsize=8, frameon=False, **placement)
        for entry, text in zip(legend.get_texts(), texts):
            entry.set(text=text, parse_math=False)
