"""The estimators against scikit-learn's own, against their methods, and in its meta-estimators."""

import copy
import pickle
import subprocess
import sys
from pathlib import Path

import cvxpy as cp
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import covariance, linear_model
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import cvxpen
from cvxpen import estimators as est
from tests.catalogue import GROUPS, data, fused, halves

pytestmark = pytest.mark.filterwarnings("ignore:The best cross-validated score is at the end")

X, y = data()
NEW = data(7, seed=1)[0]
WEIGHTS = np.arange(len(y)) % 3 + 0.5
TWO, THREE = np.where(y > 0, "yes", "no"), np.array(list("bca"))[np.digitize(y, [-1, 1])]
RESPONSES = np.c_[y, X[:, 3] - y]
EXACT = {"tol": 1e-12, "max_iter": 100_000}
FRAME = pd.DataFrame(X[:, :4], columns=list("abcd")).assign(site=THREE[::-1])
SUPERVISED = [name for name in est.__all__ if not name.startswith("Graphical")]


def quick(name, **parameters):
    estimator = getattr(est, name)(**parameters)
    settings = {"alpha": 0.03, "alphas": [0.1, 0.03], "cv": 2, "alpha_overall": 0.1, "inner_cv": 2}
    return estimator.set_params(**{k: v for k, v in settings.items() if hasattr(estimator, k)})


def target(estimator):
    return TWO if is_classifier(estimator) else y


@pytest.mark.parametrize(
    ("ours", "theirs", "response"),
    [
        (est.Lasso(), linear_model.Lasso(), y),
        (est.Lasso(0.1, lower=0), linear_model.Lasso(0.1, positive=True), y),
        (est.Lasso(0.1, fit_intercept=False), linear_model.Lasso(0.1, fit_intercept=False), y),
        (est.ElasticNet(), linear_model.ElasticNet(), y),
        (est.GroupLasso(0.1), linear_model.Lasso(0.1), y),
        (est.CustomPenalty(0.1), linear_model.Lasso(0.1), y),
        (est.Cooperative(0.1, views=[1, 0, 1, 0, 2], rho=0), linear_model.Lasso(0.1), y),
        (est.PretrainedLasso(0.1, pretrain=1, alpha_overall=1), linear_model.Lasso(0.1), y),
        (est.Lasso(0.1), linear_model.MultiTaskLasso(0.1), RESPONSES),
        (est.ElasticNet(0.1, l1_ratio=0, family="poisson"), linear_model.PoissonRegressor(
            alpha=0.1, solver="newton-cholesky"), np.floor(np.abs(y))),
    ],
)  # fmt: skip
def test_regressors_agree_with_scikit_learn(ours, theirs, response):
    ours.set_params(**EXACT).fit(X, response, WEIGHTS)
    theirs.set_params(**EXACT).fit(X, response, WEIGHTS)
    assert ours.certificate_.ok and ours.coef_.shape == theirs.coef_.shape
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-6)
    assert_allclose(ours.intercept_, theirs.intercept_, atol=1e-6)
    assert_allclose(ours.predict(NEW), theirs.predict(NEW), atol=1e-5)
    assert_allclose(ours.score(X, response, WEIGHTS), theirs.score(X, response, WEIGHTS), 1e-6)


@pytest.mark.parametrize("labels", [TWO, THREE])
def test_classifiers_agree_with_scikit_learn(labels):
    ours = est.ElasticNetClassifier(0.05, l1_ratio=0, **EXACT).fit(X, labels)
    theirs = linear_model.LogisticRegression(C=1 / (0.05 * len(X)), solver="newton-cg", **EXACT)
    theirs.fit(X, labels)
    assert_array_equal(ours.classes_, theirs.classes_)
    assert_array_equal(ours.predict(NEW), theirs.predict(NEW))
    for name in "coef_", "intercept_":
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-5, strict=True)
    for name in "decision_function", "predict_proba", "predict_log_proba":
        assert_allclose(getattr(ours, name)(NEW), getattr(theirs, name)(NEW), atol=1e-5)


