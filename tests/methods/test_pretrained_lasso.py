import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import Lasso, MultiTaskLasso
from sklearn.metrics import log_loss

import cvxpen
from tests.references import cases, declare

pytestmark = pytest.mark.filterwarnings("ignore:The best cross-validated score")

rng = np.random.default_rng(0)
X = rng.standard_normal((90, 8))
groups, foldid = np.arange(90) % 3, np.arange(90) // 3 % 4
signal = 2 * X[:, 0] - X[:, 1] + X[np.arange(90), 2 + groups] + groups
y = signal + 0.5 * rng.standard_normal(90)
classes = np.array(["a", "b", "c"])[(3 * X[:, :3] + rng.gumbel(size=(90, 3))).argmax(axis=1)]
survival = np.c_[rng.exponential(np.exp(-signal / 2)), rng.random(90) < 0.8]
FIXED = {"sample_groups": groups, "lam_overall": 0.3, "foldid": foldid}


def overall_by_hand(rows, w, scaled):
    """Centring within groups stands in for their intercepts."""
    shares = (groups == np.arange(3)[:, None]) * w * rows
    shares /= shares.sum(axis=1, keepdims=True)
    d = spreads(rows, w, scaled)
    centred = (X - (shares @ X)[groups]) / d, y - (shares @ y)[groups]
    coef = Lasso(0.3, tol=1e-13).fit(*centred, w * rows).coef_ / d
    return coef, X @ coef + (shares @ (y - X @ coef))[groups]


def spreads(rows, w, scaled):
    return np.sqrt(np.cov(X.T, aweights=w * rows, bias=True).diagonal()) if scaled else 1.0


@pytest.mark.parametrize("case", cases("pretrained-*"))
def test_matches_the_peer(case):
    model, labels = declare(case), case["kwargs"].get("sample_groups")
    fit = model.solve(solver="fast", tol=1e-12)
    found = fit.linear_predictor(case["args"][0], sample_groups=labels)
    assert_allclose(found, case["expected"]["linear_predictor"], rtol=0, atol=case["atol"])
    assert (fit.status, fit.route, fit.certificate.kind) == ("optimal", "fast", "gap")
    assert len(model.stages) == len(fit.certificates) == 1 + len(fit.groups)
    for stage, part in zip(model.stages, fit.stages):
        assert stage.problem.solve(solver="CLARABEL") == pytest.approx(part.objective, abs=1e-6)
        assert part.certificate.ok and stage.certify(part.coef, part.intercept).ok
    assert model.problem.solve(solver="CLARABEL") == pytest.approx(fit.objective, abs=1e-6)


@given(st.integers(0, 10**6), st.sampled_from([0, 0.2, 0.7, 1]), st.booleans())
@settings(derandomize=True, max_examples=10, deadline=None)
def test_matches_a_chain_of_scikit_learn_fits(seed, a, scaled):
    w = np.random.default_rng(seed).uniform(0.5, 2, 90)
    model = cvxpen.pretrained_lasso(X, y, **FIXED, pretrain=a, sample_weight=w, standardize=scaled)
    fit, (coef, overall) = model.solve(0.05, tol=1e-12), overall_by_hand(groups >= 0, w, scaled)
    offset = np.choose(foldid, [overall_by_hand(foldid != k, w, scaled)[1] for k in range(4)])
    expected = np.empty((2, 90))
    for rows in groups == np.arange(3)[:, None]:
        Z = X / spreads(rows, w, scaled)
        eased = Z * np.where(coef != 0, 1, a)
        own = Lasso(0.05, tol=1e-13).fit(eased, y - (1 - a) * offset, w * rows)
        expected[0, rows] = ((1 - a) * overall + own.predict(eased))[rows]
        expected[1, rows] = Lasso(0.05, tol=1e-13).fit(Z, y, w * rows).predict(Z[rows])
    assert fit.pretrain == a
    found = [part.predict(X, groups) for part in (fit, fit.individual, fit.overall)]
    assert_allclose(found, [*expected, overall], atol=1e-7)


