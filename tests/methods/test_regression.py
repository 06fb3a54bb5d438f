import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose

import cvxpen
from cvxpen.compiler.conic import ConicProgram


def fused(b):
    return cp.norm1(b) + cp.tv(b)


def data(family="gaussian", n=50, p=8):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n, p)) * rng.uniform(0.5, 2, p) + 1
    signal = X[:, :3].sum(axis=1) / 2 - 1 + rng.standard_normal(n)
    responses = {
        "binomial": signal > 0,
        "poisson": rng.poisson(np.exp(signal / 3)),
        "multinomial": np.digitize(signal, [-0.3, 1]),
        "cox": np.column_stack([np.exp(-signal / 2).round(1) + 0.1, rng.random(n) < 0.8]),
    }
    return X, responses.get(family, signal)


def test_the_objective_is_the_formula():
    (X, y), b, b0 = data(), cp.Variable(8), cp.Variable()
    w, s = np.arange(1, 51) / 1275, np.arange(1.0, 9)
    loss = w @ cp.square(y - X @ b - b0) / 2
    problem = cp.Problem(cp.Minimize(loss + 0.02 * fused(cp.multiply(s, b))), [cp.sum(b) == 1])
    problem.solve(cp.CLARABEL)
    options = {"sample_weight": w, "penalty_factor": s, "constraints": lambda b: [cp.sum(b) == 1]}
    fit = cvxpen.regression(X, y, penalty=fused, lam=0.02, **options).solve(tol=1e-10)
    assert (fit.route, fit.objective) == ("fast", pytest.approx(problem.value, rel=1e-7))
    assert_allclose(fit.predict(X), X @ b.value + b0.value, atol=1e-4)


@pytest.mark.parametrize(
    "family", ["gaussian", "binomial", "poisson", "huber", "multinomial", "cox"]
)
@pytest.mark.parametrize(
    "penalty",
    [
        lambda b: cp.sum_largest(cp.abs(b), 3) + cp.norm1(b),
        lambda b: cp.norm1(cp.diff(b, 2)) + cp.norm1(b),
        lambda b: cp.pnorm(b[:5], 2) + cp.pnorm(b[3:], 2),
    ],
    ids=["prox", "kinks", "splitting"],
)
def test_every_family_takes_every_solver(family, penalty):
    model = cvxpen.regression(*data(family), penalty=penalty, family=family, lam=0.03)
    expected, fit = model.problem.solve(cp.CLARABEL), model.solve(solver="fast")
    assert (fit.status, fit.certificate.kind) == ("optimal", "gap")
    assert fit.objective == pytest.approx(expected, rel=3e-6)


@pytest.mark.parametrize("family", ["gaussian", "binomial", "multinomial", "cox"])
def test_large_column_means_change_only_the_intercept(family):
    (X, y), means = data(family), 2.0**24 * np.array([1, 0, -1, 2, 0, 1, 1, 1])
    options = {"penalty": lambda b: cp.norm1(cp.diff(b)) + cp.norm1(b), "family": family}
    expected = cvxpen.regression(X, y, lam=0.03, **options).problem.solve(cp.CLARABEL)
    model = cvxpen.regression(X + means, y, lam=0.03, **options)
    fit = model.solve(solver="fast")
    assert fit.status == "optimal"
    assert model.problem.objective.value == pytest.approx(expected, rel=3e-6)
    assert model.certify(fit.coef, fit.intercept).ok
    assert not model.certify(0.9 * fit.coef, fit.intercept).ok


def test_cross_validation_compares_penalties():
    (X, y), lams = data(), [0.1, 0.01]
    grid = cvxpen.regression(X, y, penalty=fused).cv(lams, 3, grid={"penalty": [fused, cp.norm1]})
    assert_allclose(grid.curves[1].mean, cvxpen.lasso(X, y).cv(lams, 3).mean, rtol=1e-4)


def test_a_blocking_term_is_named_as_it_was_typed():
    model = cvxpen.regression(*data(), penalty=lambda b: cp.pnorm(b, 1.5), lam=0.1)
    assert "the term pnorm(beta, 3/2) has no known prox" in cvxpen.explain(model.problem)


def test_reduced_rank_regression():
    X, y = data()
    Y = np.column_stack([y, 2 * y + X[:, 5] / 9, X[:, 4]])
    model = cvxpen.regression(X, Y, penalty=cp.normNuc, lam=0.3)
    expected, fit = model.problem.solve(cp.CLARABEL), model.solve(solver="fast")
    assert fit.objective == pytest.approx(expected, rel=2e-6)
    assert np.linalg.matrix_rank(fit.coef, 1e-10) == 2


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("penalty", [fused, cp.tv, lambda b: cp.sum_largest(cp.abs(b), 3)])
@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_lam_max_is_where_the_penalty_leaves_zero(penalty, family, standardize):
    X, y = data(family)
    model = cvxpen.regression(X, y, penalty=penalty, family=family, standardize=standardize)
    assert "Route: fast" in model.explain()
    values = []
    for lam in model.lam_max * np.array([10, 1, 0.97]):
        model.lam.value = lam
        values.append(model.problem.solve(cp.CLARABEL))
    assert values[1] == pytest.approx(values[0], rel=1e-6)
    assert values[2] < values[0] * (1 - 1e-6)


