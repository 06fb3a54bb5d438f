"""The options that every regression shares, read once."""

from typing import Any, TypedDict, Unpack

from cvxpen.data.arrays import read_flag, read_weights
from cvxpen.data.limits import read_limits
from cvxpen.data.row_labels import check_row_order, row_labels
from cvxpen.data.schema import Schema, read_lazily
from cvxpen.families import read_response
from cvxpen.results.linear_model import Sample
from cvxpen.terms.matrices import Matrix


class Options(TypedDict, total=False):
    """The shared keywords, described under `regression`."""

    family: str
    sample_weight: Any
    offset: Any
    penalty_factor: Any
    lower: Any
    upper: Any
    standardize: bool
    fit_intercept: bool
    grouped: bool
    ties: str
    strata: Any
    huber_delta: float


def read_sample(X: Any, y: Any, **options: Unpack[Options]) -> Sample:
    """Check everything that the caller gave."""
    return sample_of(*read_lazily(X), row_labels(X), y, **options)


def sample_of(
    matrix: Matrix,
    schema: Schema,
    index: Any,
    y: Any,
    *,
    family: str = "gaussian",
    sample_weight: Any = None,
    offset: Any = None,
    penalty_factor: Any = None,
    lower: Any = None,
    upper: Any = None,
    standardize: bool = False,
    fit_intercept: bool = True,
    grouped: bool = False,
    ties: str | None = None,
    strata: Any = None,
    huber_delta: float | None = None,
) -> Sample:
    """Check the response and the options, for features that have been read."""
    check_row_order(index, y=y, sample_weight=sample_weight, offset=offset, strata=strata)
    n = matrix.shape[0]
    found, response = read_response(family, y, n, ties=ties, strata=strata, huber_delta=huber_delta)
    if read_flag(grouped, "grouped") and not found.shape:
        raise ValueError(f"grouped applies only to family='multinomial', not to {family!r}.")
    return Sample(
        matrix,
        schema,
        response,
        found,
        read_weights(sample_weight, n),
        None if offset is None else found.read_offset(offset, n),
        read_limits(schema, penalty_factor, lower, upper),
        read_flag(standardize, "standardize"),
        read_flag(fit_intercept, "fit_intercept") and found.has_intercept,
        bool(grouped),
        index,
    )
