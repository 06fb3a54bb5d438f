"""Cooperative learning."""

from functools import partial
from typing import Any, Unpack

from cvxpen.data.arrays import read_number
from cvxpen.data.views import read_views, views_index
from cvxpen.methods.elastic_net import elastic_penalty
from cvxpen.methods.sample import Options, sample_of
from cvxpen.results.cooperative import CooperativeModel
from cvxpen.results.model import redeclarable
from cvxpen.terms.side_by_side import SideBySide


@redeclarable
def cooperative(
    views: Any,
    y: Any,
    *,
    lam: float | None = None,
    rho: float = 0.5,
    l1_ratio: float = 1.0,
    **options: Unpack[Options],
) -> CooperativeModel:
    """Fit several views of the same rows, and reward them for agreeing (Ding et al., 2022).

    With f_m the centred predictor X_m β_m of view m, and r = l1_ratio, minimise

        F(offset + b0 + Σ_m f_m) + rho/2 Σ_{m<m'} Σ_i w_i (f_m - f_m')_i²
            + lam Σ_j factor_j [r |β_j| + (1 - r)/2 β_j²].

    Args:
        views: A list of matrices or frames, or a mapping from names to them.
        y: One response, of any family but multinomial.
        rho: 0 is the elastic net on all the columns. For a gaussian lasso, 1 averages a separate
            fit to each view.

    `penalty_factor`, `lower` and `upper` may be mappings from views to values. With
    ``fit_intercept=False`` nothing is centred. See `regression` for F and the other options.
    """
    matrices, schema = read_views(views)
    sample = sample_of(SideBySide(matrices), schema, views_index(views), y, **options)
    if sample.family.shape:
        raise ValueError(
            f"cooperative needs one linear predictor, but this {sample.family.name} y has "
            f"{sample.family.shape[0]}."
        )
    mix = read_number(l1_ratio, "l1_ratio", high=1)
    penalty = partial(elastic_penalty, factors=sample.limits.factor, l1_ratio=mix)
    return CooperativeModel(sample, penalty, lam, read_number(rho, "rho"))