def test_several_responses_are_groups_that_borrow_from_a_multi_task_lasso():
    Y = np.c_[y, X[:, 0] + X[:, 5]]
    fit = cvxpen.pretrained_lasso(X, Y, lam_overall=1.0, foldid=foldid).solve(0.05, tol=1e-12)
    peer, offset = MultiTaskLasso(1.0, tol=1e-13), np.empty((90, 2))
    for held in foldid == np.arange(4)[:, None]:
        offset[held] = peer.fit(X[~held], Y[~held]).predict(X[held])
    eased = X * np.where(peer.fit(X, Y).coef_.any(axis=0), 1, 0.5)
    own = Lasso(0.05, tol=1e-13).fit(eased, Y - offset / 2)
    assert_allclose(fit.predict(X), peer.predict(X) / 2 + own.predict(eased), atol=1e-7)


@pytest.mark.parametrize(
    ("family", "target"),
    [("cox", survival), ("multinomial", classes), ("poisson", np.round(np.exp(y / 4)))],
)
def test_other_families_run_from_separate_fits_and_ignore_the_origin(family, target):
    options = {**FIXED, "lam_overall": 0.05, "family": family}
    apart = cvxpen.pretrained_lasso(X, target, **options, pretrain=1).solve(0.05, tol=1e-12)
    for k, coef in enumerate(apart.coef):
        alone = cvxpen.lasso(X[groups == k], target[groups == k], family=family)
        assert_allclose(coef, alone.solve(0.05, tol=1e-12).coef, atol=1e-6)
    models = [cvxpen.pretrained_lasso(data, target, **options) for data in (X, X + 30)]
    first, moved = (model.cv([0.1, 0.02], 3, tol=1e-12) for model in models)
    assert_allclose(moved.mean, first.mean, rtol=1e-5)
    assert_allclose(moved.fit().coef, first.fit().coef, atol=1e-5)
    assert first.fit().certificate.ok and len(first.fit().summary()) > 1


def test_an_offset_is_never_shrunk_and_bounds_hold_for_the_sum():
    shift, options = 3 * X[:, 7], {**FIXED, "lam": 0.01, "upper": 1.5}
    fit = cvxpen.pretrained_lasso(X, y + shift, offset=shift, **options).solve()
    plain = cvxpen.pretrained_lasso(X, y, **options).solve()
    assert_allclose(fit.predict(X, groups, shift), plain.predict(X, groups) + shift, atol=1e-6)
    assert_allclose(fit.coef[:, 0], 1.5)


def test_with_nothing_to_borrow_pretrain_zero_fits_only_intercepts():
    model = cvxpen.pretrained_lasso(X, y, **FIXED | {"lam_overall": 100}, pretrain=0)
    for fit in model.solve(), model.solve(1e-3), *model.path(n_lams=2):
        assert not fit.coef.any()
        assert_allclose(fit.intercept, np.bincount(groups, y) / 30, atol=0.1)


def test_lams_that_are_left_out_come_from_seeded_cross_validation():
    model = cvxpen.pretrained_lasso(X, y, sample_groups=groups, foldid=foldid, seed=3)
    fit, indicators = model.solve(), np.eye(3)[groups, 1:]
    pooled = cvxpen.lasso(np.c_[X, indicators], y, penalty_factor=[1] * 8 + [0, 0])
    assert fit.lam_overall == pytest.approx(pooled.cv(folds=foldid).lam_1se)
    assert_allclose(fit.lams, [stage.cv(seed=3).lam_min for stage in model.stages[1:]])
    alone = cvxpen.lasso(X[groups == 1], y[groups == 1]).cv(seed=3).fit()
    assert_allclose(fit.individual.coef[1], alone.coef)
    assert np.isnan(fit.lam) and model.lam.value is None and fit.certificate.ok


