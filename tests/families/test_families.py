"""What every family must do, under every penalty."""

import pickle

import cvxpy as cp
import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import cvxpen
from tests.responses import FAMILIES, draw, stock_loss

every_family = pytest.mark.parametrize("kind", FAMILIES)
GROUPS, OVERLAPPING = [[0, 3], [1, 2, 4], [5]], [[0, 1, 2], [2, 3], [3, 4, 5]]


def rows_norm(kind, B):
    return cp.sum(cp.norm(B, 2, axis=1)) if kind in ("responses", "grouped") else cp.norm1(B)


def groups_norm(B):
    return sum(cp.pnorm(B[g], 2) for g in GROUPS)


PENALTIES = {
    "lasso": ({}, rows_norm),
    "elastic_net": ({}, lambda kind, B: rows_norm(kind, B) / 2 + cp.sum_squares(B) / 4),
    "group_lasso": ({"groups": GROUPS}, lambda kind, B: groups_norm(B)),
    "sparse_group_lasso": (
        {"groups": GROUPS, "grouped": False},
        lambda kind, B: (groups_norm(B) + cp.norm1(B)) / 2,
    ),
}


def stock_predictor(kind, X, B):
    if kind in ("breslow", "efron"):
        return X @ B
    return X @ B + cp.Variable((1, 3) if B.ndim == 2 else ())


def shape_of(kind):
    return (3,) if kind in ("responses", "multinomial", "grouped") else ()


def assert_optimal(fit, objective, *constraints):
    assert (fit.route, fit.status, fit.certificate.kind) == ("fast", "optimal", "gap")
    optimum = cp.Problem(cp.Minimize(objective), constraints).solve(solver="CLARABEL")
    assert fit.objective == pytest.approx(optimum, abs=2e-6)


@every_family
@pytest.mark.parametrize("method", PENALTIES)
def test_each_penalty_matches_clarabel_on_the_formula(kind, method):
    (X, y, options), (own, penalty) = draw(kind), PENALTIES[method]
    rng, B = np.random.default_rng(1), cp.Variable((6, *shape_of(kind)))
    w, offset = rng.dirichlet(np.full(40, 5)), rng.normal(0, 0.3, (40, *shape_of(kind)))
    options |= own | {"sample_weight": 7 * w, "offset": offset}
    fit = getattr(cvxpen, method)(X, y, lam=0.08, **options).solve(tol=1e-9)
    loss = stock_loss(kind, stock_predictor(kind, X, B) + offset, y, w)
    assert_optimal(fit, loss + 0.08 * penalty(kind, B))
    assert_allclose(fit.coef, B.value, atol=1e-3)


@every_family
def test_overlapping_groups(kind):
    X, y, options = draw(kind)
    model = cvxpen.overlapping_group_lasso(X, y, groups=OVERLAPPING, lam=0.1, **options)
    fit, V = model.solve(tol=1e-9), cp.Variable((8, *shape_of(kind)))
    eta = stock_predictor(kind, X[:, np.concatenate(OVERLAPPING)], V)
    penalty = cp.pnorm(V[:3], 2) + cp.pnorm(V[3:5], 2) + cp.pnorm(V[5:], 2)
    assert_optimal(fit, stock_loss(kind, eta, y, np.full(40, 1 / 40)) + 0.1 * penalty)
    assert model.certify(fit.coef, fit.intercept).ok
    assert_allclose(model.path([0.2, 0.1], tol=1e-9).coefs[1], fit.coef, atol=1e-4)


@every_family
def test_factors_bounds_and_standardising(kind):
    (X, y, options), B = draw(kind), cp.Variable((6, *shape_of(kind)))
    factor, upper = np.array([1, 0, 2, 1, 0.5, np.inf]), np.array([0.2, 9, 9, 9, 9, 9])
    limits = {"penalty_factor": factor, "lower": -0.4, "upper": upper, "standardize": True}
    fit = cvxpen.lasso(X, y, lam=0.03, **limits, **options).solve(tol=1e-9)
    penalty = rows_norm(kind, np.diag(factor[:5] * X.std(axis=0)[:5]) @ B[:5])
    loss = stock_loss(kind, stock_predictor(kind, X, B), y, np.full(40, 1 / 40))
    assert_optimal(fit, loss + 0.03 * penalty, B >= -0.4, B[0] <= 0.2, B[5] == 0)


