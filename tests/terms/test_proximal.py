import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from cvxpen.terms.proximal.chain import Chain
from cvxpen.terms.proximal.composed import Composed, Stage, may_follow
from cvxpen.terms.proximal.entrywise import Bounds, Kinks
from cvxpen.terms.proximal.groups import EuclideanNorms, MaximumNorms
from cvxpen.terms.proximal.sets import Ball, Simplex
from cvxpen.terms.proximal.sorted import SortedNorm
from cvxpen.terms.proximal.spectral import SpectralNorm

P = 8
ONES, FALLING = np.ones(P), np.linspace(0.9, 0.1, P)
LINKS = np.array([0.3, 0.6, 0.1, 0.0, 0.4, 0.4, 0.8, 0.0])


def runs(kind, order, size):
    function = kind(np.full(P // size, 0.5), np.arange(0, P + 1, size))
    return function, lambda x: 0.5 * sum(cp.norm(x[j : j + size], order) for j in range(0, P, size))


def box(lower, upper):
    return Bounds(np.array([lower * ONES, upper * ONES])), lambda x: [x >= lower, x <= upper]


# Each function, and the same in CVXPY: an expression, or a list of constraints.
FUNCTIONS = {
    "chain": (
        Chain(np.array([LINKS, 0 * ONES, 0 * ONES])),
        lambda x: LINKS[:-1] @ cp.abs(cp.diff(x)),
    ),
    "l1": (Kinks(np.full((2, P), 0.3)), lambda x: 0.3 * cp.norm1(x)),
    "pinball": (Kinks(np.array([FALLING, ONES])), lambda x: FALLING @ cp.neg(x) + sum(cp.pos(x))),
    "signs": box(0, np.inf),
    "box": box(-0.4, 0.7),
    "far box": box(0.2, 0.9),
    "l2 pairs": runs(EuclideanNorms, 2, 2),
    "l2 fours": runs(EuclideanNorms, 2, 4),
    "linf pairs": runs(MaximumNorms, "inf", 2),
    "linf fours": runs(MaximumNorms, "inf", 4),
    "sorted": (SortedNorm(FALLING), lambda x: cp.dotsort(cp.abs(x), FALLING)),
    "nuclear": (SpectralNorm(ONES[:2], (2, 4)), lambda x: cp.normNuc(x.reshape((2, 4), order="C"))),
    "ball": (Ball(np.float64(1.2), Kinks(np.ones((2, P)))), lambda x: [cp.norm1(x) <= 1.2]),
    "simplex": (Simplex(np.float64(2)), lambda x: [x >= 0, cp.sum(x) == 2]),
}
seeds = st.integers(0, 10**6)


def stage(name):
    return Stage(FUNCTIONS[name][0], np.arange(P))


def draw(seed):
    z = 1.5 * np.random.default_rng(seed).standard_normal(P)
    return z.round() if seed % 3 == 0 else z  # with ties and zeros


def clarabel_prox(names, z, kept=None):
    x = cp.Variable(P)
    parts = [FUNCTIONS[name][1](x) for name in names]
    constraints = [c for part in parts if isinstance(part, list) for c in part]
    constraints += [] if kept is None else [x[~kept] == 0]
    objective = (
        sum(part for part in parts if not isinstance(part, list)) + cp.sum_squares(x - z) / 2
    )
    cp.Problem(cp.Minimize(objective), constraints).solve(cp.CLARABEL)
    return x.value


@pytest.mark.parametrize("name", FUNCTIONS)
@settings(derandomize=True, deadline=None, max_examples=5)
@given(seed=seeds)
def test_a_prox_is_clarabels(name, seed):
    z = draw(seed)
    assert_allclose(FUNCTIONS[name][0].prox(z, 1.0), clarabel_prox([name], z), atol=3e-4)


@pytest.mark.parametrize("first", FUNCTIONS)
def test_every_composition_that_is_allowed_is_the_prox_of_the_sum(first):
    for k, second in enumerate(FUNCTIONS):
        if may_follow(stage(first), stage(second), P):
            z, composed = draw(3 * k + 1), Composed.of([stage(first), stage(second)], P)
            expected = clarabel_prox([first, second], z)
            assert_allclose(composed.prox(z, 1.0), expected, atol=3e-4, err_msg=second)


@pytest.mark.parametrize(
    ("first", "second"),
    [("chain", "pinball"), ("l2 fours", "l2 pairs"), ("l2 pairs", "linf fours"), ("l1", "nuclear")],
)
def test_compositions_that_are_refused_would_be_wrong(first, second):
    assert not may_follow(stage(first), stage(second), P)
    composed = Composed.of([stage(first), stage(second)], P)
    errors = [
        composed.prox(z, 1.0) - clarabel_prox([first, second], z) for z in map(draw, range(4))
    ]
    assert np.abs(errors).max() > 1e-2


@pytest.mark.parametrize("names", [["chain", "l1"], ["sorted"], ["l1", "linf fours"], ["ball"]])
@settings(derandomize=True, deadline=None, max_examples=8)
@given(seed=seeds)
def test_a_restriction_holds_the_other_entries_at_zero(names, seed):
    z, kept = draw(seed), np.random.default_rng(seed).permutation(P) < 5
    restricted = Composed.of([stage(name) for name in names], P).restricted(kept)
    assert_allclose(restricted.prox(z[kept], 1.0), clarabel_prox(names, z, kept)[kept], atol=3e-4)


@pytest.mark.parametrize(
    "names",
    [["chain", "l1"], ["l2 pairs", "l2 fours"], ["signs", "sorted"], ["nuclear"], ["sorted"]],
)
def test_the_gauge_is_the_dual_norm(names):
    v, x = draw(1), cp.Variable(P)
    parts = [FUNCTIONS[name][1](x) for name in names]
    constraints = [c for part in parts if isinstance(part, list) for c in part]
    constraints.append(sum(part for part in parts if not isinstance(part, list)) <= 1)
    expected = cp.Problem(cp.Maximize(v @ x), constraints).solve(cp.CLARABEL)
    assert Composed.of([stage(n) for n in names], P).gauge(v) == pytest.approx(expected, rel=1e-6)


def test_the_sorted_prox_of_a_long_vector_is_isotonic_regression():
    from scipy.optimize import isotonic_regression

    z, weights = np.random.default_rng(0).standard_normal(3000), np.linspace(3, 1, 3000)
    order = np.argsort(-np.abs(z))
    levels = isotonic_regression(np.abs(z)[order] - 0.6 * weights, increasing=False).x.clip(0)
    assert_allclose(SortedNorm(weights).prox(z, 0.6)[order], levels * np.sign(z[order]), atol=1e-12)
