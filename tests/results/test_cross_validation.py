import io
import pickle
import sys
import threading
import warnings

import cvxpy as cp
import joblib
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics, model_selection
from sklearn.linear_model import ElasticNetCV, Lasso, LassoCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_info, threadpool_limits

import cvxpen
from cvxpen.results import progress
from cvxpen.results.workers import run_tasks
from cvxpen.terms.concordance import ordered_pairs
from cvxpen.terms.threads import blas_threads

pytestmark = pytest.mark.filterwarnings("ignore:The best cross-validated score")

rng = np.random.default_rng(0)
X = rng.standard_normal((40, 6))
y = 2 * X[:, 0] - X[:, 1] + 0.5 * rng.standard_normal(40) + 1
noisy_class = (y + 2 * rng.standard_normal(40) > 1) * 1.0
weights = rng.uniform(0.5, 2, 40)
LAMS, LABELS = np.array([1.0, 0.3, 0.1, 0.03, 0.001]), np.arange(40) % 4
EXACT = {"tol": 1e-13, "max_iter": 100_000}


def by_hand(declare, response, lams, score):
    """Each fold's weighted score, from models declared on copies of its training rows."""
    scores = []
    for k in range(4):
        kept, held = k != LABELS, k == LABELS
        path = declare(X[kept], response[kept], sample_weight=weights[kept]).path(lams, tol=1e-12)
        scores.append([score(response[held], fit.predict(X[held]), weights[held]) for fit in path])
    return np.array(scores)


@pytest.mark.parametrize(
    "splitter",
    [
        model_selection.KFold(4),
        model_selection.TimeSeriesSplit(3),
        model_selection.RepeatedKFold(n_splits=4, n_repeats=2, random_state=1),
        model_selection.ShuffleSplit(3, test_size=8, train_size=20, random_state=1),
    ],
    ids=lambda splitter: type(splitter).__name__,
)
def test_any_splitter_gives_scikit_learns_errors(splitter):
    peer = LassoCV(alphas=LAMS, cv=splitter, **EXACT).fit(X, y)
    cv = cvxpen.lasso(X, y).cv(LAMS, splitter, tol=1e-12)
    assert_allclose(cv.scores, peer.mse_path_.T, rtol=1e-7)
    assert cv.lam_min == peer.alpha_
    assert_allclose(cv.fit().coef, peer.coef_, atol=1e-7)


def test_labels_and_pairs_give_the_same_folds():
    model, names = cvxpen.lasso(X, y), np.array(list("abcd"))[LABELS]
    pairs = model_selection.LeaveOneGroupOut().split(X, y, names)
    results = [model.cv(LAMS, folds) for folds in (LABELS, names, pd.Series(names), pairs)]
    for cv in results:
        assert_array_equal(cv.folds, LABELS)
        assert_array_equal(cv.scores, results[0].scores)


def test_predictions_are_out_of_fold_and_standardised_inside_it():
    splitter, scaled = model_selection.KFold(5), X * [1, 10, 0.1, 1, 5, 1]
    cv = cvxpen.lasso(scaled, y, standardize=True).cv(LAMS, splitter, tol=1e-12)
    for lam, predictions in zip(LAMS, cv.predictions):
        peer = make_pipeline(StandardScaler(), Lasso(lam, **EXACT))
        expected = model_selection.cross_val_predict(peer, scaled, y, cv=splitter)
        assert_allclose(predictions, expected, atol=1e-7)


def test_a_row_that_is_never_held_out_has_no_prediction():
    cv = cvxpen.lasso(X, y).cv(LAMS, model_selection.TimeSeriesSplit(3))
    assert_array_equal(np.isnan(cv.predictions).any(axis=0), np.arange(40) < 10)
    assert_array_equal(cv.folds < 0, np.arange(40) < 10)


