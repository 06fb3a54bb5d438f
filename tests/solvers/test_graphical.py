import numpy as np
import pytest
import scipy.linalg
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from threadpoolctl import threadpool_limits

from cvxpen.errors import NoOptimumError
from cvxpen.solvers.graphical import GraphicalSolver
from cvxpen.solvers.settings import Settings
from cvxpen.terms.graphical import Graphical, Stack
from tests.graphs import INDEFINITE, correlation, objective, off_diagonal, optimum, violation


def numbers(S, penalty):
    return Graphical(S, S.diagonal() + penalty.diagonal(), penalty, np.arange(len(S)))


def solve(S, penalty, tol=1e-12, solver=None, **limits):
    solution = (solver or GraphicalSolver(Settings(tol, **limits))).solve(numbers(S, penalty))
    assert solution.evidence.certificate(tol).ok
    precision = solution.precision.toarray()
    assert_array_equal(precision, precision.T)
    assert solution.evidence.objective == pytest.approx(objective(S, penalty, precision), abs=1e-6)
    return solution, precision


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    seed=st.integers(0, 10**6),
    n=st.sampled_from([3, 10, 100]),
    p=st.integers(2, 40),
    corr=st.sampled_from([0, 0.6, 0.99]),
    lam=st.sampled_from([0.003, 0.05, 0.4]),
    forced=st.sampled_from([0, 0.2, 0.9]),
    spread=st.sampled_from([0, 30]),
)
def test_the_optimality_conditions_hold(seed, n, p, corr, lam, forced, spread):
    rng = np.random.default_rng(seed)
    penalty = np.triu(np.where(rng.random((p, p)) < forced, np.inf, rng.uniform(lam, 2 * lam)), 1)
    units = 10 ** rng.uniform(-spread, spread, p)
    S, penalty = correlation(seed, n, p, corr), penalty + penalty.T
    scaled = solve(S * np.outer(units, units), penalty * np.outer(units, units))[1]
    assert violation(S, penalty, scaled * np.outer(units, units)) < 1e-5
    assert not scaled[np.isinf(penalty)].any()


def test_a_long_cycle_of_strong_correlations_needs_few_sweeps():
    p = 100
    distance = np.abs(np.subtract.outer(np.arange(p), np.arange(p)))
    S, penalty = correlation(0, 500, p, 0.99), np.where(np.isin(distance, (0, 1, 99)), 0, np.inf)
    precision = solve(S, penalty, max_iter=200)[1]  # Sweeps alone take about 2,000.
    assert violation(S, penalty, precision) < 1e-6


def test_a_tree_has_its_closed_form():
    p = 12
    S, chain = correlation(1, 50, p), np.abs(np.subtract.outer(np.arange(p), np.arange(p))) <= 1
    expected = -np.diag(np.r_[0, 1 / S.diagonal()[1:-1], 0])
    for k in range(p - 1):
        expected[k : k + 2, k : k + 2] += np.linalg.inv(S[k : k + 2, k : k + 2])
    assert_allclose(solve(S, np.where(chain, 0, np.inf))[1], expected, atol=1e-5)


def test_an_indefinite_matrix_is_solved_exactly_when_the_penalty_can_repair_it():
    rng = np.random.default_rng(0)
    noise = np.triu(rng.uniform(-0.6, 0.6, (8, 8)), 1)
    S = correlation(0, 5, 8) + noise + noise.T
    assert np.linalg.eigvalsh(S)[0] < -0.5
    penalty = off_diagonal(0.5, 8)
    assert solve(S, penalty)[0].evidence.objective == pytest.approx(optimum(S, penalty), abs=1e-6)
    with pytest.raises(NoOptimumError, match="not positive semidefinite"):
        solve(S, off_diagonal(0.05, 8))


def test_the_edge_of_existence():
    precision = solve(INDEFINITE, off_diagonal(0.400001, 3))[1]
    # W has 0.499999 for each 0.9, so its least eigenvalue is 2e-6.
    assert np.linalg.eigvalsh(precision)[-1] == pytest.approx(5e5, rel=1e-4)
    with pytest.raises(NoOptimumError, match="singular"):
        solve(INDEFINITE, off_diagonal(0.4, 3))


def test_an_unpenalised_clique_larger_than_the_rank_is_named():
    S, penalty = correlation(0, 4, 20, corr=0, factor=0), off_diagonal(0.2, 20)
    penalty[5:9, 5:9] = 0
    with pytest.raises(NoOptimumError, match=r"singular.*among variables 5, 6, 7, 8\."):
        solve(S, penalty)


