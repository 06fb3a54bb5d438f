"""Pictures of coefficients, paths and optimality conditions. Names are drawn as plain text."""

from collections.abc import Callable, Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np
import scipy.sparse as sp

from cvxpen.certificates.certificate import Certificate
from cvxpen.results.graph_plot import text_legend
from cvxpen.results.table import Table
from cvxpen.terms.vectors import Array, Indices

_COLOURS = [f"C{k}" for k in (0, 1, 2, 3, 4, 5, 6, 8, 9)]  # C7 is grey, like the unnamed curves
_BESIDE = {"loc": "upper left", "bbox_to_anchor": (1, 1)}
_DOTS = {
    "in": ("o", "C0"),
    "carried": ("D", "lightsteelblue"),
    "out": ("o", "white"),
    "held at zero": ("s", "white"),
}
_LONGEST_NAME = 40  # characters; longer ones would squeeze the axes away


def plot_curves(
    lams: Array, values: Any, name_of: Callable[[int], str], label: str, ax: Any, limit: int
) -> Any:
    """Draw the columns of `values` that have the most area under them, and name the first few.

    `values` has a row for each lam. It may be sparse, and far too wide to store otherwise.
    """
    stored, order = sp.coo_array(values), np.argsort(lams)
    stored.eliminate_zeros()
    used, column = np.unique(stored.col, return_inverse=True)
    curves = sp.csc_array((stored.data, (stored.row, column)), (len(lams), len(used)))
    shown, count = _largest(abs(curves).sum(axis=0), limit), len(_COLOURS)
    lams, heights = lams[order], curves[:, shown].toarray()[order]
    ax, marker = _axes(ax), "o" if lams[0] == lams[-1] else ""
    ax.plot(lams, heights[:, count:], color="0.75", linewidth=0.6, marker=marker)
    named = [ax.plot(lams, y, color=c, marker=marker)[0] for y, c in zip(heights.T, _COLOURS)]
    text_legend(ax, named, [_short(name_of(int(j))) for j in used[shown[:count]]], **_BESIDE)
    lam_axis(ax, lams)
    ax.set_ylabel(label)
    _note_omissions(ax, len(shown), len(used))
    return ax


def plot_bars(
    names: Sequence[Any], series: Mapping[str, Array], label: str, ax: Any, limit: int
) -> Any:
    """Draw a bar for each name in each series, from the largest down."""
    values = np.array(list(series.values()))
    shown = _largest(np.abs(values).max(axis=0), limit)
    ax, height = _named_rows(ax, [names[k] for k in shown]), 0.8 / len(values)
    rows = np.arange(len(shown)) - 0.4
    bars = [
        ax.barh(rows + k * height, widths, height, align="edge", color=f"C{k}")
        for k, widths in enumerate(values[:, shown])
    ]
    if len(series) > 1 and len(shown):
        text_legend(ax, bars, list(map(_short, series)), **_BESIDE)
        for row in range(1, len(shown)):
            ax.axhline(row - 0.5, color="0.88", linewidth=0.6)
    ax.axvline(0, color="black", linewidth=0.8)
    ax.set_xlabel(label)
    _note_omissions(ax, len(shown), len(names))
    return ax


def plot_conditions(table: Table, certificate: Certificate | None, ax: Any, limit: int) -> Any:
    """Draw a KKT table: each association as a dot, on a band that reaches to its threshold.

    The certificate is for models in which something other than a threshold can hold a term out.
    """
    # Each row is in the units of its own column, until it is divided by its threshold.
    largest = table["threshold"].max(initial=0.0)
    unit = np.where(table["threshold"] > 0, table["threshold"], largest or 1.0)
    association, threshold = table["association"] / unit, table["threshold"] / unit
    signed, status, inside = "coef" in table, table["status"], table["status"] != "out"
    sizes, excess = np.abs(table["coef" if signed else "norm"]), np.abs(association) - threshold
    if certificate and certificate.ok:
        # At an optimum, only a bound or a group can keep out what is past its threshold.
        held = ~inside & (excess > certificate.kkt_residual + 1e-6)
        status, excess[held] = np.where(held, "held at zero", status), -np.inf
    ins, outs = np.flatnonzero(inside), np.flatnonzero(~inside)
    ins, outs = ins[_largest(sizes[ins], limit)], outs[_largest(excess[outs], limit)]
    ins = ins[: limit - min(len(outs), limit // 2)]  # the nearest misses get half of the room
    shown = np.append(ins, outs)[:limit]
    names = next(iter(table.columns.values()))[shown]
    if "second" in table:
        pairs = zip(names, table["second"][shown])
        names = np.array([f"{first} – {second}" if second else first for first, second in pairs])
    if "output" in table:
        names = np.array(list(map("{} ({})".format, names, table["output"][shown])))
    ax, rows, reach = _named_rows(ax, names), np.arange(len(shown)), threshold[shown]
    handles = [ax.barh(rows, reach * (1 + signed), 0.7, -reach * signed, color="0.88")]
    texts = ["l1 threshold" if signed and "group" in table else "threshold"]
    for text, (marker, fill) in _DOTS.items():
        if (chosen := status[shown] == text).any():
            dots = association[shown][chosen], rows[chosen]
            handles.append(ax.scatter(*dots, marker=marker, facecolor=fill, edgecolor="C0"))
            texts.append(text)
    text_legend(ax, handles, texts, **_BESIDE)
    ax.use_sticky_edges = False
    ax.set_xlabel("association / threshold" if threshold.any() else "association")
    _note_omissions(ax, len(shown), len(table))
    return ax


def lam_axis(ax: Any, lams: Array) -> None:
    """Put lam along the bottom, on a log scale that makes room for zero if it must."""
    if lams.min() > 0:
        ax.set_xscale("log")
        if 10 <= lams.max() / lams.min() < 100:  # matplotlib would label one tick, or too many
            ax.xaxis.get_major_locator().set_params(subs=(1, 3))
            ax.xaxis.set_major_formatter("{x:g}")
            ax.tick_params("x", which="minor", labelbottom=False)
    elif lams.any():
        ax.set_xscale("symlog", linthresh=lams[lams > 0].min())
    ax.set_xlabel("lam")


def _axes(ax: Any, height: float = 4.8) -> Any:
    if ax is not None:
        return ax
    import matplotlib.pyplot as plt

    return plt.subplots(figsize=(8, height), layout="constrained")[1]


def _named_rows(ax: Any, names: Any) -> Any:
    ax = _axes(ax, 1.4 + 0.2 * len(names))
    ax.set_yticks(range(len(names)), list(map(_short, names)), parse_math=False, fontsize=8)
    ax.set_ylim(max(len(names), 1) - 0.4, -0.6)
    return ax


def _largest(sizes: Array, limit: int) -> Indices:
    if not isinstance(limit, Integral) or limit < 1:
        raise ValueError(f"The number to draw must be a positive integer, but it is {limit!r}.")
    return np.argsort(-sizes, kind="stable")[:limit]


def _short(name: Any) -> str:
    text, half = str(name), _LONGEST_NAME // 2
    return text if len(text) <= _LONGEST_NAME else f"{text[:half]}…{text[1 - half :]}"


def _note_omissions(ax: Any, shown: int, total: int) -> None:
    if shown < total:
        ax.set_title(f"{shown} of {total} shown", loc="right", fontsize=8)