def test_a_grid_over_l1_ratio_matches_scikit_learn():
    splitter, mixes = model_selection.KFold(4), [0.1, 0.5, 1.0]
    peer = ElasticNetCV(l1_ratio=mixes, alphas=LAMS, cv=splitter, **EXACT).fit(X, y)
    cv = cvxpen.elastic_net(X, y).cv(LAMS, splitter, grid={"l1_ratio": mixes}, tol=1e-12)
    assert_allclose([curve.scores.T for curve in cv.curves], peer.mse_path_, rtol=1e-7)
    assert (cv.setting, cv.lam_min) == ({"l1_ratio": peer.l1_ratio_}, peer.alpha_)
    assert_allclose(cv.fit().coef, peer.coef_, atol=1e-7)
    assert_allclose(cv.summary()["deviance"], peer.mse_path_.mean(axis=2).min(axis=1))


def test_each_setting_starts_at_its_own_lam_max_and_the_refit_keeps_every_option():
    options = {"groups": [0, 0, 1, 1, 2, 2], "lower": -0.5, "sample_weight": weights}
    cv = cvxpen.group_lasso(X, y, **options).cv(n_lams=20, grid={"l1_ratio": [0.2, 1.0]}, folds=4)
    pull = (weights * (y - np.average(y, weights=weights))) @ X / weights.sum()
    lam_max = np.linalg.norm(pull.reshape(3, 2), axis=1).max()
    assert_allclose([curve.lams[0] for curve in cv.curves], [lam_max / 0.2, lam_max])
    for rule, lam in ("min", cv.lam_min), ("1se", cv.lam_1se):
        expected = cvxpen.group_lasso(X, y, **options, **cv.setting).solve(lam, tol=1e-12)
        assert_allclose(cv.fit(rule).coef, expected.coef, atol=1e-3)
        assert cv.fit(rule).coef.min() == -0.5


@pytest.mark.parametrize(
    ("measure", "score"),
    [
        ("deviance", lambda y, p, w: 2 * metrics.log_loss(y, p, sample_weight=w)),
        ("mse", lambda y, p, w: metrics.brier_score_loss(y, p, sample_weight=w)),
        ("mae", lambda y, p, w: metrics.mean_absolute_error(y, p, sample_weight=w)),
        ("misclassification", lambda y, p, w: metrics.zero_one_loss(y, p > 0.5, sample_weight=w)),
        ("auc", lambda y, p, w: metrics.roc_auc_score(y, p, sample_weight=w)),
    ],
)
def test_measures_match_scikit_learn_and_are_pooled_as_in_glmnet(measure, score):
    def declare(*data, **options):
        return cvxpen.lasso(*data, family="binomial", **options)

    scores = by_hand(declare, noisy_class, LAMS / 3, score)
    model = declare(X, noisy_class, sample_weight=weights)
    cv = model.cv(LAMS / 3, LABELS, measure=measure, tol=1e-12)
    shares = np.bincount(LABELS, weights) / weights.sum()
    mean = shares @ scores
    se = np.sqrt(shares @ (scores - mean) ** 2 / 3)
    assert_allclose([cv.mean, cv.se], [mean, se], atol=1e-6)
    errors = -mean if measure == "auc" else mean
    best = errors.argmin()
    assert cv.lam_min == LAMS[best] / 3
    assert cv.lam_1se == LAMS[errors <= errors[best] + se[best]].max() / 3


@given(st.integers(0, 10**6), st.integers(1, 25))
@settings(derandomize=True, max_examples=60, deadline=None)
def test_concordance_counts_every_pair(seed, n):
    draw = np.random.default_rng(seed)
    (risk, time), event, w = draw.integers(5, size=(2, n)), draw.random(n) < 0.6, draw.random(n)
    outlasts = (time > time[:, None]) | ((time == time[:, None]) & ~event)
    pairs = np.outer(w * event, w) * outlasts
    right = (1 + np.sign(risk[:, None] - risk)) / 2
    concordant, total = ordered_pairs(risk[None] * 1.0, time * 1.0, event * 1.0, w)
    assert_allclose([concordant[0], total], [(pairs * right).sum(), pairs.sum()], atol=1e-12)


