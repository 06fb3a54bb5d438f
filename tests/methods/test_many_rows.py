"""Sums over very many rows, whose rounding must not be taken for a part of the model."""

import numpy as np
import pytest

import cvxpen


def sample(n, scale=1.0):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n, 3))
    return X, (scale * X[:, 0] + rng.logistic(size=n) > 0).astype(float)


@pytest.mark.parametrize("family", ["binomial", "poisson", "multinomial"])
@pytest.mark.parametrize("n", [50_000, 200_000])
def test_a_path_starts_where_the_first_feature_enters(family, n):
    X, y = sample(n)
    path = cvxpen.lasso(X, y, family=family).path(n_lams=2, lam_min_ratio=0.9)
    assert path.lams[0] == pytest.approx(np.abs(X.T @ (y - y.mean())).max() / n, rel=1e-9)
    assert not path[0].coef.any()
    assert path[1].coef.any()


@pytest.mark.parametrize("family", ["binomial", "multinomial"])
def test_a_rare_free_indicator_separates_only_if_its_rows_agree(family):
    X, y = sample(20_000, scale=5.0)
    X[:, 2] = 0.0
    X[np.flatnonzero(y)[:3], 2] = 1.0
    options = {"family": family, "penalty_factor": [0, 1, 0], "lam": 0.01}
    with pytest.raises(cvxpen.NoOptimumError, match=r"separated by [^,]*column 2[^,]*, which"):
        cvxpen.lasso(X, y, **options).solve()
    X[np.flatnonzero(y == 0)[0], 2] = 1.0
    assert cvxpen.lasso(X, y, **options).solve().certificate.ok
