import gc

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_collection_finish():
    gc.freeze()  # or each full collection searches thousands of tests and all that they import


@pytest.fixture
def base():
    """40 rows and 6 columns, of which the first two matter."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((40, 6))
    return X, 2 * X[:, 0] - X[:, 1] + 0.5 * rng.standard_normal(40) + 1