def test_a_custom_penalty_matches_a_problem_written_by_hand():
    model = cvxpen.regression(X, y, penalty=lambda b: cp.norm_inf(b), constraints=lambda b: b >= -1)
    cv, b, c = model.cv([0.5, 0.05], LABELS % 2, n_jobs=2, tol=1e-8), cp.Variable(6), cp.Variable()
    kept = LABELS % 2 == 1
    for lam, score in zip(cv.lams, cv.scores[0]):
        loss = cp.sum_squares(y[kept] - c - X[kept] @ b) / 40
        cp.Problem(cp.Minimize(loss + lam * cp.norm_inf(b)), [b >= -1]).solve(solver="CLARABEL")
        assert score == pytest.approx(np.mean((y - c.value - X @ b.value)[~kept] ** 2), rel=1e-3)


@given(st.integers(0, 10**6), st.integers(2, 8), st.integers(8, 20))
@settings(derandomize=True, max_examples=15, deadline=None)
def test_counted_folds_share_classes_evenly_and_the_rules_are_ordered(seed, count, positives):
    labels = np.random.default_rng(seed).permutation(np.arange(40) < positives)
    cv = cvxpen.lasso(X, labels, family="binomial").cv(LAMS[:4], count, seed)
    for members in labels, ~labels, slice(None):
        assert np.ptp(np.bincount(cv.folds[members], minlength=count)) <= 1
    assert cv.lam_1se >= cv.lam_min


def test_rows_of_no_weight_are_as_good_as_absent():
    spoilt, kept = np.where(np.arange(40) < 8, 1e6, y), np.arange(40) >= 8
    cv = cvxpen.lasso(X, spoilt, sample_weight=kept).cv(n_lams=10, folds=4)
    expected = cvxpen.lasso(X[kept], y[kept]).cv(n_lams=10, folds=4)
    assert_allclose([cv.lams, cv.mean], [expected.lams, expected.mean], rtol=1e-6)


@pytest.mark.parametrize("convert", [sp.csr_array, pd.DataFrame, np.asfortranarray])
def test_any_container_gives_the_same_scores(convert):
    found, expected = (cvxpen.lasso(data, y).cv(LAMS, tol=1e-12) for data in (convert(X), X))
    assert_allclose(found.scores, expected.scores, rtol=1e-7)


def test_the_seed_decides_and_the_global_random_state_is_left_alone():
    model, splitter = cvxpen.lasso(X, y), model_selection.KFold(4, shuffle=True)
    before = pickle.dumps(np.random.get_state())  # noqa: NPY002
    for folds in 4, splitter:
        first, again, other = (model.cv(LAMS, folds, seed) for seed in (1, 1, 2))
        assert_array_equal(first.scores, again.scores)
        assert (first.folds != other.folds).any()
    assert pickle.dumps(np.random.get_state()) == before  # noqa: NPY002
    assert splitter.random_state is None


@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_workers_change_neither_the_result_nor_the_warnings(backend):
    wide = np.random.default_rng(1).standard_normal((40, 4000))  # large enough to be memory-mapped
    model = cvxpen.elastic_net(np.c_[X, wide], y)
    options = {"n_lams": 8, "folds": 4, "grid": {"l1_ratio": [0.5, 1]}}
    alone = model.cv(**options)
    with joblib.parallel_config(backend, n_jobs=2):
        shared = model.cv(**options)
        with pytest.warns(cvxpen.ConvergenceWarning) as caught:
            model.cv([0.01], folds=4, max_iter=1)
    assert_array_equal([c.scores for c in shared.curves], [c.scores for c in alone.curves])
    assert_array_equal(shared.predictions, alone.predictions)
    assert "With fold 0 held out: The answer is not certified" in str(caught[0].message)
    assert "3 more" in str(caught[0].message)


def test_each_worker_has_one_blas_thread_and_the_callers_are_restored():
    def threads(_):
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    with threadpool_limits(2, "blas"):
        before = threads(None)
        assert [found for found, _ in run_tasks(threads, range(4), 2, 0)] == [{1}] * 4
        assert threads(None) == before


