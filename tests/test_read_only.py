"""The package works where it can write nothing."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import cvxpen

# One small kernel stands for all, which are declared alike: a solver would take long to compile.
RANK = """
import numpy as np, cvxpen
from cvxpen.terms.concordance import ordered_pairs
concordant, pairs = ordered_pairs(np.array([[3.0, 1, 2]]), np.arange(3.0), np.ones(3), np.ones(3))
print(cvxpen.__file__, concordant[0], pairs)
"""


@pytest.mark.parametrize("has_home", [True, False])
def test_kernels_are_cached_at_home_or_not_at_all(tmp_path, has_home):
    package, home = tmp_path / "cvxpen", tmp_path / "home"
    shutil.copytree(Path(cvxpen.__file__).parent, package, ignore=lambda *_: ["__pycache__"])
    # A file in the place of a folder stops even a user who is above permissions.
    for folder in [package, *filter(Path.is_dir, package.rglob("*"))]:
        (folder / "__pycache__").touch()
    home.mkdir() if has_home else home.touch()
    unset = ("NUMBA_CACHE_DIR", "XDG_CACHE_HOME", "PYTHONPATH")
    environment = {k: v for k, v in os.environ.items() if k not in unset} | {"HOME": str(home)}
    child = subprocess.run(
        [sys.executable, "-c", RANK], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert child.returncode == 0, child.stderr
    assert child.stdout == f"{package / '__init__.py'} 2.0 3.0\n"
    assert any(tmp_path.rglob("*.nbi")) == has_home