@every_family
def test_a_custom_penalty(kind):
    (X, y, options), B = draw(kind), cp.Variable((6, *shape_of(kind)))

    def fused(b):
        return cp.norm1(b[1:] - b[:-1]) + cp.norm1(b)

    fit = cvxpen.regression(X, y, penalty=fused, lam=0.03, **options).solve()
    loss = stock_loss(kind, stock_predictor(kind, X, B), y, np.full(40, 1 / 40))
    optimum = cp.Problem(cp.Minimize(loss + 0.03 * fused(B))).solve(solver="CLARABEL")
    assert fit.certificate.ok and fit.objective == pytest.approx(optimum, abs=1e-5)


@every_family
def test_the_formula_in_plain_cvxpy_takes_the_fast_route(kind):
    (X, y, _), B = draw(kind, n=30), cp.Variable((6, *shape_of(kind)))
    w, strata = np.random.default_rng(2).dirichlet(np.full(30, 5)), np.arange(30) % 2
    loss = stock_loss(kind, stock_predictor(kind, X, B), y, w, strata)
    problem = cp.Problem(cp.Minimize(loss + 0.05 * rows_norm(kind, B)))
    solution = cvxpen.solve(problem, solver="fast", tol=1e-9)
    assert solution.certificate.ok and solution.certificate.kind == "gap"
    assert solution.value == pytest.approx(problem.objective.value, abs=1e-12)
    assert solution.value == pytest.approx(problem.solve(solver="CLARABEL"), abs=2e-6)


@every_family
@settings(derandomize=True, max_examples=8, deadline=None)
@given(seed=st.integers(0, 10**6), p=st.sampled_from([6, 80]), shrink=st.floats(0.3, 0.95))
def test_paths_are_certified_and_the_gap_bounds_a_worse_answer(kind, seed, p, shrink):
    X, y, options = draw(kind, seed, n=30, p=p)
    model = cvxpen.lasso(X, y, **options)
    path = model.path(n_lams=8, lam_min_ratio=0.02)
    assert all(certificate.ok for certificate in path.certificates)
    assert not path.coefs[0].any() and model.solve(0.99 * model.lam_max).coef.any()
    fit, worse = path[4], shrink * path[4].coef
    certificate = model.certify(worse, fit.intercept, fit.lam)
    loss = stock_loss(kind, cp.Constant(X @ worse + fit.intercept), y, np.full(30, 1 / 30))
    excess = (loss + fit.lam * rows_norm(kind, worse)).value - fit.objective
    assert not certificate.ok and 0 < excess <= certificate.gap * (1 + 1e-9)


@every_family
@pytest.mark.parametrize("solver", ["fast", "conic"])
def test_rows_of_no_weight_act_as_if_dropped(kind, solver):
    X, y, options = draw(kind)
    offset = np.random.default_rng(1).normal(0, 0.3, (40, *shape_of(kind)))
    kept = cvxpen.lasso(X[:30], y[:30], offset=offset[:30], standardize=True, **options)
    X[30:], offset[30:] = 1e100 if solver == "fast" else 50, 1e200
    if kind in ("poisson", "huber", "responses"):
        y = (y.T + 1e200 * (np.arange(40) >= 30)).T
    options |= {"sample_weight": np.arange(40) < 30, "offset": offset, "standardize": True}
    model = cvxpen.lasso(X, y, **options)
    fit, expected = model.solve(0.05, solver=solver, tol=1e-10), kept.solve(0.05, tol=1e-10)
    assert model.lam_max == pytest.approx(kept.lam_max)
    assert fit.route == solver and fit.objective == pytest.approx(expected.objective)
    assert_allclose(fit.coef, expected.coef, atol=1e-5)


