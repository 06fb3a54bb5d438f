"""Interactions by a latent overlapping group lasso."""

from typing import Any

from cvxpen.data.mixed import read_columns, read_mixed, read_pairs
from cvxpen.data.row_labels import row_labels
from cvxpen.results.interactions.glinternet import GlinternetModel
from cvxpen.results.interactions.model import Observations
from cvxpen.results.model import redeclarable


@redeclarable
def glinternet(
    X: Any,
    y: Any,
    *,
    lam: float | None = None,
    categorical: Any = None,
    candidates: Any = None,
    pairs: Any = None,
    family: str = "gaussian",
    sample_weight: Any = None,
    offset: Any = None,
) -> GlinternetModel:
    """Select interactions of continuous and categorical columns (Lim and Hastie, 2015).

        F(b0 + Σ_g A_g w_g) + lam · Σ_g ‖w_g‖₂

    There is a group for each column and for each pair, whose block A_g has Frobenius norm 1. A
    pair's block spans the main effects of both members, so they enter with it.

    Args:
        X: An array, a sparse matrix or a data frame.
        y: The response.
        lam: The penalty's weight. It may be left out for `path` and `cv`.
        categorical: The columns, by name or position, whose distinct values are levels. A frame's
            text and categorical columns need not be listed.
        candidates: Consider only the pairs with at least one of these columns.
        pairs: Consider only these pairs of columns.
        family: "gaussian", "binomial" or "poisson".
        sample_weight: Row weights, which also weight the means and lengths.
        offset: A fixed term of the linear predictor.
    """
    if candidates is not None and pairs is not None:
        raise ValueError("Give candidates or pairs, but not both.")
    columns, schema = read_mixed(X, categorical)
    return GlinternetModel(
        Observations.read(columns, schema, True, row_labels(X), y, family, sample_weight, offset),
        None if candidates is None else read_columns(candidates, "candidates", schema),
        None if pairs is None else read_pairs(pairs, schema),
        lam,
    )
