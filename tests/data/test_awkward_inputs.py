"""Inputs that break other packages. The expected numbers come from Clarabel."""

import copy

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose

import cvxpen

B, C, OBJECTIVE = np.array([1.924688, -1.010832, 0, 0, 0, 0]), 1.024917, 0.44058922
NAMES = list("abcdef")


def fit(X, y, method=cvxpen.lasso, lam=0.1, **options):
    return method(X, y, lam=lam, **options).solve(tol=1e-12)


def assert_coef(found, expected, scale=1.0):
    assert_allclose(found.coef / scale, expected, atol=1e-5)
    assert np.array_equal(found.coef == 0, np.array(expected) == 0)
    assert found.certificate.ok and found.certificate.kind == "gap"


def test_the_base_fit(base):
    found = fit(*base)
    assert_coef(found, B)
    assert (found.intercept, found.objective) == pytest.approx((C, OBJECTIVE), abs=1e-6)
    assert cvxpen.lasso(*base).lam_max == pytest.approx(2.0658236)


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array, pd.DataFrame, np.ma.masked_invalid])
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_missing_or_infinite_data_name_the_column(base, value, form):
    X, y = base
    X[3, 2] = value
    with pytest.raises(ValueError, match=r"X has .* column 2 \(row 3\)"):
        cvxpen.lasso(form(X), y)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X, y: {"y": np.where(np.arange(40) == 3, np.nan, y)}, "y has a missing value"),
        (lambda X, y: {"y": y[:-1]}, "39 .* 40"),
        (lambda X, y: {"X": X + 1j * X[::-1]}, "complex128"),
        (lambda X, y: {"X": X[:, 0]}, "reshape"),
        (lambda X, y: {"X": X[:0], "y": y[:0]}, "rows and columns"),
        (lambda X, y: {"X": X * 1e200}, "too large"),
        (lambda X, y: {"lam": -0.1}, "lam"),
        (lambda X, y: {"lam": np.nan}, "lam"),
        (lambda X, y: {"sample_weight": np.r_[-1, np.ones(39)]}, "sample_weight .* row 0"),
        (lambda X, y: {"sample_weight": np.zeros(40)}, "sample_weight"),
        (lambda X, y: {"offset": np.ones(3)}, "offset"),
        (lambda X, y: {"penalty_factor": [1, 1, -1, 1, 1, 1]}, "penalty_factor .* column 2"),
        (lambda X, y: {"penalty_factor": [1, 1]}, "2 entries, .* 6 columns"),
        (lambda X, y: {"lower": 1, "upper": 0}, "lower .* upper"),
        (lambda X, y: {"family": "gamma"}, "family"),
        (lambda X, y: {"standardize": "no"}, "standardize"),
        (lambda X, y: {"y": np.ones(40), "family": "binomial"}, "only one class"),
        (lambda X, y: {"family": "binomial"}, "two classes"),
    ],
)
def test_bad_input_is_refused_with_its_cause(base, change, message):
    X, y = base
    with pytest.raises(ValueError, match=message):
        cvxpen.lasso(**{"X": X, "y": y, "lam": 0.1, **change(X, y)}).solve()


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("form", [np.asarray, sp.csc_array])
@pytest.mark.parametrize("value", [0.1, 0.0])
def test_a_constant_column_stays_out(base, value, form, standardize):
    X, y = base
    X[:, 2] = value
    others = fit(np.delete(X, 2, axis=1), y, standardize=standardize)
    assert_coef(fit(form(X), y, standardize=standardize), np.insert(others.coef, 2, 0))
    assert fit(form(X), y, lam=0, standardize=standardize).coef[2] == 0


@pytest.mark.parametrize("case", ["constant X", "constant y", "one row"])
def test_nothing_to_fit(base, case):
    X, y = base
    X, y = {"constant X": (X * 0 + 1, y), "constant y": (X, y * 0 + 3), "one row": (X[:1], y[:1])}[
        case
    ]
    model = cvxpen.lasso(X, y)
    path = model.path()
    assert model.lam_max == 0 and len(path) == 100 and not path.coefs.any()
    assert_allclose(path.intercepts, y.mean())


def test_one_column_and_a_duplicate_column(base):
    X, y = base
    assert_coef(fit(X[:, :1], y), [1.79828])
    first, second = (fit(np.c_[X, X[:, 0]], y) for _ in range(2))
    assert first.objective == pytest.approx(OBJECTIVE) and np.array_equal(first.coef, second.coef)
    assert first.coef[[0, 6]].min() >= 0 and first.coef[[0, 6]].sum() == pytest.approx(B[0])


