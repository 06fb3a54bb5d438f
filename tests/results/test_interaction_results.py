import pickle
import tracemalloc
from functools import partial

import cvxpy as cp
import matplotlib
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose

import cvxpen
from tests import interactions as oracle

X, y = oracle.simulate(0, 48, 5, [3])
MIXED = partial(cvxpen.glinternet, categorical=[0])
METHODS = [cvxpen.hiernet, partial(cvxpen.hiernet, hierarchy="weak", diagonal=True), MIXED]
each_method = pytest.mark.parametrize("method", METHODS, ids=["strong", "weak", "glinternet"])


def solved(method, *data, **options):
    return method(*data, lam=0.02, **options).solve(tol=1e-12)


@each_method
def test_any_kind_of_array_gives_the_same_fit_and_is_left_alone(method):
    single = X.astype(np.float32)
    clean, frozen = single.astype(float), single.astype(float)
    frozen.flags.writeable = False
    expected = solved(method, clean, y).predict(clean)
    strided = np.repeat(clean, 2, axis=1)[:, ::2]
    kinds = [single, frozen, strided, np.asfortranarray(clean), clean.tolist(), sp.csr_array(clean)]
    for data in [*kinds, clean.astype(object), pd.DataFrame(clean)]:
        assert_allclose(solved(method, data, y).predict(data), expected, atol=1e-8)
    assert np.array_equal(clean, single)


@each_method
def test_units_and_origins_do_not_matter(method):
    moved = X * [1, 1e8, 1e-8, 1, 1] + [0, 0, 0, 1e7, 0]
    expected = solved(method, X, y).predict(X)
    assert_allclose(solved(method, moved, y + 1e7).predict(moved) - 1e7, expected, atol=1e-6)
    tiny = method(X, 1e-9 * y, lam=2e-11).solve(tol=1e-12)
    assert_allclose(1e9 * tiny.predict(X), expected, atol=1e-8)


@each_method
def test_whole_weights_repeat_or_drop_rows(method):
    weights, wild = np.arange(48) % 4, X.copy()
    wild[weights == 0, 1:] = 1e100
    weighted = method(wild, np.where(weights, y, 1e6), sample_weight=0.3 * weights)
    repeated = method(X.repeat(weights, axis=0), y.repeat(weights))
    assert weighted.lam_max == pytest.approx(repeated.lam_max)
    fits = [model.solve(0.01, tol=1e-12) for model in (weighted, repeated)]
    assert fits[0].objective == pytest.approx(fits[1].objective, rel=1e-10)
    assert_allclose(fits[0].predict(X), fits[1].predict(X), atol=1e-7)


@pytest.mark.filterwarnings("ignore:The best cross-validated")
@each_method
def test_folds_are_fitted_as_if_their_rows_were_all_there_is(method):
    lams, labels = [3, 0.3, 0.03, 0.01], np.arange(48) % 3
    errors = []
    for held in labels == np.arange(3)[:, None]:
        path = method(X[~held], y[~held]).path(lams, tol=1e-11)
        errors.append(np.mean((path.predict(X[held]) - y[held]) ** 2, axis=1))
    cv = method(X, y).cv(lams, folds=labels, tol=1e-11)
    assert_allclose(cv.mean, np.mean(errors, axis=0), rtol=1e-6)


@each_method
def test_an_offset_is_a_shift_of_a_gaussian_response(method):
    offset = np.sin(np.arange(48))
    fit = solved(method, X, y + offset, offset=offset)
    assert_allclose(fit.predict(X, offset), solved(method, X, y).predict(X) + offset, atol=1e-8)
    with pytest.raises(ValueError, match="pass offset="):
        fit.predict(X)


@pytest.mark.parametrize("method", [*METHODS, partial(cvxpen.glinternet, categorical=[0, 5])])
def test_constant_columns_stay_out(method):
    wider = np.c_[X, np.full(48, 0.1), np.zeros(48)]
    fit, expected = solved(method, wider, y), solved(method, np.c_[X, 0 * y], y)
    assert_allclose(fit.predict(wider), expected.predict(np.c_[X, 0 * y]), atol=1e-8)
    assert not fit.coef[-2:].any() and np.max(fit.interactions) < 5
    plain = solved(MIXED if "categorical" in getattr(method, "keywords", {}) else method, X, y)
    assert fit.objective == pytest.approx(plain.objective)


@each_method
@pytest.mark.parametrize("data", [(np.ones((9, 3)), y[:9]), (X, 3 + 0 * y), (X[:1], y[:1])])
def test_with_nothing_to_fit_there_is_only_the_mean(method, data):
    path = method(*data).path(n_lams=3)
    assert_allclose(path.intercepts, data[1].mean())
    assert not path.coefs.any() and not path.n_interactions.any()


