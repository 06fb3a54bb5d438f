"""A covariance matrix, given or computed, and the weights and pairs that refer to its entries."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from cvxpen.data.arrays import read_number, read_symmetric, read_weights
from cvxpen.data.large import is_large
from cvxpen.data.row_labels import check_row_order, row_labels, rows_as_columns
from cvxpen.data.schema import Schema, read_continuous, read_features, read_lazily
from cvxpen.data.standardise import column_moments
from cvxpen.terms.gram import row_moments
from cvxpen.terms.graphical import is_symmetric
from cvxpen.terms.matrices import Matrix, Stored, dense
from cvxpen.terms.vectors import Array, Indices

_ADVICE = (
    "graphical_lasso is for continuous data. Drop it, or find each column's neighbours by "
    "regressing it on the others with group_lasso."
)


@dataclass(frozen=True, eq=False)
class Covariance:
    """S, the covariance of ``(x - mean) / scale``, with the weighted rows if it came from data."""

    S: Array
    schema: Schema
    mean: Array
    scale: Array
    standardize: bool
    n_samples: float | None
    rows: Matrix | None = None
    weights: Array | None = None
    index: Any = None  # the rows' labels

    @property
    def labels(self) -> np.ndarray:
        """What errors call the variables: their names, or else their positions."""
        return (
            np.array(self.schema.names, object) if self.schema.columns else np.arange(len(self.S))
        )

    def reweighted(self, weights: Array) -> "Covariance":
        """The covariance of the same rows under other weights."""
        assert self.rows is not None
        return _of_rows(self.rows, weights, self.schema, self.standardize)

    def of_part(self, rows: Indices) -> "Covariance":
        """The covariance of some of the rows, in the data's own units."""
        assert self.rows is not None and self.weights is not None
        weights = np.bincount(rows, self.weights[rows], len(self.weights))
        return _of_rows(self.rows, weights / weights.sum(), self.schema, standardize=False)


def read_covariance(
    S: Any, data: Any, standardize: bool, sample_weight: Any, n_samples: Any
) -> Covariance:
    """Check what the caller gave. A C- or F-ordered float64 S is not copied."""
    if (S is None) == (data is None):
        raise ValueError("Pass either a covariance matrix S or rows of observations as data=.")
    n = None if n_samples is None else read_number(n_samples, "n_samples", low=1)
    if data is not None:
        rows, schema = _read_rows(data)
        check_row_order(index := row_labels(data), sample_weight=sample_weight)
        found = _of_rows(rows, read_weights(sample_weight, rows.shape[0]), schema, standardize)
        return replace(found, n_samples=n or found.n_samples, index=index)
    matrix, schema = read_continuous(S, "S", _ADVICE)
    if sample_weight is not None:
        raise ValueError("sample_weight applies to rows, so it needs data= rather than S.")
    if matrix.shape[0] != matrix.shape[1]:
        raise ValueError(
            f"S must be square, but its shape is {matrix.shape}. Pass observations as data=."
        )
    S = _symmetric(rows_as_columns(dense(matrix), S), "S")
    if S.diagonal().min() < 0:
        raise ValueError(f"S has a negative variance in {schema.describe(S.diagonal().argmin())}.")
    return _scaled(S, schema, np.zeros(len(S)), standardize, n)


def _read_rows(data: Any) -> tuple[Matrix, Schema]:
    if is_large(data):
        return read_lazily(data, "data")
    matrix, schema = read_continuous(data, "data", _ADVICE)
    return Stored(matrix), schema


def _of_rows(rows: Matrix, weights: Array, schema: Schema, standardize: bool) -> Covariance:
    kept = np.flatnonzero(weights)
    if rows.sparse or len(kept) > schema.size:
        _, mean, S = row_moments([rows], np.empty((len(weights), 0)), weights)[0]
    else:  # a copy of so few rows is smaller than the spare products of a pass by blocks
        centred = rows.rows(kept)
        mean = column_moments(Stored(centred), weights[kept])[0]
        centred = centred - mean
        centred *= np.sqrt(weights[kept, None])
        S = centred.T @ centred
    return replace(_scaled(S, schema, mean, standardize, len(kept)), rows=rows, weights=weights)


