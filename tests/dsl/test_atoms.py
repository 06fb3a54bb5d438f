import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose

from cvxpen.dsl.atoms import GroupNorms, Product
from cvxpen.terms.matrices import Picked, Stored


def test_atoms_have_the_value_gradient_and_expansion_of_their_stock_forms(base):
    (X, y), x, columns = base, cp.Variable(4), np.array([0, 3, 3, 5])
    members, starts = np.array([2, 0, 1, 3]), np.array([0, 3, 4])
    ours = cp.sum_squares(Product(x, Picked(Stored(X), columns)) - y) + cp.sum(
        GroupNorms(x, members, starts)
    )
    stock = cp.sum_squares(X[:, columns] @ x - y) + cp.norm(x[:3]) + cp.abs(x[3])
    x.value = np.array([1.0, -2, 0.5, 3])
    assert ours.value == pytest.approx(stock.value)
    assert_allclose(ours.grad[x].toarray(), stock.grad[x].toarray())
    assert cp.Problem(cp.Minimize(ours)).solve() == pytest.approx(
        cp.Problem(cp.Minimize(stock)).solve()
    )


def test_norms_over_different_groups_are_not_merged():
    x, members = cp.Variable(3), np.arange(3)
    first, second = (cp.sum(GroupNorms(x, members, np.array([0, cut, 3]))) for cut in (1, 2))
    assert cp.Problem(cp.Minimize(first + second), [x == [3, 4, 0]]).solve() == pytest.approx(7 + 5)
