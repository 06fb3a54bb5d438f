"""What is done for sparse matrices alone, against the same numbers held densely."""

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.linear_model import LassoCV
from sklearn.model_selection import PredefinedSplit

import cvxpen
from cvxpen.terms.design import Design
from cvxpen.terms.envelope import envelope
from cvxpen.terms.gram import row_moments
from cvxpen.terms.matrices import Stored
from cvxpen.terms.sparse_products import sparse_products
from problems.benchmarks import workloads


def signed(rng, n, p, density):
    return sp.random_array(
        (n, p), density=density, rng=rng, format="csc", data_sampler=rng.standard_normal
    )


@settings(derandomize=True, max_examples=30, deadline=None)
@given(seed=st.integers(0, 10**6), count=st.integers(1, 9), threads=st.integers(1, 5))
def test_products_with_some_columns(seed, count, threads):
    rng = np.random.default_rng(seed)
    X, rows = signed(rng, 30, 20, rng.random() ** 3), rng.standard_normal((count, 30))
    columns = np.flatnonzero(rng.random(20) < rng.random())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("cvxpen.terms.sparse_products.threads_for", lambda entries: threads)
        found = sparse_products(rows, X, columns)
    assert_allclose(found, rows @ X.toarray()[:, columns], atol=1e-12)


@settings(derandomize=True, max_examples=30, deadline=None)
@given(seed=st.integers(0, 10**6), count=st.integers(3, 9), blocks=st.integers(1, 3))
def test_the_envelope_covers_every_residual(seed, count, blocks):
    rng, n, p = np.random.default_rng(seed), 25, 12
    X, extra, size = signed(rng, n, p, 0.2), rng.standard_normal((n, 1)), (p + 1) * blocks
    source, block = np.divmod(np.arange(size), blocks)
    design = Design([Stored(X), Stored(extra)], source, rng.standard_normal(size), block, blocks)
    lams = np.sort(rng.random(count))[::-1] * np.r_[np.ones(count - 1), seed % 2]
    residuals = rng.standard_normal((count, n * blocks))
    exact = (residuals.reshape(count, blocks, n) @ np.c_[X.toarray(), extra])[:, block, source]

    bounds = envelope(design, residuals, lams)
    shares = ((lams - lams[-1]) / (lams[0] - lams[-1]))[:, None]
    head, tail = bounds.values[:, bounds.position]
    missed = np.abs(exact - shares * head - (1 - shares) * tail)[:, : p * blocks]
    allowed = np.outer(lams, bounds.errors[bounds.position])
    assert (missed <= allowed[:, : p * blocks] + 1e-12).all()
    assert (allowed[0, p * blocks :] > 1e50).all()  # a dense column is always in doubt


@pytest.mark.parametrize("kind", ["gaussian", "binomial", "multinomial"])
@pytest.mark.parametrize("lower", [-np.inf, 0.0])
def test_a_sparse_path_is_that_of_the_dense_data(kind, lower):
    rng = np.random.default_rng(0)
    X = workloads.sparse_design(rng, 200, 900, 0.02)
    X.data -= 0.3
    options = {"family": kind, "lower": lower, "penalty_factor": rng.uniform(0.5, 2, 900)}
    y = workloads.draw(rng, X, kind)
    dense = cvxpen.elastic_net(X.toarray(), y, **options).path(lam_min_ratio=0.05, tol=1e-9)
    path = cvxpen.elastic_net(X, y, **options).path(dense.lams, tol=1e-9)
    assert_allclose(path.objectives, dense.objectives, rtol=1e-8)


def tall(rng, n):
    """Two factors, thin noise, a column of years and an empty one."""
    levels = [np.eye(k)[rng.integers(k, size=n)] for k in (2, 60)]
    others = signed(rng, n, 60, 0.01).toarray(), rng.normal(1e6, 1, (n, 1)), np.zeros((n, 1))
    return np.hstack([*levels, *others])


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("full", [0, 40])
def test_moments_of_sparse_rows(weighted, full):
    rng, n = np.random.default_rng(1), 900
    X = np.c_[tall(rng, n), rng.standard_normal((n, full))]
    y, weights = rng.standard_normal((n, 1)), rng.integers(3, size=n) if weighted else np.ones(n)
    (moments,) = row_moments([Stored(sp.csc_array(X))], y, weights * 1.0)
    rows = np.c_[X, y]
    assert_allclose(moments.mean, np.average(rows, axis=0, weights=weights), atol=1e-12)
    covariance = np.cov(rows.T, aweights=weights, bias=True)
    assert_allclose(moments.scatter / moments.total, covariance, atol=1e-10)


@pytest.mark.parametrize("difference", [0.0, 1e-7])
def test_a_tall_sparse_path_meets_the_optimality_conditions(difference):
    rng, n = np.random.default_rng(2), 3000
    X = tall(rng, n)
    X[:, -2] -= 1e6 - 50
    X[:, 70] = X[:, 71] * (1 + difference * rng.standard_normal(n))
    y, weights = X[:, 1:80:8].sum(axis=1) + rng.standard_normal(n), rng.integers(3, size=n)
    path = cvxpen.lasso(sp.csc_array(X), y, sample_weight=weights).path(tol=1e-10)
    for fit in path[::9]:
        residual = weights * (y - fit.intercept - X @ fit.coef) / weights.sum()
        scores, active = residual @ X / fit.lam, fit.coef != 0
        assert np.abs(scores).max() < 1 + 1e-4
        assert_allclose(scores[active], np.sign(fit.coef[active]), atol=1e-4)


def test_cross_validation_of_tall_sparse_data_matches_scikit_learn():
    rng, n = np.random.default_rng(3), 30_000
    X = np.c_[np.eye(12)[rng.integers(12, size=n)], signed(rng, n, 40, 0.1).toarray()]
    X[:, -1] = np.arange(n) == 7  # so that one fold sees only zeros
    y, folds = X[:, ::9].sum(axis=1) + 3 * rng.standard_normal(n), np.arange(n) % 3
    lams = np.geomspace(0.1, 1e-3, 6)
    cv = cvxpen.lasso(sp.csr_array(X), y).cv(lams, folds, tol=1e-10)
    peer = LassoCV(alphas=lams, cv=PredefinedSplit(folds), tol=1e-10).fit(X, y)
    assert_allclose(cv.scores, peer.mse_path_.T, rtol=1e-6)
