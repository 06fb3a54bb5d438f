"""The lasso for hierarchical interactions."""

from typing import Any

from cvxpen.data.arrays import read_flag
from cvxpen.data.row_labels import row_labels
from cvxpen.data.schema import read_continuous
from cvxpen.results.interactions.hiernet import HiernetModel
from cvxpen.results.interactions.model import Observations
from cvxpen.results.model import redeclarable
from cvxpen.terms.matrices import dense


@redeclarable
def hiernet(
    X: Any,
    y: Any,
    *,
    lam: float | None = None,
    hierarchy: str = "strong",
    diagonal: bool = False,
    family: str = "gaussian",
    sample_weight: Any = None,
    offset: Any = None,
) -> HiernetModel:
    """Select interactions along with their main effects (Bien, Taylor and Tibshirani, 2013).

        F(b0 + Sβ + Σ_jk W_jk Θ_jk z_jk) + lam · (Σ_j max(|β_j|, ‖Θ_j‖₁) + Σ_jk W_jk |Θ_jk|)

    S has the columns at mean 0 and variance 1 (divisor n - 1), z_jk is s_j s_k less its mean, and
    W is 1 on the diagonal and ½ off it.

    Args:
        X: An array, a sparse matrix or a data frame, with no categorical column.
        y: The response.
        lam: The penalty's weight. It may be left out for `path` and `cv`.
        hierarchy: With "strong", Θ is symmetric and an interaction comes with both of its main
            effects. With "weak", it comes with at least one.
        diagonal: Whether the squares z_jj may enter.
        family: "gaussian", "binomial" or "poisson".
        sample_weight: Row weights, which also weight the means and variances.
        offset: A fixed term of the linear predictor.
    """
    if not isinstance(hierarchy, str) or hierarchy not in ("strong", "weak"):
        raise ValueError(f'hierarchy must be "strong" or "weak", not {hierarchy!r}.')
    matrix, schema = read_continuous(X, "X", "hiernet is for continuous data. Use glinternet.")
    data = Observations.read(
        dense(matrix), schema, False, row_labels(X), y, family, sample_weight, offset
    )
    return HiernetModel(data, hierarchy == "strong", read_flag(diagonal, "diagonal"), lam)
