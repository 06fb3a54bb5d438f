"""Data in which a categorical column stays one column, of the numbers of its levels."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from cvxpen.data.arrays import read_floats, read_matrix, refuse_dask
from cvxpen.data.labels import encode, match
from cvxpen.data.schema import Schema, read_features
from cvxpen.terms.matrices import dense
from cvxpen.terms.vectors import Array, Indices


def read_mixed(X: Any, categorical: Any) -> tuple[Array, Schema]:
    """The coded columns and their schema. A frame's text columns are categorical in any case."""
    if hasattr(X, "columns"):
        matrix, schema = read_features(X)
        table = _collapsed(dense(matrix), schema)
    else:
        table = _as_table(X)
        schema = Schema(table.shape[1])
    levels = dict(schema.levels)
    for j in set(read_columns(categorical, "categorical", schema).tolist()) - levels.keys():
        found = encode(table[:, j], f"{_describe(schema, j)} of X")[0].tolist()
        if any(isinstance(level, float) and np.isinf(level) for level in found):
            raise ValueError(f"{_describe(schema, j)} of X has an infinite value.")
        levels[j] = tuple(int(v) if isinstance(v, float) and v.is_integer() else v for v in found)
    schema = replace(schema, levels=dict(sorted(levels.items())))
    return recode(X, schema), schema


def recode(X: Any, schema: Schema) -> Array:
    """New data as coded columns. Columns of a frame are matched by name, and levels by value."""
    if hasattr(X, "columns") and schema.columns is not None:
        return _collapsed(dense(schema.read(X)), schema)
    table = _as_table(X)
    if table.shape[1] != schema.width:
        raise ValueError(f"X has {table.shape[1]} columns, but the model has {schema.width}.")
    table = table.copy() if schema.levels else table
    for j, levels in schema.levels.items():
        found, codes = encode(table[:, j], f"{_describe(schema, j)} of X")
        table[:, j] = match(found.tolist(), codes, levels, f"{_describe(schema, j)} of X")
    for j in range(schema.width if table.dtype == object else 0):
        read_floats(
            table[:, j], f"{_describe(schema, j)} of X, which is not listed as categorical,"
        )
    return read_matrix(table, "X", schema.columns)


def read_columns(keys: Any, name: str, schema: Schema) -> Indices:
    """The positions of a list of columns, each given by its name or its position."""
    if isinstance(keys, str) or not isinstance(keys, Iterable | None):
        raise ValueError(f"{name} must be a list of columns, but it is {keys!r}.")
    columns = replace(schema, levels={})
    return np.array([columns.features_of(k, name)[0] for k in (() if keys is None else keys)], int)


def read_pairs(pairs: Any, schema: Schema) -> Indices:
    """Pairs of different columns, each once and in order, with the lower position first."""
    if isinstance(pairs, str) or not isinstance(pairs, Iterable):
        raise ValueError(f"pairs must be a list of pairs of columns, but it is {pairs!r}.")
    given = list(pairs)
    for pair in given:
        if isinstance(pair, str) or not hasattr(pair, "__len__") or len(pair) != 2:
            raise ValueError(f"Each of pairs must be two columns, but one is {pair!r}.")
    found = read_columns([key for pair in given for key in pair], "pairs", schema).reshape(-1, 2)
    if len(same := found[found[:, 0] == found[:, 1], 0]):
        raise ValueError(f"{_describe(schema, same[0])} is paired with itself in pairs.")
    return np.unique(np.sort(found, axis=1), axis=0)


def _as_table(X: Any) -> np.ndarray:
    """An n x p array: of numbers if they all are, and else of whatever was given."""
    refuse_dask(X, "X")
    try:
        array = np.asarray(X)
        textual = array.dtype.kind in "OUS" and array.ndim == 2 and array.size > 0
    except ValueError:  # ragged rows, which are named below
        textual = False
    return np.asarray(X, object) if textual else dense(read_matrix(X, "X"))


def _collapsed(features: Array, schema: Schema) -> Array:
    """One column of codes in place of each run of indicators."""
    if not schema.levels:
        return features
    table = features[:, schema.starts[:-1]]
    for j in schema.levels:
        table[:, j] = features[:, schema.starts[j] : schema.starts[j + 1]].argmax(axis=1)
    return table


def _describe(schema: Schema, column: int) -> str:
    return f"Column {schema.columns[column]!r}" if schema.columns else f"Column {column}"
