"""The univariate-guided lasso."""

from typing import Any, Unpack

from cvxpen.data.arrays import read_flag
from cvxpen.methods.sample import Options, read_sample
from cvxpen.results.model import redeclarable
from cvxpen.results.unilasso import UniLassoModel


@redeclarable
def unilasso(
    X: Any, y: Any, *, lam: float | None = None, loo: bool = True, **options: Unpack[Options]
) -> UniLassoModel:
    """A sparse fit that keeps the sign of each column's own fit (Chatterjee et al., 2025).

    First each column is fitted alone, as a_j + b_j x_j. With Φ_j its fitted values, minimise

        F(θ0 + Φθ) + lam Σ_j f_j θ_j   over θ >= 0.

    The result is coef_j = θ_j b_j, with the intercept θ0 + Σ_j θ_j a_j.

    Args:
        loo: Whether Φ_ij comes from the fit without row i. That is exact for a gaussian response,
            and one Newton step for a binomial, Poisson or Cox one.

    See `regression` for F and the other options. The weights, the offset and `fit_intercept` apply
    to both stages, and the bounds to coef. Scaling a column changes no prediction, so `standardize`
    has no effect.
    """
    return UniLassoModel(read_sample(X, y, **options), read_flag(loo, "loo"), lam)


def unireg(X: Any, y: Any, *, loo: bool = True, **options: Unpack[Options]) -> UniLassoModel:
    """`unilasso` at lam = 0, which is sparse through its sign constraints alone."""
    return unilasso(X, y, lam=0.0, loo=loo, **options)
