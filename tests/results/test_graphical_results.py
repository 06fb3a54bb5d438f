import pickle

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import multivariate_normal
from sklearn.covariance import GraphicalLasso
from sklearn.covariance import graphical_lasso as peer
from sklearn.model_selection import PredefinedSplit, cross_val_score

from cvxpen import NoOptimumError, graphical_lasso

P, N = 8, 300
CHAIN = np.eye(P) + 0.45 * (np.eye(P, k=1) + np.eye(P, k=-1))
X = 3 + np.random.default_rng(0).multivariate_normal(np.zeros(P), np.linalg.inv(CHAIN), N)
S = np.cov(X.T, bias=True)
NAMES = [r"$\oops$", "_b", "c$", *"defgh"]
FRAME = pd.DataFrame(X, columns=NAMES)
LAMS = [1.0, 0.3, 0.1, 0.03, 0.001]
TIGHT = {"tol": 1e-11, "enet_tol": 1e-14}


def free(**arguments):
    return graphical_lasso(**arguments, penalize_diagonal=False)


def test_two_variables_by_hand():
    # W is 1 on the diagonal and 0.6 - 0.2 off it, and that is also the partial correlation.
    fit = free(S=pd.DataFrame([[1, 0, 0.6], [0, 2, 0], [0.6, 0, 1]], columns=list("abc"))).solve(
        0.2
    )
    assert_allclose(fit.covariance, [[1, 0, 0.4], [0, 2, 0], [0.4, 0, 1]])
    assert_allclose(fit.partial_correlations, [[1, 0, 0.4], [0, 1, 0], [0.4, 0, 1]])
    graph = fit.graph()
    assert (list(graph), list(graph.edges)) == (["a", "b", "c"], [("a", "c")])
    assert graph.edges["a", "c"] == pytest.approx({"partial_correlation": 0.4, "weight": 0.4})
    assert "1 edge among 3 variables" in repr(fit.summary())


def test_the_covariance_is_the_inverse_across_blocks():
    fit = graphical_lasso(np.kron(S, np.eye(40)), lam=0.1).solve()
    assert_allclose(fit.covariance @ fit.precision, np.eye(320), atol=1e-12)


@pytest.mark.parametrize("standardize", [False, True])
def test_the_likelihood_is_in_the_datas_units_and_matches_columns_by_name(standardize):
    fit = graphical_lasso(data=FRAME, lam=0.1, standardize=standardize).solve()
    scale = X.std(axis=0) if standardize else np.ones(P)
    law = multivariate_normal(X.mean(axis=0), np.linalg.inv(fit.precision) * np.outer(scale, scale))
    assert_allclose(fit.log_likelihood(FRAME.iloc[:5, ::-1]), law.logpdf(X[:5]))


def test_a_fit_is_a_snapshot_without_the_data():
    fit = graphical_lasso(data=X, lam=0.1).solve()
    stored = pickle.dumps(fit)
    fit.precision[:] = fit.sparse_precision.data[:] = 0
    assert len(stored) < X.nbytes / 4
    assert_array_equal(pickle.loads(stored).precision, fit.precision)


def test_a_model_can_be_sent_to_another_process():
    model = graphical_lasso(data=FRAME, lam=0.1, zeros=[(0, 1)])
    assert_array_equal(pickle.loads(pickle.dumps(model)).solve().precision, model.solve().precision)


def test_a_path_agrees_with_scikit_learn():
    path = free(S=S).path(n_lams=6, tol=1e-12)
    assert path.lams[0] == np.abs(np.triu(S, 1)).max()
    assert path.n_edges[0] == 0 < path.n_edges[1]
    for fit in [*path, path.at(0.5)]:
        assert_allclose(fit.precision, peer(S, fit.lam, **TIGHT)[1], atol=1e-5)


def test_a_relaxed_fit_is_the_likeliest_with_its_graph():
    model = graphical_lasso(S)
    kept, refit = model.path([0.4])[0].precision != 0, model.path([0.4], relax=1, tol=1e-12)[0]
    assert_array_equal(refit.precision != 0, kept)
    assert_allclose(refit.covariance[kept], S[kept], atol=1e-5)


def test_cross_validation_agrees_with_scikit_learn():
    folds = np.arange(N) % 3
    cv = free(data=X).cv(LAMS, folds, tol=1e-12)
    scores = [
        cross_val_score(GraphicalLasso(a, **TIGHT), X, cv=PredefinedSplit(folds)) for a in LAMS
    ]
    assert_allclose(cv.mean, -2 * np.mean(scores, axis=1), rtol=1e-6)
    assert cv.fit().lam == cv.lam_min == LAMS[np.mean(scores, axis=1).argmax()]