def test_cross_validation_agrees_with_scikit_learn():
    ours = est.ElasticNetCV(l1_ratio=[0.3, 1], **EXACT).fit(X, y)
    theirs = linear_model.ElasticNetCV(l1_ratio=[0.3, 1], **EXACT).fit(X, y)
    assert ours.l1_ratio_ == theirs.l1_ratio_
    assert_allclose(ours.alpha_, theirs.alpha_)
    assert_allclose([curve.lams for curve in ours.cv_.curves], theirs.alphas_)
    assert_allclose([curve.scores.T for curve in ours.cv_.curves], theirs.mse_path_, rtol=1e-6)
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-6)
    assert ours.set_params(rule="1se").fit(X, y).alpha_ == ours.cv_.lam_1se > theirs.alpha_


@pytest.mark.parametrize("precomputed", [False, True])
def test_graphical_lasso_agrees_with_scikit_learn(precomputed):
    given, options = (np.cov(X.T), {"covariance": "precomputed"}) if precomputed else (X + 3, {})
    ours = est.GraphicalLasso(0.05, **options, tol=1e-15).fit(given)
    theirs = covariance.GraphicalLasso(0.05, **options, enet_tol=1e-12, tol=1e-10).fit(given)
    for name in "precision_", "covariance_", "location_":
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-6)
    assert_allclose(ours.score(NEW), theirs.score(NEW), rtol=1e-6)
    assert_allclose(ours.mahalanobis(NEW), theirs.mahalanobis(NEW), rtol=1e-6)


def test_a_standardised_precision_is_in_the_units_of_the_data():
    wide = X * [1, 10, 100, 0.1, 1]
    ours = est.GraphicalLasso(0, standardize=True, **EXACT).fit(wide)
    assert_allclose(ours.covariance_, np.cov(wide.T, bias=True), rtol=1e-6)
    assert_allclose(ours.precision_ @ ours.covariance_, np.eye(5), atol=1e-9)


def test_graphical_cross_validation_agrees_with_a_grid_search():
    alphas = [0.5, 0.1, 0.02]
    theirs = covariance.GraphicalLasso(enet_tol=1e-12, tol=1e-10)
    search = GridSearchCV(theirs, {"alpha": alphas}).fit(X)
    ours = est.GraphicalLassoCV(alphas=alphas, **EXACT).fit(X)
    assert ours.alpha_ == search.best_params_["alpha"]
    assert_allclose(ours.cv_.mean / -2, search.cv_results_["mean_test_score"], rtol=1e-6)


@pytest.mark.parametrize("labels", [y, TWO], ids=["regressor", "classifier"])
@pytest.mark.parametrize(
    ("name", "method", "arguments"),
    [
        ("GroupLasso", "group_lasso", {"groups": GROUPS, "group_weights": "sqrt"}),
        ("SparseGroupLasso", "sparse_group_lasso", {"groups": GROUPS, "l1_ratio": 0.2}),
        ("OverlappingGroupLasso", "overlapping_group_lasso", {"groups": [[0, 1, 2], [2, 3, 4]]}),
        ("HierNet", "hiernet", {"hierarchy": "weak", "diagonal": True}),
        ("Glinternet", "glinternet", {"candidates": [0]}),
        ("UniLasso", "unilasso", {"loo": False}),
        ("CustomPenalty", "regression", {"penalty": fused, "constraints": lambda b: [b <= 1]}),
    ],
)
def test_an_estimator_solves_its_methods_problem(name, method, arguments, labels):
    suffix, family = ("", "gaussian") if labels is y else ("Classifier", "binomial")
    ours = getattr(est, name + suffix)(0.005, **arguments, tol=1e-9).fit(X, labels)
    model = getattr(cvxpen, method)(X, labels, lam=0.005, family=family, **arguments)
    assert_allclose(ours.fit_.objective, model.problem.solve(cp.CLARABEL), rtol=1e-6)
    eta = ours.predict(NEW) if labels is y else ours.decision_function(NEW)
    if hasattr(ours, "interactions_"):
        assert ours.interactions_
        eta -= ((NEW @ ours.interaction_coef_) * NEW).sum(axis=1)
    assert_allclose(eta, NEW @ ours.coef_.ravel() + ours.intercept_)