@pytest.mark.parametrize(
    ("limit", "size", "pooled", "own"),
    [(2, 2**20, True, 1), (1, 2**20, False, 1), (2, 100, False, 1), (2, 2**30, False, 2)],
)
def test_by_default_one_setting_governs_the_folds(limit, size, pooled, own):
    def seen(_):
        return threading.current_thread() is not threading.main_thread(), blas_threads()

    with threadpool_limits(limit, "blas"):
        assert {found for found, _ in run_tasks(seen, range(4), None, size)} == {(pooled, own)}
        with joblib.parallel_config(n_jobs=1):
            assert {found for found, _ in run_tasks(seen, range(4), None, size)} == {(False, 1)}


def test_a_choice_at_the_end_of_the_grid_warns_unless_nothing_lies_beyond():
    with pytest.warns(UserWarning, match="end of the grid.*smaller"):
        cvxpen.lasso(X, y).cv([2, 1, 0.5])
    with pytest.warns(UserWarning, match="end of the grid.*larger"):
        cvxpen.lasso(X[:, 2:], y).cv([1e-3, 1e-4])
    with warnings.catch_warnings(action="error"):
        assert cvxpen.lasso(X[:, 2:], y).cv([100, 1e-4]).lam_min == 100


@pytest.mark.parametrize(
    ("positives", "folds", "fold"), [([7], 5, r"\d"), ([0, 4], np.array(list("abcd" * 10)), "'a'")]
)
def test_a_fold_that_lacks_a_class_is_named(positives, folds, fold):
    labels = np.where(np.isin(np.arange(40), positives), "ill", "well")
    with pytest.raises(ValueError, match=f"With fold {fold} held out.*class 'ill'"):
        cvxpen.lasso(X, labels, family="binomial").cv([0.1], folds)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"folds": 1}, "from 2 to the number of rows, 40"),
        ({"folds": 2.5}, "folds must be a count"),
        ({"folds": [0, 1] * 3}, "6 entries, but there are 40"),
        ({"folds": [0] * 40}, "two different labels"),
        ({"folds": [([0, 1], [1, 2])] * 2}, "trains and tests on row 1"),
        ({"folds": [([0, 1], [40])] * 2}, "Fold 0 must list positions"),
        ({"folds": model_selection.GroupKFold(2)}, r"splitter.split\(X, y, groups\)"),
        ({"seed": None}, "seed must be"),
        ({"n_jobs": 0}, "n_jobs must be"),
        ({"measure": "auc"}, "gaussian family, measure must be"),
        ({"grid": [0.5]}, "grid must be a mapping"),
        ({"grid": {"rho": [1]}}, "no argument 'rho'"),
        ({"grid": {"l1_ratio": 0.5}}, "must list one or more"),
        ({"grid": {"l1_ratio": [2]}}, "l1_ratio must be"),
        ({"grid": {"lam": [1]}}, "pass lams="),
        ({"l1_ratio": [0.5]}, "no option 'l1_ratio'.*grid="),
        ({"tol": 5}, "^tol must be"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        cvxpen.elastic_net(X, y).cv(**options)


def test_auc_needs_both_classes_among_the_held_out_rows():
    with pytest.raises(ValueError, match="With fold 0 held out: AUC needs both classes"):
        cvxpen.lasso(X, noisy_class, family="binomial").cv([0.1], 40, measure="auc")


def test_a_model_and_its_result_survive_pickling_and_the_result_holds_no_data():
    model = pickle.loads(pickle.dumps(cvxpen.elastic_net(X, y)))
    cv = model.cv(LAMS, grid={"l1_ratio": [0.5, 1]})
    stored = pickle.dumps(cv)
    assert X[3, 2].tobytes() not in stored and y[3].tobytes() not in stored
    assert_array_equal(pickle.loads(stored).fit("1se").predict(X), cv.fit("1se").predict(X))


def test_the_plot_draws_each_curve():
    from matplotlib.figure import Figure

    cv = cvxpen.elastic_net(X, y).cv(LAMS, 4, grid={"l1_ratio": [0.5, 1]})
    ax = cv.plot(Figure().subplots())
    for line, curve in zip(ax.lines, cv.curves):
        assert_array_equal(line.get_xydata()[::-1].T, [curve.lams, curve.mean])
    assert [line.get_label() for line in ax.lines[:2]] == ["l1_ratio=0.5", "l1_ratio=1"]


@pytest.mark.parametrize(("terminal", "wanted"), [(True, True), (True, False), (False, True)])
def test_bars_show_only_on_a_terminal(monkeypatch, terminal, wanted):
    stream = type("Stream", (io.StringIO,), {"isatty": lambda self: terminal})()
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setattr(progress, "PATIENCE", 0)
    cvxpen.lasso(X, y).cv(LAMS, 4, progress=wanted)
    assert "lam" not in stream.getvalue()  # the folds' paths draw no bars of their own
    cvxpen.lasso(X, y).path(LAMS, progress=wanted)
    shown = terminal and wanted
    assert ("0/4" in stream.getvalue(), "0/5" in stream.getvalue()) == (shown, shown)


def test_tall_data_match_scikit_learn():
    draw = np.random.default_rng(1)
    tall, splitter = draw.standard_normal((3000, 8)), model_selection.KFold(3)
    target = tall[:, 0] + draw.standard_normal(3000)
    peer = LassoCV(alphas=LAMS, cv=splitter, **EXACT).fit(tall, target)
    assert_allclose(
        cvxpen.lasso(tall, target).cv(LAMS, splitter).scores, peer.mse_path_.T, rtol=1e-5
    )


@pytest.mark.parametrize(
    ("family", "target", "measure", "score"),
    [
        ("multinomial", np.arange(40) % 3, "deviance", lambda y, p: 2 * metrics.log_loss(y, p)),
        ("multinomial", np.arange(40) % 3, "mse", metrics.brier_score_loss),
        (
            "multinomial",
            np.arange(40) % 3,
            "misclassification",
            lambda y, p: metrics.zero_one_loss(y, p.argmax(axis=1)),
        ),
        ("poisson", np.abs(y).round(), "deviance", metrics.mean_poisson_deviance),
        ("poisson", np.abs(y).round(), "mae", metrics.mean_absolute_error),
        ("gaussian", np.c_[y, y**2], "mae", lambda y, p: 2 * metrics.mean_absolute_error(y, p)),
    ],
)
def test_the_measures_of_other_families(family, target, measure, score):
    def declare(*data, sample_weight=None):
        return cvxpen.lasso(*data, family=family)

    expected = by_hand(declare, target, [0.1, 0.02], lambda y, p, w: score(y, p))
    cv = declare(X, target).cv([0.1, 0.02], LABELS, measure=measure, tol=1e-12)
    assert_allclose(cv.scores, expected, atol=1e-6)


def test_cox_folds_share_the_events_and_concordance_stays_within_strata():
    time, event, strata = np.exp(-y).round(1), np.arange(40) % 5 > 1, np.arange(40) % 2
    model = cvxpen.lasso(X, np.c_[time, event], family="cox", strata=strata)
    cv = model.cv([0.2], 3, measure="concordance")
    assert_array_equal(np.bincount(cv.folds[event]), [8, 8, 8])
    risk, outlasts = (
        cv.linear_predictors[0],
        (time > time[:, None]) | ((time == time[:, None]) & ~event),
    )
    comparable = event[:, None] & outlasts & (strata == strata[:, None])
    right = (1 + np.sign(risk[:, None] - risk)) / 2
    folds = (np.outer(cv.folds == k, cv.folds == k) for k in range(3))
    assert_allclose(cv.scores[:, 0], [right[comparable & fold].mean() for fold in folds])
    with pytest.raises(ValueError, match="With fold True held out: y has no events"):
        model.cv([0.2], event)