def test_a_fold_or_subsample_without_an_optimum_is_named():
    model = free(data=np.c_[X, np.eye(N)[0]])
    with pytest.raises(NoOptimumError, match=r"fold 0 held out.*variable 8"):
        model.cv(LAMS, np.arange(N) % 3)
    with pytest.raises(NoOptimumError, match=r"subsample \d.*variable 8"):
        model.stars(LAMS)


def test_the_extended_bic_follows_its_formula():
    expected = []
    for lam in LAMS:
        precision = peer(S, lam, **TIGHT)[1]
        edges = np.count_nonzero(np.triu(precision, 1))
        deviance = N * (np.sum(S * precision) - np.linalg.slogdet(precision)[1])
        expected.append(deviance + edges * (np.log(N) + 4 * 0.7 * np.log(P)))
    for model in free(data=X), free(S=S, n_samples=N):
        chosen = model.ebic(LAMS, gamma=0.7, tol=1e-12)
        assert_allclose(chosen.scores, expected, rtol=1e-6)
        assert chosen.fit().lam == chosen.lam == LAMS[np.argmin(expected)]
        assert model.path(LAMS).select("ebic", gamma=0.7).lam == chosen.lam


def test_stars_follows_its_definition_in_any_order():
    rng, lams = np.random.default_rng(3), [0.2, 2.5, 0.02, 0.45]
    draws = [np.cov(X[rng.choice(N, 173, replace=False)].T, bias=True) for _ in range(5)]
    shares = np.mean([[peer(C, lam, **TIGHT)[1] != 0 for lam in lams] for C in draws], axis=0)
    instability = (2 * shares * (1 - shares)).sum(axis=(1, 2)) / (P * (P - 1))
    chosen = free(data=X).stars(lams, threshold=0.1, subsamples=5, seed=3, tol=1e-12)
    assert_allclose(chosen.scores, instability)
    best = lams.index(min(a for a in lams if instability[np.array(lams) >= a].max() <= 0.1))
    assert chosen.fit().lam == chosen.lam == lams[best]
    assert_allclose(chosen.frequencies.toarray(), shares[best] - np.eye(P))


@pytest.mark.parametrize(
    ("choose", "message"),
    [
        (lambda model: model.ebic([2.0, 1.0]), "end of the grid"),
        (lambda model: model.stars([9.0, 8.0], subsamples=2), "end of the grid"),
        (lambda model: model.stars([0.03, 0.02], subsamples=2), "larger lams"),
    ],
)
def test_a_choice_at_the_end_of_the_grid_warns(choose, message):
    with pytest.warns(UserWarning, match=message):
        choose(free(data=X))


@pytest.mark.parametrize(
    ("choose", "message"),
    [
        (lambda: free(S=S).cv(), "data="),
        (lambda: free(S=S).stars(), "data="),
        (lambda: free(S=S).ebic(), "n_samples="),
        (lambda: free(data=X).ebic(gamma=-1), "gamma"),
        (lambda: free(data=X).stars(subsamples=1), "subsamples"),
        (lambda: free(data=X).stars(subsample_size=N), "subsample_size"),
        (lambda: free(data=FRAME).solve(0.1).plot(groups={"d": 1}), "no label"),
    ],
)
def test_what_a_rule_lacks_is_named(choose, message):
    with pytest.raises(ValueError, match=message):
        choose()


def drawn(plot, **options):
    ax = Figure().subplots()
    assert plot(ax=ax, **options) is ax
    ax.figure.draw_without_rendering()
    return ax


def test_the_graph_is_drawn_with_every_edge_and_names_as_text():
    fit = free(data=FRAME).solve(0.03)
    ax = drawn(fit.plot, groups=[r"$\no$"] * 4 + ["_rest"] * 4)
    assert [text.get_text() for text in ax.texts] == NAMES
    assert sum(len(c.get_segments()) for c in ax.collections[:2]) == fit.n_edges
    assert [t.get_text() for t in ax.get_legend().get_texts()][2:] == [r"$\no$", "_rest"]


def test_the_path_is_drawn_with_a_curve_for_each_edge():
    path = free(data=FRAME).path(LAMS)
    ends = sorted(line.get_ydata()[0] for line in drawn(path.plot).lines)
    assert_allclose(ends, np.sort(path[-1].partial_correlations[np.triu_indices(P, 1)]))
    assert len(drawn(path.plot, max_edges=3).lines) == 3


def test_an_empty_graph_and_a_criterion_are_drawn():
    path = free(data=X).path([9.0, 8.0])
    assert len(drawn(path[0].plot).texts) == P
    assert not drawn(path.plot).lines
    chosen = free(data=X).ebic(LAMS)
    assert_array_equal(drawn(chosen.plot).lines[0].get_ydata(), chosen.scores)