@pytest.mark.parametrize("threads", [1, 2])
def test_components_are_solved_apart(threads):
    parts = [correlation(k, 100, size) for k, size in enumerate([160, 150, 1, 2] + [9] * 20)]
    order = np.random.default_rng(0).permutation(493)
    S, penalty = scipy.linalg.block_diag(*parts)[np.ix_(order, order)], np.full((493, 493), 0.2)
    with threadpool_limits(threads):
        solution, precision = solve(S, penalty, 1e-10)
    assert max(map(len, solution.blocks)) == 160
    assert violation(S, penalty, precision) < 1e-4


def test_an_error_in_one_thread_reaches_the_caller():
    S = scipy.linalg.block_diag(correlation(0, 300, 150), correlation(1, 20, 150))
    with threadpool_limits(2), pytest.raises(NoOptimumError, match="singular"):
        solve(S, np.zeros((300, 300)))


@pytest.mark.parametrize("lams", [(0.62, 0.5, 0.42, 0.35), (0.35, 0.62)])
def test_warm_starts_survive_blocks_that_join_and_split(lams):
    S, solver, largest = correlation(0, 200, 400), GraphicalSolver(Settings(1e-12)), set()
    for lam in lams:
        solution, precision = solve(S, off_diagonal(lam, 400), solver=solver)
        assert violation(S, off_diagonal(lam, 400), precision) < 1e-5
        largest.add(len(solution.blocks[0]))
    assert min(largest) < 200 < max(largest)


def test_a_warm_start_saves_sweeps():
    S, penalty = correlation(0, 10, 60), off_diagonal(0.02, 60)
    solve(S, 1.05 * penalty, 1e-6, nearby := GraphicalSolver(Settings()))
    assert solve(S, penalty, 1e-6, nearby)[0].sweeps < solve(S, penalty, 1e-6)[0].sweeps


def follow(S, weights, lams, **options):
    def along(lams):
        penalty = lams[:, None, None] * weights
        return Stack.of(S, S.diagonal() + penalty.diagonal(0, 1, 2), penalty, np.arange(len(S)))

    return list(GraphicalSolver(Settings(**options)).follow(along, lams))


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    seed=st.integers(0, 10**6),
    n=st.sampled_from([4, 100]),
    p=st.sampled_from([2, 9, 16, 33, 70]),
    corr=st.sampled_from([0, 0.6, 0.99]),
    tol=st.sampled_from([1e-6, 1e-11]),
    even=st.booleans(),
)
def test_each_point_of_a_fine_path_is_optimal(seed, n, p, corr, tol, even):
    rng = np.random.default_rng(seed)
    weights = np.triu(np.where(rng.random((p, p)) < 0.1, np.inf, rng.uniform(1, 2, (p, p))), 1)
    steps = np.full(45, 0.08) if even else rng.exponential(0.08, 45)
    S, weights, lams = correlation(seed, n, p, corr), weights + weights.T, np.exp(-steps.cumsum())
    for lam, found in zip(lams, follow(S, weights, lams, tol=tol), strict=True):
        precision = found.precision.toarray()
        assert_array_equal(precision, precision.T)
        assert found.evidence.certificate(tol).ok
        assert found.evidence.objective == pytest.approx(objective(S, lam * weights, precision))
        assert violation(S, lam * weights, precision) < 10 * tol**0.5


def test_a_path_stops_where_its_optimum_does():
    with pytest.raises(NoOptimumError, match="not positive semidefinite"):
        follow(INDEFINITE, off_diagonal(1.0, 3), np.geomspace(0.8, 0.3, 40))


def test_no_lam_of_a_path_takes_more_sweeps_than_allowed():
    path = follow(
        correlation(0, 50, 12), off_diagonal(1.0, 12), np.geomspace(1, 0.01, 80), max_iter=1
    )
    assert max(found.sweeps for found in path) == 1


@pytest.mark.parametrize("limit", [{"max_iter": 1}, {"max_time": 0}])
def test_a_solve_cut_short_is_definite_and_says_how_far_it_is(limit):
    S, penalty = correlation(0, 6, 10, 0.9), off_diagonal(0.02, 10)
    solution = GraphicalSolver(Settings(**limit)).solve(numbers(S, penalty))
    excess = objective(S, penalty, solution.precision.toarray()) - optimum(S, penalty)
    assert not solution.evidence.certificate(1e-6).ok
    assert excess <= solution.evidence.gap < np.inf
