"""Separate models in separate threads give what they give alone."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose
from threadpoolctl import threadpool_info, threadpool_limits

import cvxpen
from cvxpen.terms.design import Design
from cvxpen.terms.matrices import Stored
from tests.catalogue import DECLARATIONS, answer, data

pytestmark = pytest.mark.filterwarnings("ignore:The best cross-validated score is at the end")


@pytest.fixture(autouse=True)
def frequent_switches():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(interval)


def analyse(task):
    name, seed, solver = task
    X, y = data(seed=seed)
    model = DECLARATIONS[name](X, y)
    fits = [model.solve(0.1, solver=solver), *model.path([0.3, 0.03])]
    if name != "covariance_lasso":
        fits.append(model.cv([0.3, 0.03], folds=2).fit())
    return [answer(name, fit, X) for fit in fits]


def test_every_method_at_once():
    # Neighbours run together, so each method meets itself on other data, and another method.
    tasks = [(name, *rest) for name in DECLARATIONS for rest in enumerate(["auto", "conic"])]
    alone = list(map(analyse, tasks))
    with ThreadPoolExecutor(4) as pool:
        for task, found, expected in zip(tasks, pool.map(analyse, tasks), alone):
            assert_allclose(found, expected, rtol=0, atol=1e-12, err_msg=str(task))


def test_overlapping_cross_validations_give_blas_its_threads_back():
    def validate(seed):
        return cvxpen.lasso(*data(seed=seed)).cv(n_lams=3, folds=2 + seed)

    validate(0)  # loads every BLAS that will be used
    with threadpool_limits(2, "blas"):
        before = threadpool_info()
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(validate, range(8)))
        assert threadpool_info() == before


def test_threads_may_fetch_columns_of_one_design_at_once():
    class Slow(Stored):
        def take(self, columns):
            taken.extend(columns)
            time.sleep(0.01)
            return super().take(columns)

    X, taken, every = np.random.default_rng(0).standard_normal((5, 12)), [], np.arange(12)
    design = Design([Slow(X)], every, np.ones(12), 0 * every)
    with ThreadPoolExecutor(4) as pool:
        fetched = list(pool.map(design.columns, [every] * 4))
    assert sorted(taken) == every.tolist()
    for columns in fetched:
        assert (columns.explicit(every, 5).toarray() == X).all()
