"""Matrix predictors and several views, as people write them, are read without copying X."""

import cvxpy as cp
import numpy as np
import pytest

import cvxpen
from tests.responses import draw

X, LABELS, _ = draw("multinomial")
Y, ONE_HOT, Z = draw("responses")[1], np.eye(3)[LABELS], draw("gaussian", seed=1)[0][:, :4]


def classes_by_row(B):
    scores = B.T @ X.T + cp.Variable((3, 1))
    return cp.sum(cp.log_sum_exp(scores, axis=0)) - cp.sum(cp.multiply(ONE_HOT.T, scores))


def one_class_at_a_time(B):
    c = cp.Variable(3)
    scores = cp.vstack([X @ B[:, k] + c[k] for k in range(3)]).T
    return cp.sum(cp.log_sum_exp(scores, axis=1)) - cp.sum(cp.multiply(ONE_HOT, scores))


def one_row_at_a_time(B):
    scores = X @ B
    return sum(cp.log_sum_exp(scores[i]) - scores[i, k] for i, k in enumerate(LABELS))


def smoothed_labels(B):
    return cp.sum(cp.log_sum_exp(X @ B, axis=1)) - cp.vdot(0.7 * ONE_HOT + 0.1, X @ B)


def transposed_responses(B):
    return cp.sum_squares(B.T @ X.T - Y.T)


def one_response_at_a_time(B):
    return sum(cp.sum_squares(X @ B[:, k] + cp.Variable() - Y[:, k]) for k in range(3))


def shifted_coefficients(B):
    return cp.sum_squares(X @ (B + np.arange(18).reshape(6, 3) / 9) - Y)


def robust_responses(B):
    return cp.sum(cp.huber(cp.multiply(np.linspace(-2, 3, 120).reshape(40, 3), X @ B - Y), 1.5))


def several_labels(B):
    return cp.sum(cp.logistic(X @ B) - cp.multiply(ONE_HOT, X @ B))


@pytest.mark.parametrize(
    "loss",
    [
        classes_by_row,
        one_class_at_a_time,
        one_row_at_a_time,
        smoothed_labels,
        transposed_responses,
        one_response_at_a_time,
        shifted_coefficients,
        robust_responses,
        several_labels,
    ],
)
def test_a_matrix_predictor_becomes_blocks(loss):
    B = cp.Variable((6, 3))
    problem = cp.Problem(cp.Minimize(loss(B) + 3 * cp.mixed_norm(B, 2, 1)))
    assert "of 3 responses on 40 x 6" in cvxpen.explain(problem)
    assert_solved(problem)


def test_a_reference_class_and_a_shared_intercept_are_solved_as_written():
    B = cp.Variable((6, 3))
    scores = cp.hstack([np.zeros((40, 1)), X @ B[:, 1:] + cp.Variable()])
    loss = cp.sum(cp.log_sum_exp(scores, axis=1)) - cp.sum(cp.multiply(ONE_HOT, scores))
    assert_solved(cp.Problem(cp.Minimize(loss / 40 + cp.norm1(B) / 20)))


def test_a_linear_term_can_hold_every_class_of_a_feature_away_from_zero():
    B = cp.Variable((6, 3))
    loss = cp.sum(cp.log_sum_exp(X @ B, axis=1)) - cp.sum(cp.multiply(ONE_HOT, X @ B))
    penalty = cp.norm1(B) / 20 + cp.sum_squares(B - 2) / 10
    assert_solved(cp.Problem(cp.Minimize(loss / 40 + penalty)))
    assert (B.value > 0.1).all()


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_views_become_blocks(family):
    u, v, y = cp.Variable(6), cp.Variable(4), ONE_HOT[:, 0]
    eta = X @ u + 2 * (Z @ v) + cp.Variable()
    loss = cp.sum_squares(y - eta) if family == "gaussian" else cp.sum(cp.logistic(eta)) - y @ eta
    agreement = 0.2 * cp.sum_squares(X @ u - Z @ v)
    problem = cp.Problem(cp.Minimize(loss + agreement + cp.norm1(u) + cp.norm1(v)))
    assert "contrasts, on 40 x 6 and 40 x 4" in cvxpen.explain(problem)
    assert_solved(problem)


def assert_solved(problem):
    solution = cvxpen.solve(problem, solver="fast", tol=1e-9)
    assert solution.certificate.ok and solution.certificate.kind == "gap"
    assert solution.value == pytest.approx(problem.objective.value, rel=1e-12)
    assert solution.value == pytest.approx(problem.solve(solver="CLARABEL"), rel=1e-6)
