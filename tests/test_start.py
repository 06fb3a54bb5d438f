"""A process loads only what its method needs."""

import subprocess
import sys

import pytest

import cvxpen

LASSO = """
import sys, cvxpy, numpy as np
loaded = set(sys.modules)  # what CVXPY imports differs by its version
import cvxpen
X = np.array([[1.0, 1], [1, -1], [-1, 1], [-1, -1]])
print(*cvxpen.lasso(X, X @ [4, -5], lam=1).solve().coef.round(6))
print(*sys.modules.keys() - loaded)
"""
UNUSED = {
    "cvxpen.compiler.log_det",
    "cvxpen.compiler.pairs",
    "numba.np.arraymath",  # which is imported for any compilation
    "scipy.optimize",
    "sklearn",
}


def test_a_lasso_with_cached_kernels_imports_no_other_method_and_no_compiler():
    for _ in range(2):  # the first may have to fill the cache
        child = subprocess.run([sys.executable, "-c", LASSO], capture_output=True, text=True)
    assert child.returncode == 0, child.stderr
    coef, modules = child.stdout.splitlines()
    assert coef == "3.0 -4.0"  # XᵀX / n = I, so the fit is a soft threshold
    assert not UNUSED & set(modules.split())


def test_every_public_name_is_there():
    assert set(cvxpen.__all__) <= set(dir(cvxpen))
    assert [getattr(cvxpen, name).__name__ for name in cvxpen.__all__] == cvxpen.__all__
    with pytest.raises(AttributeError, match="no attribute 'lassoo'"):
        _ = cvxpen.lassoo
