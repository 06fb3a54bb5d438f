"""Groups of features, however they are given."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cvxpen.data.arrays import missing, read_floats
from cvxpen.data.labels import encode
from cvxpen.data.row_labels import row_labels
from cvxpen.data.schema import Schema
from cvxpen.terms.vectors import Array, Indices, boundaries


@dataclass(frozen=True, eq=False)
class Groups:
    """Group g is called ``names[g]``, and has the features ``members[starts[g]:starts[g + 1]]``."""

    names: list[Any]
    members: Indices
    starts: Indices
    weights: Array
    excluded: NDArray[np.bool_]  # those given an infinite weight, which is stored as 1

    @property
    def owners(self) -> Indices:
        """The group of each entry of `members`."""
        return np.arange(len(self.names)).repeat(np.diff(self.starts))

    def by_member(self, values: np.ndarray) -> np.ndarray:
        """For disjoint groups: each feature's entry of a list with one for each group."""
        spread = np.empty(len(self.members), values.dtype)
        spread[self.members] = values[self.owners]
        return spread

    def norms(self, values: Array) -> Array:
        """The Euclidean length of the values on each group."""
        return np.sqrt(np.add.reduceat(values[self.members] ** 2, self.starts[:-1]))


def read_groups(
    groups: Any, weights: Any, schema: Schema, method: str, overlap: bool = False
) -> Groups:
    """A label per column, a list of column lists, or a mapping from names to columns.

    With None, each column is a group. Every feature must be in a group.
    """
    names: list[Any]
    if groups is None:
        names, members, starts = schema.column_names, np.arange(schema.size), schema.starts
    elif isinstance(groups, str) or not isinstance(groups, Iterable):
        raise ValueError(f"groups must be a list or a mapping, but it is {groups!r}.")
    elif isinstance(groups, Mapping) or (row_labels(groups) is not None and _is_nested(groups)):
        lists = dict(groups)
        names, (members, starts) = list(lists), _from_lists(lists, schema)
    elif _is_nested(groups := groups if hasattr(groups, "dtype") else list(groups)):
        names, (members, starts) = (
            list(range(len(groups))),
            _from_lists(dict(enumerate(groups)), schema),
        )
    else:
        labels, codes = encode(_labels(groups, schema), "groups")
        names, members, starts = (
            labels.tolist(),
            codes.argsort(kind="stable"),
            boundaries(np.bincount(codes)),
        )
    omega = _read_weights(weights, names, np.diff(starts))
    found = Groups(names, members, starts, np.where(omega == np.inf, 1.0, omega), omega == np.inf)
    counts = np.bincount(members, minlength=schema.size)
    if not overlap and counts.max() > 1:
        feature = counts.argmax()
        first, second = (names[g] for g in found.owners[members == feature][:2])
        raise ValueError(
            f"{method} needs disjoint groups, but {schema.describe(feature)} is in "
            f"groups[{first!r}] and groups[{second!r}]. Remove it from one of them, or use "
            "overlapping_group_lasso."
        )
    if counts.min() == 0:
        others = np.count_nonzero(counts == 0) - 1
        raise ValueError(
            f"Every column must be in a group, but {schema.describe(counts.argmin())} is in none"
            f"{f' (nor are {others} others)' if others else ''}. Group it, or drop it from X."
        )
    return found


def _is_nested(groups: Any) -> bool:
    first = next(iter(groups), None)
    return isinstance(first, Iterable) and not isinstance(first, str | bytes)


def _labels(groups: Any, schema: Schema) -> np.ndarray:
    if (named := schema.by_name(groups, "groups")) is None:
        mixed = isinstance(groups, list) and len(set(map(type, groups))) > 1
        return schema.spread(np.asarray(groups, object if mixed else None), "groups")
    labels = np.full(schema.size, None)
    for key, label in named.items():
        labels[schema.features_of(key, "groups")] = label
    if len(left_out := np.flatnonzero(missing(labels))):
        raise ValueError(f"groups is missing the label of {schema.describe(left_out[0])}.")
    return labels


def _from_lists(groups: Mapping[Any, Any], schema: Schema) -> tuple[Indices, Indices]:
    lists = [_features(keys, schema, f"groups[{name!r}]") for name, keys in groups.items()]
    if not lists:
        raise ValueError("groups is empty.")
    return np.concatenate(lists), boundaries(np.array([len(features) for features in lists]))


def _features(keys: Any, schema: Schema, name: str) -> Indices:
    if isinstance(keys, str) or not isinstance(keys, Iterable):
        keys = [keys]
    keys = keys if isinstance(keys, np.ndarray) else list(keys)
    if len(keys) == 0:
        raise ValueError(f"{name} is empty.")
    features = np.asarray(keys)
    plain = features.dtype.kind in "iu" and features.ndim == 1
    plain = plain and not (schema.levels or schema.numbered)
    listed = features.tolist()  # NumPy's reductions are slow on a short list
    if not (plain and min(listed) >= 0 and max(listed) < schema.width):
        features = np.concatenate([schema.features_of(key, name) for key in keys])
    if len(set(features.tolist())) < len(features):
        raise ValueError(f"{name} lists {schema.describe(np.bincount(features).argmax())} twice.")
    return features.astype(np.intp)


def _labels_groups(index: Any, names: list[Any]) -> bool:
    """Whether a series is labelled with the groups' names, rather than just numbered."""
    if index is None:
        return False
    textual = all(any(isinstance(key, str) for key in keys) for keys in (index, names))
    return textual or set(index) == set(names)


def _read_weights(weights: Any, names: list[Any], sizes: Indices) -> Array:
    if weights is None or isinstance(weights, str):
        if weights not in (None, "sqrt"):
            raise ValueError(f'group_weights must be numbers or "sqrt", but it is {weights!r}.')
        return np.ones(len(names)) if weights is None else np.sqrt(sizes)
    if isinstance(weights, Mapping) or _labels_groups(row_labels(weights), names):
        if unknown := list(set(weights.keys()) - set(names)):
            raise ValueError(f"group_weights names {unknown[0]!r}, which is not a group.")
        weights = [weights.get(name, 1.0) for name in names]
    values = read_floats(weights, "group_weights")
    if values.shape not in ((), (len(names),)):
        raise ValueError(
            f"group_weights has {values.size} entries, but there are {len(names)} groups."
        )
    values = np.broadcast_to(values, len(names)).copy()
    if len(bad := np.flatnonzero(~(values >= 0))):
        raise ValueError(
            f"group_weights must be 0 or more, but group {names[bad[0]]!r} has {values[bad[0]]}."
        )
    return values
