"""The options that every regression shares, read once."""

from typing import Any, TypedDict

from cvxpen.data.arrays import read_flag, read_vector, read_weights
from cvxpen.data.limits import read_limits
from cvxpen.data.schema import read_features
from cvxpen.families import read_family
from cvxpen.results.linear_model import Sample
from cvxpen.terms.matrices import Stored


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


def read_sample(
    X: Any,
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
) -> Sample:
    """Check everything that the caller gave."""
    matrix, schema = read_features(X)
    n = matrix.shape[0]
    fitted_family, response = read_family(family).read(y, n)
    return Sample(
        Stored(matrix),
        schema,
        response,
        fitted_family,
        read_weights(sample_weight, n),
        None if offset is None else read_vector(offset, "offset", n),
        read_limits(schema, penalty_factor, lower, upper),
        read_flag(standardize, "standardize"),
        read_flag(fit_intercept, "fit_intercept"),
    )
