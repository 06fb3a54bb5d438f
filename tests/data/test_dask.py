"""A Dask array gives what the same numbers give in memory, in few passes."""

import pickle
from functools import partial

import dask
import dask.array as da
import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose

import cvxpen
from cvxpen.compiler import cone_size
from cvxpen.estimators import Cooperative, LassoCV
from cvxpen.terms.distributed import Distributed
from tests.catalogue import DECLARATIONS, answer, data, fused
from tests.responses import FAMILIES, draw

pytestmark = pytest.mark.filterwarnings("ignore:The best cross-validated score is at the end")

IN_MEMORY_ONLY = ["hiernet", "weak_hiernet", "glinternet", "unilasso", "covariance_lasso"]


@pytest.fixture(autouse=True)
def one_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


class Source:
    """A store that counts the entries that are read from it."""

    def __init__(self, X, chunks):
        self.X, self.shape, self.dtype, self.ndim, self.read = X, X.shape, X.dtype, 2, 0
        self.array = da.from_array(self, chunks, name=False, meta=np.ndarray, fancy=False)

    def __getitem__(self, key):
        self.read += self.X[key].size
        return self.X[key]

    def passes(self):
        """Since this was last asked."""
        read, self.read = self.read, 0
        return read / self.X.size


@pytest.mark.parametrize("chunks", [(7, 9), (4, 2), (-1, 1), ((0, 9, 0, 11), (4, 0, 5))])
@pytest.mark.parametrize("dtype", ["f8", "f4", "i2", "?"])
def test_each_operation_agrees_with_numpy(chunks, dtype):
    rng = np.random.default_rng(0)
    X = rng.integers(0, 4, (20, 9)).astype(dtype)
    matrix, X = Distributed(da.from_array(X, chunks)), X.astype(float)
    columns, rows, w = np.array([7, 0, 3, 7]), np.array([0, 1, 12, 19]), rng.random(20)
    w[:9], B, R = 0, rng.standard_normal((9, 2)), rng.standard_normal((3, 20))
    assert_allclose(matrix.take(columns), X[:, columns].T)
    assert_allclose(matrix.correlate(R), R @ X)
    assert_allclose(matrix.times(B), X @ B)
    assert_allclose(matrix.times(np.zeros(9)), np.zeros(20))
    assert_allclose(matrix.combine(columns, B[:4], rows), X[rows][:, columns] @ B[:4])
    assert_allclose(matrix.subset(rows).times(B[:, 0]), X[rows] @ B[:, 0])
    assert_allclose(matrix.squares(), (X * X).sum(axis=0))
    variances = np.cov(X.T, aweights=w, ddof=0).diagonal()
    assert_allclose(matrix.column_moments(w).scatter / w.sum(), variances, atol=1e-14)


