"""Awkward inputs in every method and family, each against the same model on tidy input."""

import copy
import warnings

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose

import cvxpen
from tests.data.every_method import CASES, DECLARE, INTERACTIONS, METHODS, Case, over

pytestmark = pytest.mark.filterwarnings("error", "ignore:The best cross-validated score")
ROWS = np.arange(40)
BINOMIAL = [Case(method, "binomial") for method in DECLARE]


def close(found, expected):
    assert_allclose(found, expected, rtol=1e-4, atol=1e-4, equal_nan=False)


def changed(array, index, value):
    array = array.astype(float)
    array[index] = value
    return array


@over(CASES)
def test_bad_input_is_refused_with_its_cause(case):
    X, y = case.data()
    column = r"views\[1\] has .* column 1" if case.method == "cooperative" else "X has .* column 2"
    for change, message in [
        ({"X": changed(X, (3, 2), np.nan)}, column),
        ({"X": changed(X, (3, 2), np.inf)}, column),
        ({"X": np.ma.masked_greater(changed(X, (3, 2), 99), 9)}, column),
        ({"X": X + 1j}, "complex"),
        ({"y": changed(y, 3, np.nan)}, "y has a missing value"),
        ({"y": np.ma.masked_invalid(changed(y, 3, np.nan)).astype(float)}, "y has a missing value"),
        ({"y": np.ma.array(y, mask=changed(0 * y, 3, 1))}, "y has a missing value"),
        ({"y": y[:-1]}, "39 .* 40"),
        ({"lam": -0.1}, "lam"),
        ({"lam": np.nan}, "lam"),
        ({"sample_weight": ROWS - 1}, "sample_weight .* row 0"),
        ({"sample_weight": ROWS * 0}, "sample_weight"),
        ({"offset": np.ones(3)}, "offset"),
    ]:
        with pytest.raises(ValueError, match=message):
            case.model(**{"X": X, "y": y} | change)


@over(CASES)
def test_a_constant_column_stays_out(case):
    X, y = case.data()
    others = case.predictions(X[:, :5], y)
    for value in (0.1, 0.0):
        fit = case.fit(X := changed(X, np.s_[:, 5], value), y)
        assert not case.coef(fit)[5].any()
        close(case.predict(fit, X), others)


@over(CASES)
def test_constant_features_leave_the_null_model(case):
    X, y = case.data()
    path = case.model(np.ones_like(X), y).path(n_lams=3)
    assert np.isfinite(path.lams).all() and all(proof.ok for proof in path.certificates)
    assert not any(fit.coef.any() for fit in path)
    if case.kind in ("gaussian", "binomial", "poisson") and case.method != "pretrained":
        close(case.predict(path[-1], X), y.mean())


@over(METHODS)
def test_a_constant_response_or_one_row_is_predicted_as_it_is(case):
    X, _ = case.data()
    for n in (40,) if case.method == "pretrained" else (40, 1):  # its folds need rows
        path = case.model(X[:n], np.full(n, 3.0)).path(n_lams=3)
        close(case.predict(path, X), np.full((3, 40), 3.0))
    close(case.model(X, np.full(40, 3.0)).cv(folds=3, n_lams=3).mean, 0)


@over(CASES)
def test_one_column_a_duplicate_and_a_spike_agree_with_clarabel(case):
    X, y = case.data()
    for odd in (X[:, :1], np.c_[X[:, :2], X[:, 0], ROWS == 0]):
        fit, reference = case.fit(odd, y), case.model(odd, y).solve(solver="conic")
        assert fit.objective == pytest.approx(reference.objective, rel=1e-4)
        assert np.array_equal(fit.coef, case.fit(odd, y).coef)


@over(CASES)
@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_large_means_move_only_the_intercept(case, form):
    X, y = case.data()
    X = np.round(X * 1024) / 1024  # so that adding 1e8 is exact
    near, far = case.fit(X, y), case.fit(form(X + 1e8), y)
    if case.method in INTERACTIONS:
        close(case.predict(far, form(X + 1e8)), case.predict(near, X))
    else:
        close(far.coef, near.coef)


@over(CASES)
def test_the_units_of_the_columns_do_not_matter_once_standardised(case):
    X, y = case.data()
    options = {} if case.method in INTERACTIONS else {"standardize": True}
    mixed = X * [1e8, 1e4, 1, 1e-4, 1e-8, 1]
    close(case.predictions(mixed, y, **options), case.predictions(X, y, **options))


@over(CASES, but=["elastic_net", "unilasso", *INTERACTIONS])
def test_tiny_features_need_only_a_tiny_lam(case):
    X, y = case.data()
    close(case.predictions(X * 1e-8, y, lam=case.lam * 1e-8), case.predictions(X, y))


@over(METHODS, but=["elastic_net"])
def test_the_units_and_the_level_of_the_response_do_not_matter(case):
    X, y = case.data()
    plain, power = case.predictions(X, y), 2 if case.method == "unilasso" else 1
    for k in (1e-8, 1e8):
        close(case.predictions(X, y * k, lam=case.lam * k**power) / k, plain)
    close(case.predictions(X, y + 1e9) - 1e9, plain)