@pytest.mark.parametrize("solver", ["fast", "conic"])
def test_units_do_not_matter(base, solver):
    X, y = base

    def solved(X, y, lam=0.1):
        return cvxpen.lasso(X, y, lam=lam).solve(solver=solver, tol=1e-12)

    assert_coef(
        solved(X * [1e8, 1e4, 1, 1e-4, 1e-8, 1], y),
        [2.034187, -1.154940, 0, 0, 0, 0],
        [1e-8, 1e-4, 1, 1, 1, 1],
    )
    for k in (1e-8, 1e8):
        assert_coef(solved(X, y * k, 0.1 * k), B, k)
    assert_coef(solved(X * 1e-8, y, 1e-9), B, 1e8)
    assert_coef(solved(X + 1e8, y), B)
    assert_coef(solved(X, y + 1e9), B)


def test_large_means_do_not_matter_on_large_data():
    rng = np.random.default_rng(0)
    for shape in ((100, 3000), (4000, 30)):
        X = np.round(rng.standard_normal(shape) * 1024) / 1024  # so that adding 1e8 is exact
        y = X[:, :3].sum(axis=1) + rng.standard_normal(len(X))
        near, far = (cvxpen.lasso(X + shift, y).path(n_lams=20) for shift in (0, 1e8))
        assert_allclose(far.coefs, near.coefs, atol=1e-6)


def test_no_penalty_on_wide_data_interpolates_and_says_so():
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((10, 30)), rng.standard_normal(10)
    with pytest.warns(UserWarning, match="not unique"):
        assert_allclose(fit(X, y, lam=0).predict(X), y, atol=1e-9)


def test_dtypes_and_layouts_give_the_same_fit(base):
    X, y = base
    for other in (
        X.astype(np.float32),
        X.astype(object),
        np.round(3 * X).astype(int),
        X > 0,
        X.astype(str),
    ):
        assert_allclose(fit(other, y).coef, fit(other.astype(float), y).coef, atol=1e-12)
    assert_coef(fit(np.repeat(X, 2, 1)[::-1, ::2], y[::-1]), B)
    assert_coef(fit(np.asfortranarray(X), y[:, None]), B)
    assert_coef(fit(X.tolist(), y.tolist()), B)
    X.flags.writeable = y.flags.writeable = False
    assert_coef(fit(X, y), B)


def test_sparse_matrices_in_any_state_are_read_and_left_alone(base):
    X, y = base
    M = sp.csc_matrix(X * (abs(X) > 0.5))
    order = np.concatenate([np.arange(a, b)[::-1] for a, b in zip(M.indptr, M.indptr[1:])])
    unsorted = sp.csc_matrix((M.data[order], M.indices[order], M.indptr), M.shape)
    repeated = sp.csc_matrix(
        (np.repeat(M.data / 4, 4), np.repeat(M.indices, 4), 4 * M.indptr), M.shape
    )
    wide = sp.csc_array(M)
    wide.indices, wide.indptr = wide.indices.astype(np.int64), wide.indptr.astype(np.int64)
    for matrix in (unsorted, repeated, wide, M.tocsr()):
        before = copy.deepcopy((matrix.data, matrix.indices))
        assert_coef(fit(matrix, y), [1.950335, -0.923201, 0, 0, 0, 0.01512])
        assert all(map(np.array_equal, before, (matrix.data, matrix.indices)))


def test_weights_act_as_dropping_or_repeating_rows(base):
    X, y = base
    counts = np.arange(40) % 3
    weighted = cvxpen.lasso(X, y, sample_weight=counts, standardize=True).path()
    repeated = cvxpen.lasso(X.repeat(counts, 0), y.repeat(counts), standardize=True).path()
    assert_allclose(weighted.lams, repeated.lams)
    assert_allclose(weighted.coefs, repeated.coefs, atol=1e-6)
    X[:10], y[:10] = 1e12, 1e6
    assert_coef(
        fit(X, y, sample_weight=np.arange(40) >= 10),
        [1.831814, -1.043919, 0.063106, 0, -0.005753, 0],
    )


def test_zero_and_infinite_factors(base):
    assert_coef(
        fit(*base, penalty_factor=[1, 1, 0, 1, 1, 1]), [1.906714, -1.005611, 0.116208, 0, 0, 0]
    )
    excluded = fit(*base, penalty_factor=[np.inf, 1, 1, 1, 1, 1])
    assert_coef(excluded, [0, -0.673155, 0.318777, -0.294309, 0.117456, 0.204029])
    assert np.isfinite(excluded.objective)


@pytest.mark.parametrize("labels", [[1.0, 2.0], [False, True], ["no", "yes"], [-1, 1]])
def test_any_two_labels(base, labels):
    X, y = base
    classes = np.array(labels)[(y > 1) * 1]
    found = fit(X, classes, lam=0.02, family="binomial")
    assert_coef(found, [4.017897, -2.15767, 0, 0, 0, -0.032113])
    assert (found.predict_class(X) == classes).mean() > 0.85


def test_separable_classes(base):
    X, _ = base
    assert fit(X, X[:, 0] > 0, lam=1e-3, family="binomial").coef[0] == pytest.approx(19.7, abs=0.2)
    model = cvxpen.lasso(
        X, X[:, 0] > 0, lam=0.02, family="binomial", penalty_factor=[0, 1, 1, 1, 1, 1]
    )
    for attempt in (model.solve, model.path, lambda: model.solve(solver="conic")):
        with pytest.raises(cvxpen.NoOptimumError, match="column 0"):
            attempt()


