"""The factor of the Hessian in the groups' lengths, with several responses."""

import numpy as np
import pytest
import scipy.sparse as sp
from numba import njit
from numpy.testing import assert_allclose

import cvxpen
from cvxpen.solvers.working_set.cholesky import carry, empty_factor
from cvxpen.solvers.working_set.face import LENGTHS, find_face
from cvxpen.solvers.working_set.preconditioner import extend
from cvxpen.solvers.working_set.room import HIGH, LOW, make_room
from cvxpen.terms.points import predict


@njit
def factorise(problem, point, room, factor):
    (loss, _, columns, penalty), vectors = problem, room.by_coordinate
    predict(problem, point)
    box = vectors[LOW], vectors[HIGH]
    count = find_face(room.face, columns, penalty, point.x, *box, LENGTHS, 1.0, 0.0)
    for k in range(count):
        factor.keys[k] = room.face.keys[k]
    extend(factor, loss, columns, point.local, room, count)
    return count


@pytest.mark.parametrize("form", [np.asarray, sp.csc_array])
@pytest.mark.parametrize("features_to_a_group", [1, 2])
def test_the_factor_is_that_of_the_hessian(form, features_to_a_group):
    rng, n = np.random.default_rng(0), 400
    X = form(rng.standard_normal((n, 40)) * (rng.random((n, 40)) < 0.2))
    weights, groups = rng.uniform(0.5, 2, n), np.arange(40) // features_to_a_group
    options = {"groups": groups, "sample_weight": weights, "standardize": True}
    model = cvxpen.group_lasso(X, rng.standard_normal((n, 3)), **options)
    regression = model._compile("fast").program.regression
    coordinates, problem = regression.restrict(np.arange(regression.features.count))
    (point, room), size = make_room(problem), len(coordinates)
    point.x[:] = rng.standard_normal(size)
    factor = carry(empty_factor(3 * n), coordinates, size)
    count = factorise(problem, point, room, factor)
    assert room.face.stacked == (features_to_a_group == 1)

    directions = np.zeros((size, count))
    for k, (start, stop) in enumerate(zip(problem.penalty.starts, problem.penalty.starts[1:])):
        part = point.x[start:stop]
        directions[start:stop, k] = part / np.linalg.norm(part) if len(part) > 1 else 1.0
    changes = problem.columns.explicit(np.arange(size), 3 * n) @ directions
    lower = np.zeros((count, count))
    lower[np.tril_indices(count)] = factor.packed[: count * (count + 1) // 2]
    assert_allclose(lower @ lower.T, changes.T * problem.loss.weights @ changes, atol=1e-12)
