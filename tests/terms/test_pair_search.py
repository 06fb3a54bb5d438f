import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import cvxpen
from cvxpen.terms.pairs import latent, search, variates
from tests import interactions as oracle


@settings(max_examples=30, derandomize=True, deadline=None)
@given(
    seed=st.integers(0, 10**6),
    kind=st.sampled_from(["strong", "weak", "continuous", "mixed", "candidates"]),
    binary=st.booleans(),
)
def test_a_scan_bounds_every_group_outside_and_names_the_hardest(seed, kind, binary):
    rng, levels = np.random.default_rng(seed), [2, 3, 5] * 2 * (kind in ("mixed", "candidates"))
    X, y = oracle.simulate(seed, 30, 22, levels)
    if binary:  # copies of a balanced column tie, and their products are constant
        X[:, -6:] = (np.arange(30) % 2)[:, None]
    if kind in ("strong", "weak"):
        model = cvxpen.hiernet(X, y, hierarchy=kind, diagonal=True)
    else:
        candidates = [1, 4, 9, 20] if kind == "candidates" else None
        model = cvxpen.glinternet(X, y, categorical=range(len(levels)), candidates=candidates)
    features = model._compile("fast").program.regression.features
    _, columns, penalty = features.restrict(np.arange(features.count))
    A = columns.explicit(np.arange(features.size), 30).toarray()
    costs = (penalty.weight[:, 1] + penalty.l1[penalty.starts[:-1], 1])[1:]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(search, "_SHORTEST_LIST", 4)
        patch.setattr(latent, "_CELLS_AT_ONCE", 20)
        patch.setattr(variates, "_TILE_ROWS", 5)
        residual = y.copy()
        for _ in range(4):
            residuals = residual + rng.normal(0, 0.1, (3, 30)).cumsum(axis=0)
            residuals -= residuals.mean(axis=1, keepdims=True)
            squares = np.add.reduceat((residuals @ A) ** 2, penalty.starts[:-1], axis=1)
            pulls, residual = np.sqrt(squares[:, 1:]) / costs, residuals[-1]
            lams = pulls.max(axis=1) * rng.uniform(0.7, 1.1)
            gauges = pulls / lams[:, None]
            inside = np.sort(gauges[0].argsort()[-rng.integers(1, 6) :])
            scan = features.scan(residuals, lams, np.append(0, 1 + inside), 3)
            outside = np.delete(gauges, inside, axis=1).max(axis=1)
            assert (scan.outside >= outside - 1e-12).all()
            assert (scan.outside <= np.maximum(outside, 1) + 1e-12).all()
            assert_allclose(scan.gauges, gauges.max(axis=0)[scan.groups - 1])
            assert scan.gauges.max() >= min(gauges.max(), 1) - 1e-12


@pytest.mark.parametrize("method", [cvxpen.hiernet, cvxpen.glinternet])
def test_the_lazy_matrices_agree_with_their_own_columns(method):
    X, y = oracle.simulate(0, 20, 4, [3, 2])
    model = method(X, y, **({"categorical": [0, 1]} if method is cvxpen.glinternet else {}))
    rng, problem = np.random.default_rng(0), model.problem
    model.lam.value = 0.3
    point = {v: v.project(rng.standard_normal(v.shape)) for v in problem.variables()}
    step = {v: v.project(rng.standard_normal(v.shape)) for v in problem.variables()}

    def value_at(t):
        for variable in point:
            variable.value = point[variable] + t * step[variable]
        return problem.objective.value

    slope = (value_at(1e-6) - value_at(-1e-6)) / 2e-6
    gradients = problem.objective.expr.grad
    flat = {v: np.ravel(g.toarray() if hasattr(g, "toarray") else g) for v, g in gradients.items()}
    assert sum(flat[v] @ np.ravel(step[v], order="F") for v in point) == pytest.approx(slope, 1e-4)

    for node in cvxpen.dsl.trees.nodes(problem.objective):
        if matrix := getattr(node, "matrix", None):
            rows = rng.standard_normal((2, 20))
            assert_allclose(matrix.correlate(rows), rows @ matrix.explicit(), atol=1e-12)