@pytest.mark.parametrize("categorical", [[], [0]])
def test_glinternet_on_one_column(categorical):
    blocks = oracle.glinternet_blocks(X[:, :1], categorical)
    fit = solved(cvxpen.glinternet, X[:, :1], y, categorical=categorical)
    assert fit.objective == pytest.approx(oracle.glinternet_optimum(blocks, y, 0.02)[0])


@each_method
def test_missing_values_name_their_column(method):
    frame = pd.DataFrame(X.copy(), columns=list("abcde"))
    frame.loc[3, "c"] = np.nan
    with pytest.raises(ValueError, match=r"NaN.* in column 'c'"):
        method(frame, y)


@each_method
def test_classes_keep_their_labels(method):
    labels = np.where(y > 0, "yes", "no")
    fit = solved(method, X, labels, family="binomial")
    assert np.array_equal(fit.predict_class(X), np.where(fit.predict(X) > 0.5, "yes", "no"))
    assert np.mean(fit.predict_class(X) == labels) > 0.7
    with pytest.raises(cvxpen.NoOptimumError, match="separated"):
        method(X, X[:, 1] > X[:, 1].mean(), family="binomial").solve(0.0)


@each_method
def test_a_path_can_stop_at_a_number_of_interactions(method):
    model = method(X, y)
    whole, short = model.path(n_lams=30), model.path_until(3, n_lams=30)
    assert len(short) == 1 + (whole.n_interactions >= 3).argmax() < 30
    assert_allclose(short.objectives, whole.objectives[: len(short)], rtol=1e-6)
    assert len(model.path_until(99, n_lams=6)) == 6
    with pytest.raises(ValueError, match="n_interactions must be a positive integer"):
        model.path_until(0)


@each_method
def test_pickles_work_and_a_fit_holds_no_rows(method):
    model = pickle.loads(pickle.dumps(method(X, y, lam=0.02)))
    fit, path = (pickle.loads(pickle.dumps(r)) for r in (model.solve(), model.path([0.02])))
    assert_allclose(
        [fit.predict(X), path.predict(X)[0]], [solved(method, X, y).predict(X)] * 2, atol=1e-4
    )
    tall = method(*oracle.simulate(0, 5000, 5, [3]), lam=0.002)
    assert len(pickle.dumps((tall.solve(), tall.path([0.002])))) < 15_000


@each_method
def test_a_model_with_more_constraints_goes_to_the_conic_route(method):
    problem = method(X, y, lam=0.02).problem
    changed = cp.Problem(problem.objective, [problem.var_dict["b0"] == 5])
    solution = cvxpen.solve(changed)
    assert solution.route == "conic"
    assert solution.value == pytest.approx(changed.solve(solver="CLARABEL"), rel=1e-6)


@pytest.mark.parametrize("method", [cvxpen.hiernet, cvxpen.glinternet])
def test_no_array_has_an_entry_for_every_coefficient(method):
    data, p = oracle.simulate(0, 30, 2500), 2500
    method(X, y).path(n_lams=2)
    tracemalloc.start()
    path = method(*data).path(n_lams=3, lam_min_ratio=0.7)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert all(certificate.ok for certificate in path.certificates)
    assert peak < 8 * p * p


def test_the_summary_and_the_graph_show_a_planted_model():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(3, 2, (300, 3)), columns=["a", "b", "c"])
    response = 1 + 2 * frame.a - frame.b + 0.5 * frame.a * frame.b
    for method in cvxpen.hiernet, cvxpen.glinternet:
        fit = method(frame, response, lam=1e-7).solve()
        rows = dict(zip(fit.summary()["term"], fit.summary()["coef"]))
        assert_allclose(
            [rows[t] for t in ("(intercept)", "a", "b", "a * b")], [1, 2, -1, 0.5], 1e-3
        )
        graph = fit.graph()
        assert list(graph) == ["a", "b", "c"]
        size = 0.5 * frame.a.std() * frame.b.std()
        assert graph.edges["a", "b"]["interaction"] == pytest.approx(size, rel=0.01)


@each_method
def test_plots_keep_names_as_text(method):
    matplotlib.use("Agg")
    import matplotlib.pyplot as plt

    frame = pd.DataFrame(X, columns=[r"$\bad$", "_b", "c", "d", "e"])
    path = method(frame, y).path(n_lams=8)
    figure, axes = plt.subplots(1, 3)
    assert [path[-1].plot(ax=axes[0]), path[0].plot(ax=axes[1]), path.plot(ax=axes[2])] == list(
        axes
    )
    figure.canvas.draw()
    assert r"$\bad$" in [text.get_text() for text in axes[0].texts]
    plt.close(figure)
