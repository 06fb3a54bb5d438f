import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose

import cvxpen


def mapped(folder, X):
    np.save(folder / "X.npy", X)
    return np.load(folder / "X.npy", mmap_mode="r")


@pytest.mark.parametrize(
    ("shape", "dtype", "order"),
    [
        ((300, 30000), "f4", "C"),
        ((300, 30000), "f8", "F"),
        ((30000, 300), "f4", "F"),
        ((300, 30000), "i2", "C"),
    ],
)
def test_a_mapped_array_gives_the_same_path_and_is_never_copied(tmp_path, shape, dtype, order):
    rng = np.random.default_rng(0)
    X = np.asarray(5 * rng.standard_normal(shape, np.float32), dtype, order)
    y = X[:, :4].sum(axis=1) + rng.standard_normal(len(X))
    grid = {"n_lams": 8, "lam_min_ratio": 0.1}
    expected, on_disk = (
        cvxpen.lasso(X.astype(float), y, standardize=True).path(**grid),
        mapped(tmp_path, X),
    )
    tracemalloc.start()
    path = cvxpen.lasso(on_disk, y, standardize=True).path(**grid)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_allclose(path.coefs, expected.coefs, atol=1e-7)
    assert peak < 8 * X.size / 2


def test_a_missing_value_in_a_large_array_is_located():
    X = np.zeros((600, 9000), np.float32)
    X[517, 8123] = np.nan
    with pytest.raises(ValueError, match=r"NaN\) in column 8123 \(row 517\)"):
        cvxpen.lasso(X, np.ones(600))