@pytest.mark.parametrize("kind", ["gaussian", "binomial", *FAMILIES])
@pytest.mark.parametrize(("n", "p", "method"), [(80, 6, "lasso"), (40, 900, "group_lasso")])
def test_every_family_gives_the_answer_in_memory(kind, n, p, method):
    X, y, options = draw(kind, n=n, p=p)
    options |= {"standardize": True, "sample_weight": np.arange(n) % 4}
    options |= {"groups": np.arange(p) // 3} if method == "group_lasso" else {}
    lazy, grid = da.from_array(X, (n // 2 + 1, p // 2 + 1)), {"n_lams": 4, "lam_min_ratio": 0.3}
    found, expected = (
        getattr(cvxpen, method)(A, y, **options).cv(folds=2, tol=1e-10, **grid) for A in (lazy, X)
    )
    assert_allclose(found.lams, expected.lams, rtol=1e-9)
    assert_allclose(found.scores, expected.scores, rtol=1e-4)
    assert_allclose(found.fit().predict(lazy), expected.fit().predict(X), rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("name", sorted(DECLARATIONS.keys() - {*IN_MEMORY_ONLY, "cox"}))
def test_every_method_that_takes_it_gives_the_answer_in_memory(name):
    X, y = data()
    lazy = da.from_array(X, (25, 3))
    found, expected = (
        DECLARATIONS[name](A, b).path([0.2, 0.05], tol=1e-10)
        for A, b in [(lazy, da.from_array(y, 16)), (X, y)]
    )
    assert_allclose(found.objectives, expected.objectives, rtol=1e-8)
    assert_allclose(answer(name, found, lazy), answer(name, expected, X), atol=1e-5)
    assert_allclose(answer(name, found[1], lazy), answer(name, expected[1], X), atol=1e-5)


def test_a_graph_takes_one_pass_and_two_more_for_each_fold():
    X, _ = data()
    source = Source(X, (25, 5))
    model = cvxpen.graphical_lasso(data=source.array, standardize=True)
    assert source.passes() == 1
    expected = cvxpen.graphical_lasso(data=X, standardize=True).cv([0.2, 0.05], 3)
    assert_allclose(model.cv([0.2, 0.05], 3).scores, expected.scores, rtol=1e-6)
    assert source.passes() == 6


@pytest.mark.parametrize("name", IN_MEMORY_ONLY)
def test_the_other_methods_refuse_it_unread(name):
    X, y = data()
    source = Source(X, (25, 5))
    with pytest.raises(ValueError, match=r"is a Dask array.*\.compute\(\)"):
        DECLARATIONS[name](source.array, y)
    assert source.passes() == 0


@pytest.mark.parametrize("chunks", [(70, 12), (70, 5)])
@pytest.mark.parametrize(
    "declare",
    [
        cvxpen.lasso,
        partial(cvxpen.elastic_net, standardize=True, sample_weight=np.arange(300) % 3, lower=0),
        partial(cvxpen.lasso, fit_intercept=False, offset=np.arange(300) / 300),
        partial(cvxpen.group_lasso, groups=np.arange(12) // 3),
        partial(cvxpen.regression, penalty=fused),
        lambda X, y: cvxpen.lasso(X, np.c_[y, y * y]),
    ],
)
def test_tall_gaussian_data_are_read_once(declare, chunks):
    X, y, _ = draw("gaussian", n=300, p=12)
    X[:, 5], X[:, 0] = 2.5, X[:, 0] + 1000
    source = Source(X, chunks)
    model, plain = declare(source.array, y), declare(X, y)
    path, fit = model.path(n_lams=5, lam_min_ratio=0.01, tol=1e-10), model.solve(0.05, tol=1e-10)
    assert source.passes() == 1
    assert_allclose(path.objectives, plain.path(path.lams, tol=1e-10).objectives, rtol=1e-8)
    assert plain.certify(fit.coef, fit.intercept, 0.05).ok


def test_the_passes_of_other_jobs():
    X, y, _ = draw("gaussian", n=300, p=12)
    source = Source(X, (70, 12))
    cv = cvxpen.lasso(source.array, y).cv(folds=5)
    assert source.passes() == 2 + 5
    cv.fit().predict(source.array)
    assert source.passes() == 1
    cvxpen.lasso(source.array, y).cv(folds=np.arange(300) // 70)  # each fold is one chunk
    assert source.passes() == 3
    X, y, options = draw("binomial", n=60, p=2000)
    source = Source(X, (30, 1000))
    cvxpen.lasso(source.array, y, **options).path()
    assert source.passes() < 50  # for 100 lams


@pytest.mark.parametrize(("noise", "passes"), [(0.0, 2), (1e-7, None)])
def test_columns_that_look_dependent_are_checked_on_the_data(noise, passes):
    X, y, _ = draw("gaussian", n=200, p=6)
    X[:, 5] = X[:, 0] - X[:, 1] + noise * np.cos(np.arange(200))
    source = Source(X, (70, 6))
    fit = cvxpen.elastic_net(source.array, y).solve(0.01, tol=1e-10)
    assert source.passes() == passes if passes else source.passes() > 2
    assert_allclose(fit.coef, cvxpen.elastic_net(X, y).solve(0.01, tol=1e-10).coef, atol=1e-5)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("family", ["gaussian", "binomial"])
@pytest.mark.parametrize(("value", "fault"), [(np.nan, r"NaN\)"), (np.inf, "infinite value")])
def test_a_bad_entry_is_located_even_in_a_row_of_no_weight(family, value, fault):
    X, y, _ = draw(family, n=80)
    fit = cvxpen.lasso(X, y, family=family).solve(0.1)
    X[[53, 70], [4, 0]] = value
    lazy, message = da.from_array(X, (30, 4)), rf"{fault} in column 4 \(row 53\)"
    with pytest.raises(ValueError, match=message):
        cvxpen.lasso(lazy, y, family=family, sample_weight=np.arange(80) != 53).solve(0.1)
    with pytest.raises(ValueError, match=message):
        fit.predict(lazy)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda X: X[X[:, 0] > -9], r"unknown sizes; pass X\.compute_chunk_sizes"),
        (lambda X: X[:, 0], r"shape is \(60,\)"),
        (lambda X: X[:, :0], r"shape is \(60, 0\)"),
        (lambda X: X * 1j, "real numbers, but its dtype is complex"),
        (lambda X: X.map_blocks(sp.csr_matrix), "NumPy arrays, not csr_matrix"),
        (lambda X: da.ma.masked_less(X, 0), "NumPy arrays, not MaskedArray"),
        (lambda X: X[1:], "60 entries, but there are 59 rows"),
    ],
)
def test_what_cannot_be_read_is_named(spoil, message):
    X, y = data()
    with pytest.raises(ValueError, match=message):
        cvxpen.lasso(spoil(da.from_array(X, 25)), y)


def test_a_dask_frame_is_told_what_to_pass():
    class Frame:  # what marks one; the real class would need PyArrow
        columns, __dask_graph__ = ("a", "b"), None

    with pytest.raises(ValueError, match=r"Dask frame\. Pass X\.to_dask_array"):
        cvxpen.lasso(Frame(), [1.0, 2.0])


def test_filtered_rows_work_once_their_sizes_are_known():
    X, y = data()
    lazy, kept = da.from_array(X, (4, 5)), X[:, 0] > 0.3
    mask = lazy[:, 0] > 0.3
    fit = cvxpen.lasso(lazy[mask].compute_chunk_sizes(), da.from_array(y, 4)[mask]).solve(0.1)
    assert_allclose(fit.coef, cvxpen.lasso(X[kept], y[kept]).solve(0.1).coef, atol=1e-7)


def test_views_may_be_of_different_kinds():
    X, y, _ = draw("gaussian", n=90, p=9)
    plain = [X[:, :3], X[:, 3:6], X[:, 6:]]
    views = [sp.csr_array(plain[0]), da.from_array(plain[1], 40), da.from_array(plain[2], (25, 2))]
    found, expected = (
        cvxpen.cooperative(v, y, standardize=True).solve(0.05) for v in (views, plain)
    )
    assert_allclose(found.contributions(views), expected.contributions(plain), atol=1e-6)


@pytest.mark.parametrize(
    "estimator", [LassoCV(alphas=5, cv=2), Cooperative(0.1, views=[0, 1, 0, 1, 1])], ids=repr
)
def test_estimators_leave_it_lazy(estimator, monkeypatch):
    X, y = data()
    expected, lazy = estimator.fit(X, y).predict(X), da.from_array(X, 25)
    monkeypatch.delattr(Distributed, "rows")
    monkeypatch.setattr(da.Array, "__array__", None)
    assert_allclose(estimator.fit(lazy, y).predict(lazy), expected, atol=1e-6)


def test_a_pickled_model_holds_the_recipe_and_not_the_numbers():
    X = da.random.default_rng(0).standard_normal((300, 3000), chunks=(100, 3000))
    model = cvxpen.lasso(X, X[:, 0])
    stored = pickle.dumps(model)
    assert len(stored) < X.nbytes / 10
    assert_allclose(pickle.loads(stored).solve(0.5).coef, model.solve(0.5).coef)


@pytest.mark.parametrize("kind", ["gaussian", "binomial", "poisson", "multinomial", "efron"])
@pytest.mark.parametrize("ask", [lambda m: m.solve(0.1, "conic"), lambda m: m.path(solver="conic")])
def test_too_large_a_conic_problem_is_refused_unread(kind, ask, monkeypatch):
    monkeypatch.setattr(cone_size, "machine_memory", lambda: 1e6)
    X, y, options = draw(kind, n=40, p=900)
    source = Source(X, (20, 900))
    with pytest.raises(MemoryError, match=r'non-zeros.*GB.*solver="auto"'):
        ask(cvxpen.lasso(source.array, y, **options))
    assert source.passes() == 0


def test_many_views_are_not_loaded_to_shrink_a_conic_problem(monkeypatch):
    monkeypatch.setattr(cone_size, "machine_memory", lambda: 1e6)
    X, y, options = draw("binomial", n=400, p=30)
    source = Source(X, (200, 10))
    model = cvxpen.cooperative([source.array[:, k : k + 10] for k in (0, 10, 20)], y, **options)
    with pytest.raises(MemoryError, match="non-zeros"):
        model.solve(0.1, "conic")
    assert source.passes() == 0


def test_what_is_worked_out_from_condensed_rows_is_that_of_the_rows_themselves():
    X, y, _ = draw("gaussian", n=200, p=6)
    options = {"sample_weight": np.arange(200) % 3, "offset": X[:, 5] ** 2, "standardize": True}
    found, expected = (cvxpen.elastic_net(A, y, **options) for A in (da.from_array(X, 70), X))
    for ask in [
        lambda model: model.lam_max,
        lambda model: model.path(n_lams=4, tol=1e-12).criteria()["bic"],
        lambda model: model.path(n_lams=4, tol=1e-12, relax=1).coefs,
        lambda model: model.solve(0.1, tol=1e-12).kkt_table()["association"],
        lambda model: model.solve(0.1, "conic").objective,
        lambda model: model.certify(np.ones(6), 2.0, 0.1).gap,
    ]:
        assert_allclose(ask(found), ask(expected), rtol=1e-6, atol=1e-8)
