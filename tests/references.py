"""Answers from other packages, each confirmed with Clarabel."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import cvxpen


def cases(*patterns):
    """A pytest parameter for each reference file whose name matches a pattern."""
    folder = Path(__file__).parent / "reference"
    paths = sorted({path for pattern in patterns for path in folder.glob(f"{pattern}.json")})
    assert paths
    return [pytest.param(json.loads(path.read_text()), id=path.stem) for path in paths]


def declare(case):
    return getattr(cvxpen, case["method"])(*case["args"], **case["kwargs"])


def assert_matches(fit, case):
    for name, expected in case["expected"].items():
        found = getattr(fit, name)
        found = (
            found(case["args"][0], offset=case["kwargs"].get("offset"))
            if callable(found)
            else found
        )
        assert_allclose(found, np.array(expected), rtol=0, atol=case["atol"], err_msg=name)
