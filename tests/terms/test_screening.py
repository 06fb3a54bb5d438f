import numpy as np
import pytest

from cvxpen.terms.matrices import Stored
from cvxpen.terms.screening import Screen


@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray])
@pytest.mark.parametrize("scale", [1e-30, 1.0, 1e30])
@pytest.mark.parametrize("threads", [1, 3])
def test_the_stated_error_covers_the_true_one(form, scale, threads, monkeypatch):
    monkeypatch.setattr("cvxpen.terms.screening._WORTHWHILE", 0)
    monkeypatch.setattr("cvxpen.terms.screening.threads_for", lambda entries: threads)
    rng = np.random.default_rng(0)
    X, residuals = (
        scale * (rng.standard_normal((300, 600)) + 5),
        1e-50 * rng.standard_normal((5, 300)),
    )
    screen, found, lengths = (
        Screen(Stored(form(X))),
        np.empty((5, 600)),
        np.linalg.norm(residuals, axis=1),
    )
    screen.fill(residuals, lengths, found)
    bound = np.outer(lengths, screen.errors + 1e-14 * np.linalg.norm(X, axis=0))
    assert (np.abs(found - residuals @ X) <= bound).all()
    assert screen.errors.any() == (scale == 1.0)  # out of range, it stays in double precision
