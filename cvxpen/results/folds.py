"""Which rows each fold of a cross-validation fits on, and which it is scored on."""

from collections.abc import Iterator
from copy import copy
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from cvxpen.data.labels import read_labels
from cvxpen.data.row_labels import check_row_order
from cvxpen.families import Family
from cvxpen.terms.vectors import Array, Indices


class Rows(NamedTuple):
    """The weight of each row, the classes that folds should share evenly, and any response."""

    weights: Array
    strata: np.ndarray | None = None
    family: Family | None = None
    response: Array | None = None
    index: Any = None  # the rows' labels


class Fold(NamedTuple):
    """The rows that are fitted on and those that are held out. All of them have weight."""

    name: Any
    fitted: Indices
    held: Indices

    def training_weights(self, weights: Array) -> Array:
        """Weights that sum to one on the rows fitted on, and are zero elsewhere."""
        kept = np.zeros(len(weights))
        kept[self.fitted] = weights[self.fitted]
        return kept / kept.sum()


def read_folds(folds: Any, rows: Rows, seed: int, name: str = "folds") -> list[Fold]:
    """Folds from a count, a label for each row, a scikit-learn splitter, or (train, test) pairs."""
    if not isinstance(seed, Integral) or seed < 0:
        raise ValueError(f"seed must be an integer of at least 0, but it is {seed!r}.")
    if isinstance(folds, Integral):
        return _labelled(_dealt(int(folds), rows, seed), rows, name)
    if hasattr(folds, "get_n_splits"):
        folds = _split(folds, rows, seed)
    folds = list(folds) if isinstance(folds, Iterator) else folds
    if isinstance(folds, list | tuple) and folds and isinstance(folds[0], list | tuple):
        return _paired(folds, rows)
    if np.ndim(folds) == 0:
        raise ValueError(
            f"{name} must be a count, a label for each row, a scikit-learn splitter or "
            f"(train, test) pairs, but it is {folds!r}."
        )
    return _labelled(folds, rows, name)


def fold_numbers(folds: list[Fold], n: int) -> Indices:
    """The last fold that holds out each row, or -1 if none does."""
    numbers = np.full(n, -1)
    for k, fold in enumerate(folds):
        numbers[fold.held] = k
    return numbers


def _dealt(count: int, rows: Rows, seed: int) -> Indices:
    """Shuffle the rows, sort them by class, and deal them out like cards."""
    order = np.random.default_rng(seed).permutation(np.flatnonzero(rows.weights))
    if not 2 <= count <= len(order):
        raise ValueError(
            f"folds must be from 2 to the number of rows, {len(order)}, but it is {count}."
        )
    if rows.strata is not None:
        order = order[rows.strata[order].argsort(kind="stable")]
    labels = np.zeros(len(rows.weights), np.intp)
    labels[order] = np.arange(len(order)) % count
    return labels


def _labelled(labels: Any, rows: Rows, name: str) -> list[Fold]:
    check_row_order(rows.index, **{name: labels})
    counted = np.flatnonzero(rows.weights)
    names, codes = read_labels(labels, name, len(rows.weights))
    codes = codes[counted]
    if len(used := np.unique(codes)) < 2:
        raise ValueError(f"{name} must have at least two different labels.")
    return [
        Fold(label, counted[codes != code], counted[codes == code])
        for label, code in zip(names[used].tolist(), used)
    ]


def _split(splitter: Any, rows: Rows, seed: int) -> list[Any]:
    if getattr(splitter, "random_state", seed) is None:
        splitter = copy(splitter)  # unseeded, it would draw on NumPy's global state
        splitter.random_state = seed
    classes = rows.response if rows.strata is None else rows.strata
    try:
        return list(splitter.split(np.empty((len(rows.weights), 1)), classes))
    except ValueError as error:
        hint = " Pass folds=splitter.split(X, y, groups)." * ("'groups'" in str(error))
        raise ValueError(
            f"{type(splitter).__name__} cannot split the rows: {error}{hint}"
        ) from None


def _paired(pairs: Any, rows: Rows) -> list[Fold]:
    if len(pairs) < 2 or any(len(pair) != 2 for pair in pairs):
        raise ValueError("folds must give at least two (train, test) pairs.")
    positions, folds = np.arange(len(rows.weights)), []
    for k, pair in enumerate(pairs):
        try:
            parts = [np.unique(positions[np.asarray(part)]) for part in pair]
        except IndexError as error:
            raise ValueError(f"Fold {k} must list positions of rows: {error}.") from None
        fitted, held = (part[rows.weights[part] > 0] for part in parts)
        if not (len(fitted) and len(held)):
            raise ValueError(f"Fold {k} needs rows with weight both to train on and to test on.")
        if len(shared := np.intersect1d(fitted, held)):
            raise ValueError(f"Fold {k} both trains and tests on row {shared[0]}.")
        folds.append(Fold(k, fitted, held))
    return folds
