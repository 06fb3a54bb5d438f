"""On pure noise, with far more columns than rows, no cross-validated error may beat the null's."""

import numpy as np
import pytest

import cvxpen

pytestmark = pytest.mark.filterwarnings("ignore:The best cross-validated score")

N, P = 60, 600
CHANCE = 0.05  # the gain that picking the best of a few lams can give by luck
METHODS = {
    "lasso": lambda X, y, **o: cvxpen.lasso(X, y, standardize=True, **o),
    "elastic_net": cvxpen.elastic_net,
    "group_lasso": lambda X, y, **o: cvxpen.group_lasso(X, y, groups=np.arange(P) // 3, **o),
    "cooperative": lambda X, y, **o: cvxpen.cooperative(np.split(X, 2, axis=1), y, **o),
    "unilasso": cvxpen.unilasso,
    "unilasso without loo": lambda X, y, **o: cvxpen.unilasso(X, y, loo=False, **o),
    "pretrained_lasso": lambda X, y, **o: cvxpen.pretrained_lasso(
        X,
        y,
        sample_groups=np.arange(N) % 2,
        pretrain=0,
        lam_overall=0.1,
        foldid=np.arange(N) % 3,
        **o,
    ),
}
OTHERS = [("unilasso", "binomial"), ("unilasso", "cox"), ("pretrained_lasso", "binomial")]


def gain(declare, family, seed, **options):
    """How far the best held-out deviance is below the null model's, as a share of that."""
    rng = np.random.default_rng(seed)
    X, y = rng.standard_normal((N, P)), rng.standard_normal(N)
    y = {"gaussian": y, "binomial": y > 0, "cox": np.c_[np.exp(y), np.ones(N)]}[family]
    best = declare(X, y, family=family).cv(None, 4, 0, 6, 0.2, **options).mean.min()
    null = cvxpen.lasso(np.zeros((N, 1)), y, family=family).cv([1.0], 4).mean[0]
    return 1 - best / null


@pytest.mark.parametrize(("method", "family"), [(name, "gaussian") for name in METHODS] + OTHERS)
def test_no_method_finds_a_signal(method, family):
    assert np.mean([gain(METHODS[method], family, seed) for seed in range(4)]) < CHANCE


def test_nor_does_a_relaxed_fit():
    assert np.mean([gain(cvxpen.lasso, "gaussian", seed, relax=1) for seed in range(4)]) < CHANCE


def test_the_check_would_catch_a_leak():
    def screened(X, y, **options):
        return cvxpen.lasso(X[:, np.abs(y @ X).argsort()[-20:]], y, **options)

    assert np.mean([gain(screened, "gaussian", seed) for seed in range(4)]) > 4 * CHANCE
