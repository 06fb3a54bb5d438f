"""Pickles and copies behave as their originals, and stored results hold no training data."""

import copy
import gc
import pickle
import subprocess
import sys
import weakref
from pathlib import Path

import cvxpy as cp
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import Lasso

import cvxpen
from tests.catalogue import DECLARATIONS, answer, data

pytestmark = pytest.mark.filterwarnings("ignore:The best cross-validated score is at the end")

X, y = data()
NEW, LAMS = data(7, seed=1)[0], [0.2, 0.05]


def pickled(value):
    return pickle.loads(pickle.dumps(value))


every_method = pytest.mark.parametrize("name", DECLARATIONS)
every_duplicate = pytest.mark.parametrize("duplicate", [pickled, copy.deepcopy, copy.copy])


@every_method
@every_duplicate
def test_a_duplicate_model_solves_alike_and_leaves_the_original_alone(name, duplicate):
    model = DECLARATIONS[name](X, y)
    unsolved = duplicate(model)
    expected = [answer(name, model.solve(lam), NEW) for lam in LAMS]
    for twin in unsolved, duplicate(model):
        assert_array_equal(answer(name, twin.solve(LAMS[0]), NEW), expected[0])
    assert model.lam.value == LAMS[1]


@every_method
@every_duplicate
def test_duplicate_results_say_the_same(name, duplicate):
    model = DECLARATIONS[name](X, y)
    fit, path = model.solve(0.1), model.path(LAMS)
    pairs = [(fit, duplicate(fit)), (path[1], duplicate(path[1])), *zip(path, duplicate(path))]
    if name != "covariance_lasso":
        cv = model.cv(LAMS, folds=2)
        assert_array_equal(duplicate(cv).scores, cv.scores)
        pairs.append((cv.fit("1se"), duplicate(cv).fit("1se")))
    for original, twin in pairs:
        assert_array_equal(answer(name, twin, NEW), answer(name, original, NEW))
        assert repr(twin.summary()) == repr(original.summary())


@every_method
def test_stored_results_hold_no_value_of_the_data(name):
    model = DECLARATIONS[name](X, y)
    results = [model.solve(0.1), model.path(LAMS), model.path(LAMS)[0]]
    stored = pickle.dumps(results)
    assert not any(value.tobytes() in stored for value in [*X.ravel(), *y])
    if name != "covariance_lasso":
        stored = pickle.dumps(model.cv(LAMS, folds=2))
        assert not any(value.tobytes() in stored for value in [*X.ravel(), *y])


@pytest.mark.parametrize("name", [name for name in DECLARATIONS if name != "cox"])
def test_a_stored_fit_does_not_grow_with_the_rows(name):
    # A Cox fit does: its baseline hazard has a step for each event time.
    small, large = (len(pickle.dumps(DECLARATIONS[name](*data(n)).solve(0.1))) for n in (60, 1060))
    assert large - small < 1000


@every_method
def test_a_fit_lets_go_of_its_model_and_data(name):
    own, response = data()
    model = DECLARATIONS[name](own, response)
    fit, held = model.solve(0.1), [weakref.ref(own), weakref.ref(model)]
    del own, response, model
    gc.collect()
    assert fit.certificate.ok and [reference() for reference in held] == [None, None]


def test_a_stored_path_says_what_needs_the_model():
    with pytest.raises(ValueError, match="stored path has no data"):
        pickled(cvxpen.lasso(X, y).path(LAMS)).at(0.1)


def test_the_results_of_a_lambda_penalty_can_be_stored():
    model = cvxpen.regression(X, y, penalty=lambda beta: cp.norm1(beta))
    fit, path, cv = pickled([model.solve(LAMS[0]), model.path(LAMS), model.cv(LAMS[:1], folds=2)])
    for stored in fit, path[0], cv.fit():
        assert_allclose(stored.coef, Lasso(LAMS[0], tol=1e-12).fit(X, y).coef_, atol=1e-6)


LOAD = """
import pickle, sys
from cvxpy.lin_ops.lin_utils import ID_COUNTER
import cvxpen
objectives = []
for stored, least_id in pickle.load(sys.stdin.buffer):
    for solver in "auto", "conic":
        ID_COUNTER.count = least_id  # as if this process had declared as little as the other
        objectives.append(pickle.loads(stored).solve(0.1, solver=solver).objective)
pickle.dump(objectives, sys.stdout.buffer)
"""


def test_a_model_survives_a_process_that_numbers_its_variables_alike():
    models = [declare(X, y) for declare in DECLARATIONS.values()]
    stored = [(pickle.dumps(m), min(v.id for v in [m.lam, *m.problem.variables()])) for m in models]
    child = subprocess.run(
        [sys.executable, "-c", LOAD],
        input=pickle.dumps(stored),
        capture_output=True,
        cwd=Path(__file__).parents[2],
    )
    assert child.returncode == 0, child.stderr.decode()
    expected = [model.solve(0.1).objective for model in models for _ in range(2)]
    assert_allclose(pickle.loads(child.stdout), expected, rtol=1e-5)
