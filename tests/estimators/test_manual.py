"""The manual's examples run, and its analysis of birth weights is short and right."""

import re
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

pytestmark = pytest.mark.filterwarnings("ignore:The best cross-validated score is at the end")

PAGE = (Path(__file__).parents[2] / "docs" / "estimators.md").read_text("utf-8")
SEARCH, BIRTHS = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)


def births(n=189):
    """The columns of birthwt. Race and smoking raise the risk."""
    rng = np.random.default_rng(0)
    ranges = {"age": (14, 46), "lwt": (80, 251), "race": (1, 4), "smoke": (0, 2)}
    ranges |= {"ptl": (0, 4), "ht": (0, 2), "ui": (0, 2), "ftv": (0, 7)}
    frame = pd.DataFrame({name: rng.integers(*ends, n) for name, ends in ranges.items()})
    grams = 3300 - 700 * frame.smoke - 700 * (frame.race == 2) + rng.normal(0, 500, n)
    return frame.assign(low=(grams < 2500) * 1, bwt=grams.round())


def test_the_searches_are_certified():
    exec(SEARCH, names := {})
    assert names["search"].best_estimator_[-1].certificate_.ok and names["net"].certificate_.ok


def test_birth_weights_in_under_ten_lines(tmp_path, monkeypatch, capsys):
    matplotlib.use("agg")
    monkeypatch.chdir(tmp_path)
    (frame := births()).to_csv("birthwt.csv", index=False)
    exec(BIRTHS, names := {})
    low, table = names["low"], capsys.readouterr().out
    assert len(BIRTHS.splitlines()) < 10 and low.certificate_.ok
    assert all(name in table for name in ["smoke", "race=1", "race=2", "race=3"])
    assert matplotlib.pyplot.gca().get_ylabel() == "held-out deviance"
    matplotlib.pyplot.close()
    frame = frame.loc[names["births"].index]
    coded = pd.get_dummies(frame, columns=["race"], prefix_sep="=", dtype=float)[low.coef_names_]
    assert_allclose(names["chances"][:, 1], expit(coded @ low.coef_[0] + low.intercept_[0]))
