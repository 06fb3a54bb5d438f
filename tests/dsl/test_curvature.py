import cvxpy as cp
import numpy as np

from cvxpen.dsl.curvature import is_dcp

UNARY = [cp.abs, cp.square, cp.sqrt, cp.exp, cp.log, cp.pos, cp.neg, cp.huber, cp.entr]
UNARY += [lambda x: -x, lambda x: 2 * x, lambda x: x / -3, lambda x: x**0, lambda x: x[::-1]]
BINARY = [cp.maximum, cp.minimum, cp.multiply, cp.rel_entr, lambda a, b: a + b, lambda a, b: a - b]


def tree(rng, depth):
    if depth == 0:
        leaves = [cp.Variable(2), cp.Variable(2, nonneg=True), cp.Variable(2, nonpos=True)]
        leaves += [cp.Constant([1.0, 2.0]), cp.Parameter(2), cp.Parameter(2, nonneg=True)]
        return leaves[rng.integers(len(leaves))]
    if rng.random() < 0.6:
        return rng.choice(UNARY)(tree(rng, depth - 1))
    return rng.choice(BINARY)(tree(rng, depth - 1), tree(rng, rng.integers(depth)))


def test_the_verdict_is_cvxpys():
    rng, verdicts = np.random.default_rng(0), []
    for _ in range(1000):
        objective = rng.choice([cp.Minimize, cp.Maximize])(cp.sum(tree(rng, rng.integers(1, 5))))
        problem = cp.Problem(objective, [tree(rng, 1) <= 1] * rng.integers(2))
        verdicts.append(is_dcp(problem))
        assert verdicts[-1] == problem.is_dcp(), problem
    assert 0.2 < np.mean(verdicts) < 0.8


def test_a_node_with_a_rule_of_its_own_is_asked():
    x = cp.Variable()
    fence = cp.transforms.indicator([x >= 0])
    assert is_dcp(cp.Problem(cp.Minimize(x + fence)))
    assert not is_dcp(cp.Problem(cp.Minimize(x - fence)))