def test_cooperative_follows_the_columns_of_x():
    views = {"late": ["site", "b"], "early": ["d", "a", "c"]}
    ours = est.Cooperative(0.05, views=views, rho=1, upper={"a": 0.5}, **EXACT).fit(FRAME, y)
    # At rho = 1 the fit is the mean of a separate lasso on each view, so the bound is doubled.
    late, early = FRAME[["b", "site"]], FRAME[["a", "c", "d"]]
    fits = [
        cvxpen.lasso(late, y).solve(0.05, tol=1e-12),
        cvxpen.lasso(early, y, upper={"a": 1}).solve(0.05, tol=1e-12),
    ]
    expected = {name: c / 2 for fit in fits for name, c in zip(fit.feature_names, fit.coef)}
    assert ours.coef_names_ == ["a", "b", "c", "d", "site=a", "site=b", "site=c"]
    assert_allclose(ours.coef_[:4], [expected[name] for name in "abcd"], atol=1e-6)
    mean = (fits[0].predict(FRAME) + fits[1].predict(FRAME)) / 2
    assert_allclose(ours.predict(FRAME.iloc[:, ::-1]), mean, atol=1e-6)


def test_sample_groups_are_routed_to_the_pretrained_lasso():
    groups, folds = halves(X), KFold(3)
    ours = est.PretrainedLasso(0.1, pretrain=1, alpha_overall=0.1, inner_cv=2, **EXACT)
    with sklearn.config_context(enable_metadata_routing=True):
        scores = cross_val_score(ours, X, y, cv=folds, params={"sample_groups": groups})
    for score, (train, test) in zip(scores, folds.split(X)):
        separate = np.empty(len(y))
        for own in groups == 0, groups == 1:
            rows = train[own[train]]
            separate[own] = linear_model.Lasso(0.1, **EXACT).fit(X[rows], y[rows]).predict(X[own])
        assert_allclose(score, sklearn.metrics.r2_score(y[test], separate[test]), rtol=1e-6)
    assert ours.fit(X, y, sample_groups=groups).coef_.shape == (2, 5)


@pytest.mark.parametrize("per_row", [{}, {"sample_groups": halves(X)}], ids=["classes", "rows"])
def test_pretrained_probabilities_are_the_fits(per_row):
    ours = quick("PretrainedLassoClassifier").fit(X, THREE, **per_row)
    assert_allclose(ours.predict_proba(X, **per_row), ours.fit_.predict(X, **per_row))
    assert ours.coef_.shape == ((2, 3, 5) if per_row else (3, 5))


def test_an_offset_is_routed_and_acts_as_a_shift_of_y():
    offset, ours = X[:, 0] * 3, est.Lasso(0.1, **EXACT)
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(ours.set_fit_request(offset=True).set_predict_request(offset=True))
        found = pipeline.fit(X, y, offset=offset).predict(X, offset=offset)
    expected = linear_model.Lasso(0.1, **EXACT).fit(X, y - offset).predict(X) + offset
    assert_allclose(found, expected, atol=1e-6)


def test_a_cox_score_is_the_share_of_concordant_pairs():
    time, event = np.exp(-y), X[:, 4] < 1
    ours = quick("LassoCV", family="cox").fit(X, np.c_[time, event])
    risk, comparable = ours.predict(X), event[:, None] & (time[:, None] < time)
    assert_allclose(ours.score(X, np.c_[time, event]), (risk[:, None] > risk)[comparable].mean())


def test_a_grid_search_over_a_pipeline_agrees_with_scikit_learn():
    grid = {"elasticnet__alpha": [1, 0.1, 0.01], "elasticnet__l1_ratio": [0.5, 1]}
    ours, theirs = (
        GridSearchCV(make_pipeline(StandardScaler(), last(**EXACT)), grid, cv=3).fit(X, y)
        for last in (est.ElasticNet, linear_model.ElasticNet)
    )
    assert_allclose(*(search.cv_results_["mean_test_score"] for search in (ours, theirs)), 1e-6)
    assert ours.best_estimator_[-1].certificate_.ok