@every_family
def test_the_layout_units_and_origin_of_the_data_do_not_matter(kind):
    X, y, options = draw(kind)
    X = (X * (np.abs(X) > 0.9)).astype(np.float32).astype(float)
    expected = cvxpen.lasso(X, y, lam=0.04, **options).solve(tol=1e-12).coef
    forms = sp.csr_array(X), np.asfortranarray(X), X.astype(np.float32), X + 1e6
    for form, unit in [*((form, 1) for form in forms), (1e6 * X, 1e6), (X / 1e6, 1e-6)]:
        fit = cvxpen.lasso(form, y, lam=0.04 * unit, **options).solve(solver="fast", tol=1e-12)
        assert_allclose(unit * fit.coef, expected, atol=1e-5)


@every_family
def test_predictions_tables_and_pickles(kind):
    X, y, options = draw(kind)
    model = pickle.loads(pickle.dumps(cvxpen.lasso(X, y, **options)))
    path = model.path(n_lams=6, lam_min_ratio=0.1, tol=1e-12)
    fit = pickle.loads(pickle.dumps(path[2].detached()))
    assert_allclose(fit.linear_predictor(X), X @ fit.coef + fit.intercept)
    assert_allclose(path.predict(sp.csr_array(X))[2], fit.predict(X))
    assert path.coefs.shape == (6, 6, *shape_of(kind))
    assert fit.summary()["feature"].tolist()[-len(fit.selected) :] == fit.selected
    table = fit.kkt_table()
    inside, pull = table["status"] == "in", np.abs(table["association"])
    assert len(table) == (18 if kind == "multinomial" else 6) and 0 < inside.sum() < len(table)
    assert_allclose(table["threshold"], fit.lam)
    assert_allclose(pull[inside], fit.lam, rtol=1e-5)
    assert (pull[~inside] < fit.lam).all()


@every_family
def test_the_table_of_groups(kind):
    X, y, options = draw(kind)
    model = cvxpen.group_lasso(X, y, groups=GROUPS, **options)
    fit = model.solve(0.6 * model.lam_max, tol=1e-12)
    table, lengths = fit.kkt_table(), np.array([np.linalg.norm(fit.coef[g]) for g in GROUPS])
    assert_allclose(table["norm"], lengths)
    assert_allclose(table["association"][lengths > 0], fit.lam, rtol=1e-5)
    assert fit.selected_groups == np.flatnonzero(lengths).tolist()
    assert len(fit.kkt_table("feature")) == fit.coef.size


@every_family
@pytest.mark.filterwarnings("ignore:The best cross-validated score")
def test_cross_validation_scores_the_deviance_of_separate_fits(kind):
    (X, y, options), folds = draw(kind), np.arange(40) % 2

    def total(coef, intercept, rows):  # twice the summed loss, for two sets of coefficients
        eta, n = cp.Constant(X[rows] @ coef + intercept), np.count_nonzero(rows)
        return 2 * n * stock_loss(kind, eta, y[rows], np.full(n, 1 / n)).value

    expected = np.zeros(2)
    for k in range(2):
        path = cvxpen.lasso(X[folds != k], y[folds != k], **options).path([0.2, 0.05], tol=1e-12)
        for i, fit in enumerate(path):
            everything = total(fit.coef, fit.intercept, folds >= 0)
            expected[i] += (everything - total(fit.coef, fit.intercept, folds != k)) / 40
    found = cvxpen.lasso(X, y, **options).cv([0.2, 0.05], folds=folds, tol=1e-12).mean
    assert np.diff(found) == pytest.approx(np.diff(expected), abs=1e-5)  # floors cancel


@pytest.mark.parametrize("kind", ["poisson", "multinomial", "efron"])
def test_an_unpenalised_column_that_separates_is_named(kind):
    X, y, options = draw(kind)
    X[:, 4] = -y[:, 0] if kind == "efron" else y == 0
    with pytest.raises(cvxpen.NoOptimumError, match="column 4"):
        cvxpen.lasso(X, y, lam=0.1, penalty_factor=np.arange(6) != 4, **options).solve()


