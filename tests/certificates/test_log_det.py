from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cvxpen.certificates.log_det import assess, assess_block
from cvxpen.terms.blocks import log_det
from cvxpen.terms.graphical import Graphical
from cvxpen.terms.packed import Packed
from tests.graphs import correlation, objective

LAM = 0.1


@cache
def planted(p=12):
    """A problem built around its own optimum, from the optimality conditions."""
    rng = np.random.default_rng(0)
    edges = np.triu(rng.normal(0, 0.3, (p, p)) * (rng.random((p, p)) < 3 / p), 1)
    precision = edges + edges.T
    precision += (0.2 - np.linalg.eigvalsh(precision)[0]) * np.eye(p)
    inside = np.triu(rng.uniform(-1, 1, (p, p)), 1)
    S = np.linalg.inv(precision) - LAM * np.where(precision, np.sign(precision), inside + inside.T)
    return Graphical(S, S.diagonal() + LAM, np.full((1, p), LAM), np.arange(p)), precision


def excess(candidate):
    problem, best = planted(len(candidate))
    return objective(problem.S, LAM, candidate) - objective(problem.S, LAM, best)


def test_the_optimum_has_no_gap():
    problem, best = planted()
    evidence = assess(problem, Packed.of(best))
    assert evidence.gap < 1e-25
    assert evidence.objective == pytest.approx(objective(problem.S, LAM, best))


@settings(derandomize=True, deadline=None, max_examples=80)
@given(st.integers(0, 10**6), st.floats(-5, -1.8), st.booleans(), st.floats(-8, 1))
def test_the_gap_is_an_upper_bound_whatever_the_witness(seed, error, dense, lie):
    (problem, best), rng = planted(), np.random.default_rng(seed)
    noise = 10**error * rng.standard_normal(best.shape) * (dense | (best != 0))
    candidate = best + noise + noise.T
    witness = np.linalg.inv(best) + 10**lie * rng.standard_normal(best.shape)
    assert assess_block(problem, Packed.of(candidate), witness).gap >= excess(candidate) - 1e-13
    assert assess(problem, Packed.of(candidate)).gap >= excess(candidate) - 1e-13


@pytest.mark.parametrize("factor", [1.001, 1.02, 3])
def test_a_multiple_of_the_optimum_is_refused_with_a_tight_gap(factor):
    problem, best = planted()
    evidence = assess_block(problem, Packed.of(factor * best), np.linalg.inv(best))
    assert not evidence.certificate(1e-7).ok
    assert excess(factor * best) - 1e-12 <= evidence.gap <= 1.1 * excess(factor * best)


@pytest.mark.parametrize("p", [12, 64, 150])
def test_the_residual_is_summed_over_every_tile(p):
    problem, best = planted(p)
    candidate = best * (1 + 0.01 * np.cos(np.add.outer(np.arange(p), np.arange(p))))
    W = np.linalg.inv(best)
    R = candidate @ W - np.eye(p)
    evidence = assess_block(problem, Packed.of(candidate), W)
    assert evidence.squared_residual == pytest.approx(np.trace(R @ R))


def test_a_better_point_makes_the_gap_exact():
    problem, best = planted()
    candidate = best + 1e-4  # No zeros, as from an interior-point method.
    evidence = assess(problem, Packed.of(candidate)).against(assess(problem, Packed.of(best)))
    assert evidence.gap == pytest.approx(excess(candidate))


@pytest.mark.parametrize("spoil", [np.negative, lambda T: T - np.eye(12), lambda T: T * np.nan])
def test_a_matrix_that_is_not_positive_definite_is_refused(spoil):
    problem, best = planted()
    assert assess(problem, Packed.of(spoil(best))).gap == np.inf


def test_blocks_that_the_data_link_are_not_judged_apart():
    S = correlation(0, 500, 300)
    problem = Graphical(S, S.diagonal() + LAM, np.full((1, 300), LAM), np.arange(300))
    assert not assess(problem, Packed.of(np.diag(1 / problem.variances))).certificate(1e-3).ok


def test_the_sparse_determinant_agrees_with_the_dense_one():
    matrix = planted(600)[1]
    assert log_det(Packed.of(matrix)) == pytest.approx(np.linalg.slogdet(matrix)[1])
    assert log_det(Packed.of(matrix - 0.201 * np.eye(600))) == -np.inf