@pytest.mark.parametrize("name", SUPERVISED)
def test_frames_are_matched_by_name(name):
    ours, polars = quick(name), pl.DataFrame(FRAME.to_dict("list"))
    frame = FRAME.drop(columns="site") if name.startswith("HierNet") else FRAME
    ask = ours.predict_proba if is_classifier(ours) else ours.predict
    ours.fit(frame, pd.Series(target(ours)))
    expected = ask(frame)
    assert list(ours.feature_names_in_) == list(frame) and ours.n_features_in_ == frame.shape[1]
    assert len(ours.coef_names_) == ours.coef_.shape[-1]
    assert_allclose(ask(FRAME.iloc[:2, ::-1]), expected[:2])
    with pytest.raises(ValueError, match="lacks the column 'b'"):
        ask(frame.drop(columns="b"))
    ours.fit(polars[list(frame)], pl.Series(target(ours)))
    assert_allclose(ask(polars[:, ::-1]), expected, atol=1e-9)


@pytest.mark.parametrize("name", [name for name in est.__all__ if "C" not in name[1:]])
def test_every_layout_gives_the_same_fit(name):
    single, ours = X.astype(np.float32), quick(name, tol=1e-12)
    clean = single.astype(float)
    expected = ours.fit(clean, y).score(clean, y)
    for given in single, sp.coo_array(clean), clean.tolist(), clean.repeat(2, axis=1)[:, ::2]:
        assert_allclose(ours.fit(given, y).score(given, y), expected, rtol=1e-6)


@pytest.mark.parametrize("name", est.__all__)
def test_a_stored_estimator_predicts_alike_and_holds_no_data(name):
    ours = quick(name)
    stored = pickle.dumps(ours.fit(X, target(ours)))
    assert not any(value.tobytes() in stored for value in [*X.ravel(), *y])
    for twin in pickle.loads(stored), copy.deepcopy(ours), clone(ours).fit(X, target(ours)):
        assert twin.score(X, target(ours)) == ours.score(X, target(ours))
        assert twin.certificate_.ok


def test_an_unseeded_splitter_leaves_the_global_random_state_alone():
    before = np.random.get_state()  # noqa: NPY002
    est.LassoCV(alphas=3, cv=KFold(2, shuffle=True)).fit(X, y)
    assert pickle.dumps(np.random.get_state()) == pickle.dumps(before)  # noqa: NPY002


@pytest.mark.parametrize(
    ("ours", "labels", "message"),
    [
        (est.Lasso(-1), y, "alpha must be a finite number"),
        (est.Lasso(family="binomial"), TWO, "use its classifier"),
        (est.ElasticNet(l1_ratio=[0.5, 1]), y, "l1_ratio must be a finite number"),
        (est.ElasticNetCV(l1_ratio=[]), y, "l1_ratio .* is empty"),
        (est.LassoCV(alphas=0.1), y, "alphas must be a list or a positive count"),
        (est.LassoCV(eps=2), y, "eps must be"),
        (est.LassoCV(rule="best"), y, "rule must be"),
        (est.LassoClassifier(), y, "Unknown label type"),
        (est.HierNetClassifier(), THREE, "Only binary.*3 classes"),
        (est.Cooperative(views=[["a", "b"], ["c", "site"]]), y, "views must.*'d' is in none"),
        (est.Cooperative(views=[[*"ab", "site=a"], [*"cd", "site=b", "site=c"]]), y, "together"),
        (est.PretrainedLasso(alpha_overall=-1), y, "alpha_overall must be"),
        (est.GraphicalLasso(covariance="given"), y, "covariance must be"),
    ],
)
def test_errors_name_their_cause(ours, labels, message):
    with pytest.raises(ValueError, match=message):
        ours.fit(FRAME, labels)


def test_a_failed_fit_leaves_no_stale_results():
    ours = est.Lasso().fit(X, y)
    with pytest.raises(ValueError, match="59 entries"):
        ours.fit(X, y[1:])
    with pytest.raises(NotFittedError):
        ours.predict(X)


def test_only_the_estimators_import_scikit_learn():
    code = "import sys, cvxpen; sys.exit('sklearn' in sys.modules)"
    assert (
        subprocess.run([sys.executable, "-c", code], cwd=Path(__file__).parents[2]).returncode == 0
    )
