import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import multivariate_normal

import cvxpen
from cvxpen.compiler import cone_size
from cvxpen.estimators import Cooperative, Lasso
from cvxpen.terms import univariate


def mapped(folder, X):
    np.save(folder / "X.npy", X)
    return np.load(folder / "X.npy", mmap_mode="r")


@pytest.mark.parametrize(
    ("shape", "dtype", "order"),
    [
        ((300, 30000), "f4", "C"),
        ((300, 30000), "f8", "F"),
        ((30000, 300), "f4", "F"),
        ((300, 30000), "i2", "C"),
    ],
)
def test_a_mapped_array_gives_the_same_path_and_is_never_copied(tmp_path, shape, dtype, order):
    rng = np.random.default_rng(0)
    X = np.asarray(5 * rng.standard_normal(shape, np.float32), dtype, order)
    y = X[:, :4].sum(axis=1) + rng.standard_normal(len(X))
    grid = {"n_lams": 8, "lam_min_ratio": 0.1}
    expected, on_disk = (
        cvxpen.lasso(X.astype(float), y, standardize=True).path(**grid),
        mapped(tmp_path, X),
    )
    tracemalloc.start()
    path = cvxpen.lasso(on_disk, y, standardize=True).path(**grid)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_allclose(path.coefs, expected.coefs, atol=1e-7)
    assert peak < 8 * X.size / 2


def test_a_missing_value_in_a_large_array_is_located():
    X = np.zeros((600, 9000), np.float32)
    X[517, 8123] = np.nan
    with pytest.raises(ValueError, match=r"NaN\) in column 8123 \(row 517\)"):
        cvxpen.lasso(X, np.ones(600))


def test_float32_entries_whose_squares_overflow_are_not_bad():
    X = np.zeros((600, 9000), np.float32)
    X[:300, 8123] = 1e30
    assert_allclose(cvxpen.lasso(X, X[:, 8123] > 0).lam_max, 1e30 / 4, rtol=1e-6)


def peak_of(job):
    tracemalloc.start()
    try:
        return job(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def cooperative(X, y):
    views = [X[:, : X.shape[1] // 2], X[:, X.shape[1] // 2 :]]
    fit = cvxpen.cooperative(views, y, standardize=True).solve(1.0)
    return np.c_[fit.predict(views), fit.contributions(views)]


def pretrained(X, y):
    groups = np.arange(len(y)) % 2
    model = cvxpen.pretrained_lasso(X, y, sample_groups=groups, lam_overall=5.0, foldid=2)
    return model.solve(3.0).predict(X, groups)


def interleaved_views(X, y):
    return Cooperative(5.0, views=np.arange(X.shape[1]) % 2).fit(X, y).predict(X)


JOBS = {
    "path": lambda X, y: cvxpen.lasso(X, y).path([5.0, 3.0]).predict(X),
    "logistic": lambda X, y: cvxpen.lasso(X, y > 0, family="binomial").solve(0.5).predict(X),
    "cv": lambda X, y: cvxpen.lasso(X, y).cv([5.0, 3.0], folds=2).predictions,
    "cooperative": cooperative,
    "pretrained": pretrained,
    "unilasso": lambda X, y: cvxpen.unilasso(X, y).solve(12.0).predict(X),
    "estimator": lambda X, y: Lasso(3.0).fit(X, y).predict(X),
    "interleaved views": interleaved_views,
}


@pytest.fixture(scope="module", params=[((300, 30000), "F"), ((40000, 225), "C")], ids=str)
def on_disk(request, tmp_path_factory):
    (shape, order), rng = request.param, np.random.default_rng(0)
    X = np.asarray(5 * rng.standard_normal(shape, np.float32), order=order)
    y = X[:, :4].sum(axis=1) + rng.standard_normal(len(X))
    return mapped(tmp_path_factory.mktemp("map"), X), y


@pytest.mark.filterwarnings("ignore:The best cross-validated score is at the end")
@pytest.mark.parametrize("job", JOBS)
def test_no_job_copies_a_map(on_disk, job, monkeypatch):
    X, y = on_disk
    expected = JOBS[job](np.array(X, float), y)
    monkeypatch.setattr(univariate, "_LARGEST_STORED", 2**22)
    found, peak = peak_of(lambda: JOBS[job](X, y))
    assert_allclose(found, expected, atol=1e-3)
    assert peak < 8 * X.size * 0.8


@pytest.mark.filterwarnings("ignore:The best cross-validated score is at the end")
def test_a_graph_is_fitted_and_scored_without_copying_a_tall_map(tmp_path):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((200_000, 60), np.float32) + np.float32(1000)
    X[:, 1] += X[:, 0]
    on_disk, halves = mapped(tmp_path, X), np.arange(len(X)) % 2

    def job():
        cv = cvxpen.graphical_lasso(data=on_disk).cv([0.1], halves, tol=1e-10, n_jobs=1)
        return cv, cv.fit().log_likelihood(on_disk)

    job()  # compiling takes memory too
    (cv, densities), peak = peak_of(job)
    X = X.astype(float)

    def law(rows):
        fit = cvxpen.graphical_lasso(np.cov(rows.T, ddof=0)).solve(0.1, tol=1e-10)
        return multivariate_normal(rows.mean(axis=0), fit.covariance)

    assert_allclose(densities, law(X).logpdf(X), rtol=1e-5)
    assert_allclose(cv.scores[0], -2 * law(X[1::2]).logpdf(X[::2]).mean(), rtol=1e-6)
    assert peak < X.nbytes / 2


def test_too_large_a_conic_problem_is_refused_before_the_map_is_copied(on_disk, monkeypatch):
    monkeypatch.setattr(cone_size, "machine_memory", lambda: 1e9)
    X, y = on_disk
    model = cvxpen.lasso(X, y > 0, family="binomial")

    def refused():
        with pytest.raises(MemoryError, match=r"9,\d{3},\d{3} non-zeros"):
            model.solve(0.1, "conic")

    assert peak_of(refused)[1] < X.nbytes / 2