@over(METHODS, but=["unilasso", "cooperative"])  # whose constraints and agreement stay at lam = 0
def test_no_penalty_on_wide_data_interpolates_and_says_so(case):
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((12, 14)), rng.standard_normal(12)
    options = {"pretrain": 1.0} if case.method == "pretrained" else {}
    with pytest.warns(UserWarning) as caught:
        close(case.predictions(X, y, lam=0, **options), y)
    assert any("not unique" in str(warning.message) for warning in caught)


@over(CASES)
def test_every_container_gives_the_same_fit_and_is_left_alone(case):
    X, y = case.data()
    X = np.round(3 * X) * (abs(X) > 0.5)
    M, frozen = sp.csc_matrix(X), X.copy()
    order = np.concatenate([np.arange(a, b)[::-1] for a, b in zip(M.indptr, M.indptr[1:])])
    untidy = sp.csc_matrix((M.data[order].repeat(2) / 2, M.indices[order].repeat(2), 2 * M.indptr))
    wide = sp.csc_array(M)
    wide.indices, wide.indptr = wide.indices.astype(np.int64), wide.indptr.astype(np.int64)
    plain, before = case.predictions(X, y), copy.deepcopy([untidy.data, untidy.indices])
    frozen.flags.writeable = y.flags.writeable = False
    strided = X.repeat(2, axis=1)[:, ::2]
    for other in (*map(X.astype, (np.float32, object, int)), frozen, strided, untidy, wide):
        close(case.predictions(other, y.reshape(40, -1)), plain)
    assert all(map(np.array_equal, before, [untidy.data, untidy.indices]))


@over(CASES)
def test_rows_of_no_weight_are_as_if_dropped(case):
    X, y = case.data()
    kept, wild = ROWS < 36, changed(X, np.s_[36:], 1e6)
    dropped = case.model(X[kept], y[kept]).cv(folds=ROWS[kept] % 5, n_lams=4, lam_min_ratio=0.1)
    if case.kind in ("gaussian", "poisson", "huber", "responses"):
        y = changed(y, np.s_[36:], 1e6)
    weighted = case.model(wild, y, sample_weight=kept)
    weighted = weighted.cv(folds=ROWS % 5, n_lams=4, lam_min_ratio=0.1)
    assert_allclose([weighted.lams, weighted.mean], [dropped.lams, dropped.mean], rtol=3e-3)
    assert_allclose(*(case.predict(cv.fit(), X) for cv in (weighted, dropped)), 1e-2, 3e-3)


@over(CASES)
def test_weights_offsets_and_folds_keep_a_specialised_solver(case):
    X, y = case.data()
    offset = np.sin(ROWS) if case.kind not in ("responses", "multinomial") else X[:, 3:]
    model = case.model(X, y, sample_weight=ROWS % 7, offset=offset)
    cv = model.cv([case.lam], folds=4, solver="fast")
    assert cv.fit().objective == pytest.approx(model.solve(solver="conic").objective, rel=1e-4)


@over(CASES, but=["efron"])  # a repeated event is a tie, which Efron's rule discounts
def test_whole_weights_repeat_rows(case):
    X, y = case.data()
    rows = ROWS.repeat(counts := ROWS % 5)
    options = {"loo": False} if case.method == "unilasso" else {}
    weighted = case.fit(X, y, sample_weight=counts, **options)
    repeated = case.fit(X[rows], y[rows], rows=rows, **options)
    close(case.predict(weighted, X), case.predict(repeated, X))


@over(CASES, but=INTERACTIONS)
def test_zero_infinite_and_negative_factors(case):
    X, y = case.data()
    excluded = case.fit(X, y, penalty_factor=[1, 1, 1, 1, 1, np.inf])
    close(case.predict(excluded, X), case.predictions(X[:, :5], y))
    if case.method != "sparse_group_lasso":  # whose factors leave the groups' norms alone
        free = case.predictions(X, y, lam=1e3, penalty_factor=[0, 1, 1, 1, 1, 1])
        close(free, case.predictions(X, y, lam=0, penalty_factor=[1, *[np.inf] * 5]))
    with pytest.raises(ValueError, match="penalty_factor must not be negative"):
        case.model(X, y, penalty_factor=[1, 1, -1, 1, 1, 1])


@over(BINOMIAL)
def test_any_two_labels_and_no_fewer(case):
    X, y = case.data()
    plain = case.predictions(X, y)
    for labels in ([1, 2], [False, True], ["no", "yes"]):
        fit = case.fit(X, np.array(labels)[y])
        close(case.predict(fit, X), plain)
        assert fit.classes.tolist() == labels
    with pytest.raises(ValueError, match="only one class"):
        case.model(X, np.ones(40))


@over(BINOMIAL)
def test_separable_classes(case):
    X, _ = case.data()
    y = X[:, 0] > 0
    options = {"rho": 0} if case.method == "cooperative" else {}  # agreement bounds the fit
    assert np.array_equal(case.predictions(X, y, lam=case.lam / 50, **options) > 0.5, y)
    if case.method not in (*INTERACTIONS, "sparse_group_lasso"):
        with pytest.raises(cvxpen.NoOptimumError, match=r"column .?(x0|0)"):
            case.fit(X, y, penalty_factor=[0, 1, 1, 1, 1, 1], **options)