def test_multinomial_keeps_labels_and_reduces_to_binomial():
    X, y, _ = draw("binomial")
    labels = np.array(["yes", "no"])[y]
    both = cvxpen.lasso(X, labels, family="multinomial", grouped=True, lam=0.05).solve(tol=1e-12)
    # With columns ∓b/2, a row's length is |b|/√2.
    one = cvxpen.lasso(X, labels, family="binomial", lam=0.05 / np.sqrt(2)).solve(tol=1e-12)
    assert_allclose(both.coef, np.outer(one.coef, [-0.5, 0.5]), atol=1e-6)
    assert_allclose(both.intercept, [-one.intercept / 2, one.intercept / 2], atol=1e-6)
    assert_allclose(both.predict(X)[:, 1], one.predict(X), atol=1e-6)
    assert np.array_equal(both.predict_class(X), one.predict_class(X))
    assert list(both.summary().columns) == ["feature", "coef no", "coef yes"]


def test_large_counts_and_exposures_move_only_the_intercept():
    X, y, options = draw("poisson")
    base = cvxpen.lasso(X, y, lam=0.1, **options).solve(tol=1e-12)
    large = cvxpen.lasso(X, 1e9 * y, lam=1e8, **options).solve(tol=1e-12)
    exposed = cvxpen.lasso(X, y, lam=0.1, offset=np.full(40, -60.0), **options).solve(tol=1e-12)
    for fit, shift in (large, np.log(1e9)), (exposed, 60):
        assert_allclose(fit.coef, base.coef, atol=1e-6)
        assert fit.intercept == pytest.approx(base.intercept + shift, abs=1e-6)


def test_huber_is_least_squares_within_the_knot_and_ignores_how_far_an_outlier_is():
    X, y, _ = draw("gaussian")
    wide = cvxpen.lasso(X, y, family="huber", huber_delta=100, lam=0.1).solve(tol=1e-12)
    assert_allclose(wide.coef, cvxpen.lasso(X, y, lam=0.1).solve(tol=1e-12).coef, atol=1e-7)
    near, far = (
        cvxpen.lasso(X, y + 1e7 + size * np.eye(40)[0], family="huber", lam=0.1).solve(tol=1e-12)
        for size in (50, 1e4)
    )
    assert_allclose(far.coef, near.coef, atol=1e-5)


@pytest.mark.parametrize(
    ("kind", "change", "options", "message"),
    [
        ("poisson", lambda y: y - 2 * np.eye(40)[3] * (y + 1), {}, "negative count.* row 3"),
        ("poisson", np.zeros_like, {}, "Every count in y is zero"),
        ("poisson", None, {"offset": np.full(40, 5000)}, "pass its logarithm"),
        ("poisson", None, {"ties": "efron"}, "ties applies only to family='cox'"),
        ("poisson", None, {"grouped": True}, "grouped applies only"),
        ("huber", None, {"huber_delta": 0}, "huber_delta must be positive"),
        ("responses", lambda y: y[1:], {}, "39 entries, but there are 40"),
        ("responses", lambda y: y * [1, np.nan, 1], {}, "Column 1 of y has a missing value"),
        ("multinomial", np.zeros_like, {}, "only one class"),
        ("multinomial", lambda y: np.linspace(0, 1, 40), {}, "needs class labels"),
        ("multinomial", None, {"offset": np.zeros(40)}, r"offset .* \(40, 3\)"),
        ("multinomial", None, {"sample_weight": np.arange(40) < 2}, "no row of class 2"),
        ("efron", lambda y: y * [1, 0], {}, "no events"),
        ("efron", lambda y: y[:, ::-1], {}, "time comes first"),
        ("efron", lambda y: y * [-1, 1], {}, "negative time"),
        ("efron", lambda y: y[:, 0], {}, "two columns"),
        ("efron", None, {"ties": "exact"}, "ties must be"),
        ("efron", None, {"strata": [0, 1]}, "strata has 2 entries"),
    ],
)
def test_bad_input_is_named(kind, change, options, message):
    X, y, own = draw(kind)
    with pytest.raises(ValueError, match=message):
        cvxpen.lasso(X, change(y) if change else y, **own | options)


@pytest.mark.parametrize(("kind", "message"), [("multinomial", "class 0"), ("efron", "no events")])
def test_a_fold_that_cannot_be_fitted_is_named(kind, message):
    X, y, options = draw(kind)
    rare = y == 0 if kind == "multinomial" else y[:, 1] == 1
    with pytest.raises(ValueError, match=f"'a'.*{message}"):
        cvxpen.lasso(X, y, **options).cv([0.1], folds=np.where(rare, "a", "b"))
