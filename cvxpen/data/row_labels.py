"""Rows are paired by position. Where their labels would pair them otherwise, nothing is guessed."""

from typing import Any

from cvxpen.terms.vectors import Array


def row_labels(values: Any) -> Any:
    """The index of a pandas frame or series; otherwise None."""
    index = getattr(values, "index", None)
    return index if hasattr(index, "equals") else None


def rows_as_columns(matrix: Array, given: Any) -> Array:
    """A square frame's numbers, with rows that are named after its columns put in their order."""
    index = row_labels(given)
    if index is None or index.equals(given.columns) or len(index) != len(given.columns):
        return matrix
    if set(index) != set(given.columns):
        return matrix
    return matrix[index.get_indexer(given.columns)]


def check_row_order(index: Any, **given: Any) -> None:
    """Refuse whatever has the labels of the data's rows, `index`, in another order."""
    if index is None:
        return
    for name, values in given.items():
        for own in map(row_labels, values if isinstance(values, tuple) else [values]):
            if own is None or len(own) != len(index) or own.equals(index):
                continue
            if set(own) == set(index):
                raise ValueError(
                    f"{name} has the same row labels as the data, but in another order. Match them "
                    "by label with .loc[X.index], or by position with .to_numpy()."
                )