@over(BINOMIAL)
def test_a_training_fold_with_one_class_is_named(case):
    X, _ = case.data()
    with pytest.raises(ValueError, match=r"fold 'early' held out.* class 'ill'"):
        y = np.where(ROWS < 6, "ill", "well")
        case.model(X, y).cv([case.lam], folds=np.where(ROWS < 10, "early", "late"))


@over(CASES)
def test_paths_start_at_lam_max_solve_between_lams_and_admit_a_limit(case):
    X, y = case.data()
    model = case.model(X, y)
    path = model.path(n_lams=3, lam_min_ratio=0.05, tol=1e-10)
    close(case.predict(path.at(case.lam), X), case.predictions(X, y))
    if case.method != "pretrained":  # which keeps what it borrows at any lam
        assert path.lams[0] == model.lam_max and not path[0].coef.any()
        assert model.solve(0.98 * model.lam_max).coef.any()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        cut = case.model(X, y).cv(path.lams, folds=2, max_iter=1, tol=1e-12)
    proofs = [*cut.certificates, cut.fit("min").certificate, cut.fit("1se").certificate]
    warned = any(warning.category is cvxpen.ConvergenceWarning for warning in caught)
    assert len(cut.mean) == 3 and warned != all(proof.ok for proof in proofs)


@over(METHODS)
def test_cross_validation_repeats_itself_and_changes_nothing(case):
    X, y = case.data()
    given = {"X": X, "y": y, "sample_weight": ROWS + 1.0, "offset": y / 9}
    before, state = copy.deepcopy(given), np.random.get_state()[1].copy()  # noqa: NPY002
    first, second = (case.model(**given).cv(folds=3, n_lams=5) for _ in range(2))
    assert np.array_equal(first.mean, second.mean) and first.lam_1se >= first.lam_min
    refit = case.model(**given).solve(first.lam_min, tol=1e-10)
    assert first.fit().objective == pytest.approx(refit.objective, rel=1e-3)
    assert all(np.array_equal(before[name], given[name]) for name in given)
    assert np.array_equal(state, np.random.get_state()[1])  # noqa: NPY002


@pytest.mark.parametrize("method", INTERACTIONS)
def test_an_exposure_in_place_of_its_logarithm_is_refused(method):
    case = Case(method, "poisson")
    with pytest.raises(ValueError, match="pass its logarithm"):
        case.model(*case.data(), offset=np.full(40, 1000))


def test_the_covariance_lasso_takes_what_the_lasso_does(base):
    X, y = base
    constant, duplicate = changed(X, np.s_[:, 2], 0), np.c_[X, X[:, 0]]
    for odd, scale, lam, options in [
        (constant, 1, 0.1, {"standardize": True}),
        (duplicate, 1, 0.1, {}),
        (X[:, :1], 1, 0.1, {}),
        (X * 0, 1, 0.1, {}),
        (X * [1e8, 1e4, 1, 1e-4, 1e-8, 1], 1, 0.1, {}),
        (X * 1e-8, 1, 1e-9, {}),
        (X, 1e-8, 1e-9, {}),
        (X, 1e8, 1e7, {}),
        (X, 1, 0.1, {"penalty_factor": [np.inf, 1, 0, 1, 1, 1]}),
    ]:
        centred = odd - odd.mean(axis=0)
        G, c = centred.T @ centred / 40, centred.T @ y * scale / 40
        found = cvxpen.covariance_lasso(G, c, **options).solve(lam, tol=1e-12)
        expected = cvxpen.lasso(odd, y * scale, **options).solve(lam, tol=1e-12)
        close(centred @ found.coef / scale, centred @ expected.coef / scale)


def test_default_grids_reach_the_best_lam_of_tall_data():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((400, 3))
    y = 100 * X[:, 0] + X[:, 1] * X[:, 2] + rng.standard_normal(400)
    for method in (cvxpen.hiernet, cvxpen.glinternet):
        assert method(X, y).cv(folds=3, n_lams=15).mean.min() < 1.3  # the noise alone gives 1
    first, last = cvxpen.graphical_lasso(data=X).path(n_lams=2).lams
    assert last / first == pytest.approx(1e-4)


def test_smaller_lams_are_advised_only_if_they_would_help():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((60, 2))
    y = X.sum(axis=1) + rng.standard_normal(60)
    model = cvxpen.unilasso(X, y)  # whose signs already do all the shrinking that is needed
    with warnings.catch_warnings(action="error"):
        cv = model.cv()
        assert cv.lam_min == cv.lams[-1]
        assert model.cv([0.0]).mean == pytest.approx(cv.mean[-1], abs=0.01 * cv.se[-1])
    for short in ({"lam_min_ratio": 0.3}, {"lams": cv.lams}):
        with pytest.warns(UserWarning, match="Try smaller lams"):
            model.cv(**short)