@pytest.mark.parametrize(
    "penalty",
    [
        fused,
        lambda b: cp.norm1(cp.diff(b, 2)),
        lambda b: cp.sum_squares(cp.diff(b)),
        lambda b: cp.quad_form(b, np.eye(8) + 0.5),
        lambda b: cp.pnorm(b, 1.5),
        lambda b: cp.max(b) - cp.min(b),
    ],
)
@pytest.mark.parametrize("unit", [1.0, 1e3])
def test_any_penalty_gets_a_grid_that_spans_its_path(penalty, unit):
    X, y = data()
    model = cvxpen.regression(unit * X, y, penalty=penalty)
    path = model.path(n_lams=4)
    assert all(fit.certificate.ok for fit in path)
    heavy, light = model.solve(100 * path.lams[0]).coef, model.solve(0.0).coef
    distances = [np.linalg.norm(fit.coef - heavy) / np.linalg.norm(light - heavy) for fit in path]
    assert distances[0] < 0.02
    assert distances[1] > 0.05
    assert distances[-1] > 0.8


def test_a_wide_path_matches_clarabel_at_every_lam():
    model = cvxpen.regression(*data(n=30, p=600), penalty=fused)
    for fit in model.path(n_lams=6):
        model.lam.value = fit.lam
        assert fit.objective == pytest.approx(model.problem.solve(cp.CLARABEL), rel=2e-6)


def test_cross_validation_is_a_loop_over_folds():
    (X, y), labels, lams = data(), np.arange(50) % 2, [0.3, 0.03]
    errors = np.zeros(2)
    for held in labels == 0, labels == 1:
        path = cvxpen.regression(X[~held], y[~held], penalty=fused).path(lams, tol=1e-10)
        errors += [np.mean((fit.predict(X[held]) - y[held]) ** 2) / 2 for fit in path]
    cv = cvxpen.regression(X, y, penalty=fused).cv(lams, folds=labels, tol=1e-10)
    assert_allclose(cv.mean, errors, rtol=1e-5)


def test_an_outside_answer_is_judged():
    model = cvxpen.regression(*data(), penalty=fused, constraints=lambda b: b >= 0, lam=0.05)
    best = model.problem.solve(cp.CLARABEL)
    coef, intercept = (model.problem.var_dict[name].value for name in ("beta", "b0"))
    assert model.certify(coef, intercept).ok
    # Moving a free intercept by d costs d² / 2.
    assert model.certify(coef, intercept + 0.1).gap == pytest.approx(0.005, abs=1e-6 * best)
    assert "constraint violation" in model.certify(coef - 1, intercept).failures[0]


def test_separated_classes_have_no_optimum():
    X = np.random.default_rng(0).standard_normal((30, 4))
    model = cvxpen.regression(X, X.sum(axis=1) > 0, penalty=cp.tv, family="binomial", lam=0.1)
    with pytest.raises(cvxpen.NoOptimumError, match="separated"):
        model.solve()


def test_bad_penalties_are_named():
    X, y = data()
    with pytest.raises(TypeError, match="penalty must be a function"):
        cvxpen.regression(X, y, penalty="l1")
    with pytest.raises(ValueError, match="sum it"):
        cvxpen.regression(X, y, penalty=cp.abs)
    with pytest.raises(cvxpen.NotConvexError):
        cvxpen.regression(X, y, penalty=cp.min)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("penalty", [fused, lambda b: cp.norm1(cp.diff(b, 2))])
def test_at_lam_zero_the_fit_is_least_squares(penalty):
    X, y = data()
    fit = cvxpen.regression(X, y, penalty=penalty, lam=0).solve(solver="fast", tol=1e-12)
    assert_allclose(fit.coef, np.linalg.lstsq(X - X.mean(axis=0), y)[0], atol=1e-5)


def test_max_time_also_stops_the_search_for_a_grid(monkeypatch):
    rng, lams, solve = np.random.default_rng(0), [], ConicProgram.solve
    X, y = rng.standard_normal((30, 5)), rng.standard_normal(30)

    def spy(self, tried, settings):
        lams.extend(tried)
        return solve(self, tried, settings)

    monkeypatch.setattr(ConicProgram, "solve", spy)
    model = cvxpen.regression(X, y, penalty=lambda b: cp.pnorm(b, 3))
    with pytest.warns(cvxpen.ConvergenceWarning, match="max_time"):
        assert len(model.path(n_lams=3, max_time=0)) == 3
    assert len(lams) == 1 + 3