@pytest.mark.parametrize(
    "groups",
    [
        [2, 0, 1, 2, 0, 1],
        list("cabcab"),
        [[0, 3], [1, 4], [2, 5]],
        {"x": ["a", "d"], "y": ["b", "e"], "z": [2, 5]},
    ],
)
def test_groups_in_any_form(base, groups):
    found = fit(pd.DataFrame(base[0], columns=NAMES), base[1], cvxpen.group_lasso, groups=groups)
    assert_coef(found, [1.914622, -1.004869, 0.018546, -0.032395, -0.010953, 0.010544])


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        ([0, 0, 1, 1], "4 entries, .* 6 columns"),
        ({"g": ["a", "z"]}, "'z'"),
        ([[0, 1], [1, 2, 3, 4, 5]], r"column 'b' is in groups\[0\] and groups\[1\]"),
        ([[0, 1], [3, 4, 5]], "column 'c' is in none"),
        ([[0, 1, 1], [2, 3, 4, 5]], "twice"),
        ([[0, 1, 2], [3, 4, 5, 6]], "column 6"),
        ([0, 0, 1, 1, None, 2], "missing"),
    ],
)
def test_wrong_groups_are_refused(base, groups, message):
    with pytest.raises(ValueError, match=message):
        cvxpen.group_lasso(pd.DataFrame(base[0], columns=NAMES), base[1], groups=groups)


def test_rank_deficient_and_empty_groups(base):
    X, y = base
    D = np.eye(3)[np.arange(40) % 3]
    found = fit(
        np.c_[X[:, :3], D], y + D @ [1, 0, -1], cvxpen.group_lasso, groups=[0, 0, 1, 2, 2, 2]
    )
    assert_coef(found, [1.910358, -1.103122, 0.001154, 0.806837, 0.098976, -0.905814])
    X[:, 2:4] = 0
    assert_coef(
        fit(X, y, cvxpen.group_lasso, groups=[0, 0, 1, 1, 2, 2]), [1.944673, -1.078802, 0, 0, 0, 0]
    )


def test_the_two_overlap_models_are_not_confused(base):
    import cvxpy as cp

    latent = fit(*base, cvxpen.overlapping_group_lasso, groups=[[0, 1], [1, 2, 3, 4, 5]])
    norms = cvxpen.regression(
        *base, penalty=lambda b: cp.norm(b[:2]) + cp.norm(b[1:]), lam=0.1
    ).solve()
    assert (latent.objective, norms.objective) == pytest.approx((0.3620706, 0.4558689), abs=1e-6)
    with pytest.raises(ValueError, match="column 5 is in none"):
        cvxpen.overlapping_group_lasso(*base, groups=[[0, 1], [1, 2, 3, 4]])


def test_elastic_net_scaling_and_a_ridge_grid(base):
    assert_coef(fit(*base, cvxpen.elastic_net, lam=0.5), [1.40881, -0.55916, 0, 0, 0, 0])
    ridge = cvxpen.elastic_net(*base, l1_ratio=0)
    lams = ridge.path().lams
    assert ridge.lam_max == np.inf and np.isfinite(lams).all() and (np.diff(lams) < 0).all()


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_new_frames_are_matched_by_name(base, frame):
    X, y = base
    columns = {
        **dict(zip(NAMES, X.T)),
        "site": np.array(["north", "south", "west"])[np.arange(40) % 3],
    }
    found = fit(frame(columns), y + 3 * (np.arange(40) % 3 == 1), cvxpen.group_lasso)
    assert found.feature_names[6:] == ["site=north", "site=south", "site=west"]
    assert found.selected_groups == ["a", "b", "site"]
    expected = np.c_[X, np.eye(3)[np.arange(40) % 3]] @ found.coef + found.intercept
    assert_allclose(found.predict(frame(dict(reversed(columns.items())))), expected)
    assert_allclose(found.predict(frame({k: v[2::3] for k, v in columns.items()})), expected[2::3])
    with pytest.raises(ValueError, match="lacks the column 'c'"):
        found.predict(frame({k: v for k, v in columns.items() if k != "c"}))
    with pytest.raises(ValueError, match=r"'site' .* unseen level 'east'"):
        found.predict(frame({**columns, "site": ["east"] * 40}))


def test_nothing_of_the_callers_is_changed(base):
    X, y = base
    given = {"sample_weight": np.arange(1.0, 41), "offset": y / 9, "penalty_factor": np.arange(6.0)}
    before, state = copy.deepcopy([X, y, *given.values()]), np.random.get_state()[1].copy()  # noqa: NPY002
    cvxpen.sparse_group_lasso(X, y, groups=[0, 0, 1, 1, 2, 2], standardize=True, **given).cv(
        folds=3
    )
    assert all(map(np.array_equal, before, [X, y, *given.values()]))
    assert np.array_equal(state, np.random.get_state()[1])  # noqa: NPY002
