"""scikit-learn's own checks, on every estimator."""

import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from cvxpen import estimators

# The checks compare fits to seven digits, and need no long grids.
SETTINGS = {"tol": 1e-12, "alphas": 2, "eps": 0.1, "cv": 2, "alpha_overall": 0.05, "inner_cv": 2}


def quick(name):
    estimator = getattr(estimators, name)()
    # One check has a class of three rows, which two rounds of halving would leave empty.
    settings = SETTINGS | ({"cv": 3} if name == "PretrainedLassoClassifierCV" else {})
    return estimator.set_params(**{k: v for k, v in settings.items() if hasattr(estimator, k)})


def expected_failures(estimator):
    """A whole-number weight is the same as repeating its row, except in these methods."""
    reasons = {
        "UniLasso": "A weighted row is left out whole, but one of its copies leaves the rest.",
        "PretrainedLasso": "A weighted row is held out whole, but its copies are in other folds.",
    }
    return {
        f"check_sample_weight_equivalence_on_{layout}_data": reason
        for method, reason in reasons.items()
        if type(estimator).__name__.startswith(method)
        for layout in ("dense", "sparse")
    }


@pytest.mark.filterwarnings("ignore:The best cross-validated score is at the end")
@parametrize_with_checks(
    list(map(quick, estimators.__all__)), expected_failed_checks=expected_failures
)
def test_scikit_learn_check(estimator, check):
    check(estimator)