def _scaled(
    S: Array, schema: Schema, mean: Array, standardize: bool, n: float | None
) -> Covariance:
    scale = np.sqrt(S.diagonal()) if standardize else np.ones(len(S))
    if not scale.all():
        raise ValueError(
            f"There are no correlations with {schema.describe(int(scale.argmin()))}, which has "
            "zero variance. Drop it, or leave standardize off."
        )
    if standardize:
        S = S / scale
        S /= scale[:, None]
    return Covariance(S, schema, mean, scale, standardize, n)


def _symmetric(matrix: Array, name: str) -> Array:
    """In C order. Asymmetry in the last bits, which `np.corrcoef` leaves, is not worth a copy."""
    ordered = np.ascontiguousarray(matrix.T if matrix.flags.f_contiguous else matrix)
    if is_symmetric(ordered):
        return ordered
    return np.ascontiguousarray(read_symmetric(matrix, name))


def read_square(values: Any, name: str, schema: Schema) -> Array:
    """A finite number for each pair of variables. A frame is matched by its column names."""
    matrix, own = read_features(values, name)
    if matrix.shape != (schema.size, schema.size):
        raise ValueError(f"{name} has shape {matrix.shape}, but there are {schema.size} variables.")
    matrix = rows_as_columns(dense(matrix), values)
    if own.columns is None or schema.columns is None:
        return matrix
    if absent := set(schema.names) - set(own.names):
        raise ValueError(f"{name} lacks the column {min(absent)!r}.")
    order = np.concatenate([own.features_of(column, name) for column in schema.names])
    return matrix[np.ix_(order, order)]


def read_pair_weights(values: Any, name: str, schema: Schema) -> Array:
    """A symmetric matrix of non-negative weights."""
    if np.ndim(values) != 2:
        raise ValueError(
            f"{name} must be a {schema.size} x {schema.size} matrix, with an entry for each pair "
            f"of variables, but its shape is {np.shape(values)}."
        )
    weights = read_square(values, name, schema)
    if weights.min() < 0:
        i, j = np.unravel_index(weights.argmin(), weights.shape)
        raise ValueError(f"{name} must not be negative, but {name}[{i}, {j}] is {weights[i, j]:g}.")
    return _symmetric(weights, name).copy()


def read_zeros(zeros: Any, schema: Schema) -> Indices:
    """The rows and the columns of distinct pairs above the diagonal, from pairs or from a mask."""
    if zeros is None:
        return np.empty((2, 0), np.intp)
    given = (
        zeros
        if hasattr(zeros, "shape")
        else np.array([*zeros] if np.iterable(zeros) else zeros, object)
    )
    given = dense(given) if sp.issparse(given) else np.asarray(given)
    if given.shape == (schema.size, schema.size) and isinstance(given.flat[0], bool | np.bool_):
        pairs = np.argwhere(read_square(zeros, "zeros", schema))
    elif given.size and (given.ndim != 2 or given.shape[1] != 2):
        raise ValueError(
            "zeros must be a list of pairs of variables, or a square boolean mask, but its shape "
            f"is {given.shape}."
        )
    elif (
        given.dtype.kind in "iu"
        and not schema.numbered
        and np.all((given >= 0) & (given < schema.size))
    ):
        pairs = given.astype(np.intp).reshape(-1, 2)
    else:
        found = [schema.features_of(key, "zeros")[0] for key in given.ravel().tolist()]
        pairs = np.array(found, np.intp).reshape(-1, 2)
    for k in pairs[pairs[:, 0] == pairs[:, 1], 0]:
        raise ValueError(
            f"zeros pairs {schema.describe(k)} with itself, but a precision matrix has a positive "
            "diagonal."
        )
    return np.unique(np.sort(pairs, axis=1), axis=0).T
