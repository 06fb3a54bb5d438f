"""Labels of any type: classes, folds and groups."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cvxpen.data.arrays import as_column, missing
from cvxpen.terms.vectors import Indices


def encode(labels: np.ndarray, name: str) -> tuple[np.ndarray, Indices]:
    """The distinct labels in sorted order, and the position of each entry among them."""
    try:
        seen, codes = _hashed(labels.tolist()) if labels.dtype == object else (labels, slice(None))
        if len(absent := np.flatnonzero(missing(seen)[codes])):
            raise ValueError(f"{name} has a missing value (NaN or None) at position {absent[0]}.")
        levels, positions = np.unique(seen, return_inverse=True)
    except TypeError:
        raise ValueError(f"{name} mixes labels that cannot be sorted together.") from None
    return levels, positions[codes]


def _hashed(labels: list[Any]) -> tuple[np.ndarray, Indices]:
    """The distinct objects, and which each entry is. Sorting them all would take far longer."""
    position = {label: k for k, label in enumerate(dict.fromkeys(labels))}
    codes = np.fromiter(map(position.__getitem__, labels), np.intp, len(labels))
    return np.fromiter(position, object, len(position)), codes


def match(found: Sequence[Any], codes: Indices, known: Sequence[Any], name: str) -> Indices:
    """The position among the `known` levels of each entry, which is ``found[code]``."""
    position = {level: k for k, level in enumerate(known)}
    if unseen := [level for level in found if level not in position]:
        raise ValueError(f"{name} has the unseen level {unseen[0]!r}.")
    return np.array([position[level] for level in found], np.intp)[codes]


def read_labels(values: Any, name: str, n: int) -> tuple[np.ndarray, Indices]:
    """`encode` for a label in each of n rows."""
    if np.ma.is_masked(values):
        values = np.where(values.mask, np.array(None), values.data)
    mixed = isinstance(values, list | tuple) and len(set(map(type, values))) > 1
    return encode(as_column(np.asarray(values, object if mixed else None), name, n), name)