def test_each_fold_repeats_the_whole_chain_for_every_setting():
    outer, lams = np.arange(90) // 3 % 5 < 2, [0.2, 0.05]
    model = cvxpen.pretrained_lasso(X, y, sample_groups=groups, foldid=foldid, lam_overall=0.3)
    with joblib.parallel_config("threading", n_jobs=2):
        cv = model.cv(lams, outer, grid={"pretrain": [0, 0.5, 1]}, tol=1e-12)
    for curve in cv.curves:
        given = {"sample_groups": groups[outer], "foldid": foldid[outer], "lam_overall": 0.3}
        alone = cvxpen.pretrained_lasso(X[outer], y[outer], **given, **curve.setting)
        errors = alone.path(lams, tol=1e-12).predict(X[~outer], groups[~outer]) - y[~outer]
        assert_allclose(curve.scores[0], np.mean(errors**2, axis=1), rtol=1e-7)
    assert cv.fit().pretrain == cv.setting["pretrain"]


def test_classes_as_groups_give_probabilities_and_labels():
    model = cvxpen.pretrained_lasso(X, classes, family="multinomial", lam_overall=0.05)
    cv = model.cv([0.1, 0.02], foldid)
    losses = [2 * log_loss(classes, probabilities) for probabilities in cv.predictions]
    assert_allclose(cv.mean, losses)
    for fit in cv.fit(), cv.fit().overall, cv.fit().individual:
        assert_allclose(fit.predict(X).sum(axis=1), 1)
        assert_array_equal(fit.predict_class(X), fit.classes[fit.predict(X).argmax(axis=1)])
        assert (fit.predict_class(X) == classes).mean() > 0.5


def test_lam_max_is_where_the_first_group_adds_a_feature():
    model = cvxpen.pretrained_lasso(X, y, **FIXED)
    above, below = model.path(model.lam_max * np.array([1.001, 0.999]))
    assert [sum(len(s.selected) for s in fit.stages[1:]) for fit in (above, below)] == [0, 1]


def test_an_unfinished_overall_fit_spoils_the_certificate():
    wide = np.c_[X, np.random.default_rng(1).standard_normal((90, 500))]
    model = cvxpen.pretrained_lasso(wide, y, **FIXED | {"lam_overall": 0.003})
    with pytest.warns(cvxpen.ConvergenceWarning):
        fit = model.solve(100.0, max_iter=1)
    assert [proof.ok for proof in fit.certificates] == [False, True, True, True]
    assert not fit.certificate.ok and fit.status != "optimal"


def test_frames_sparse_data_and_text_labels_give_the_same_fit_which_pickles_without_data():
    expected = cvxpen.pretrained_lasso(X, y, **FIXED, standardize=True).solve(0.05, tol=1e-12)
    names, frame = np.array(["u", "v", "w"])[groups], pd.DataFrame(X, columns=list("abcdefgh"))
    for data, new in (frame, frame.iloc[::-1, ::-1]), (sp.coo_array(X), sp.csr_array(X[::-1])):
        options = FIXED | {"sample_groups": pd.Series(names), "standardize": True}
        model = pickle.loads(pickle.dumps(cvxpen.pretrained_lasso(data, y, **options)))
        stored = pickle.dumps(model.solve(0.05, tol=1e-12))
        assert X[3, 2].tobytes() not in stored and y[3].tobytes() not in stored
        found = pickle.loads(stored).predict(new, sample_groups=names[::-1])
        assert_allclose(found[::-1], expected.predict(X, groups), atol=1e-7)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sample_groups": None}, "needs sample_groups"),
        ({"sample_groups": groups[1:]}, "sample_groups has 89 entries"),
        ({"pretrain": 1.5}, "pretrain must be"),
        ({"lam_overall": -1}, "lam_overall must be"),
        ({"foldid": np.zeros(90)}, "foldid must have at least two"),
        ({"foldid": groups}, "With fold 0 held out: In group 0: no row"),
        ({"y": (y > 0) | (groups == 2), "family": "binomial"}, "In group 2: y has only one class"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        cvxpen.pretrained_lasso(X, **{"y": y, **FIXED, **options}).solve(0.1)


def test_predictions_need_known_groups():
    fit = cvxpen.pretrained_lasso(X, y, **FIXED).solve(0.1)
    with pytest.raises(ValueError, match="Pass sample_groups="):
        fit.predict(X)
    with pytest.raises(ValueError, match="has 3, which the model was not fitted on"):
        fit.predict(X, groups + 1)
