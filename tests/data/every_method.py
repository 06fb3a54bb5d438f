"""Every regression method behind one signature, with a response of each family that it takes."""

from functools import partial
from typing import NamedTuple

import cvxpy as cp
import numpy as np
import pytest

import cvxpen
from tests.responses import draw


def _grouped(method, X, y, **options):
    return method(X, y, **{"groups": np.arange(X.shape[1]) // 2, **options})


def _overlapping(X, y, **options):
    p = X.shape[1]
    groups = [list(range(j, min(j + 3, p))) for j in range(0, p, 2)]
    return cvxpen.overlapping_group_lasso(X, y, **{"groups": groups, **options})


def _views(X):
    """The first column, and the others. A frame's are found by name."""
    if hasattr(X, "columns"):
        return [X[["a"]], X[[column for column in X.columns if column != "a"]]]
    return [X[:, :1], X[:, 1:]] if X.shape[1] > 1 else [X]


def _pretrained(X, y, **options):
    rows = np.arange(X.shape[0]) if (rows := options.pop("rows", None)) is None else rows
    staged = {"sample_groups": rows % 2, "foldid": rows // 2 % 3, "lam_overall": options.get("lam")}
    return cvxpen.pretrained_lasso(X, y, **staged | options)


def _custom(beta):
    return cp.norm1(beta) + cp.norm(cp.vec(beta, "C")) / 2


DECLARE = {
    "lasso": cvxpen.lasso,
    "elastic_net": cvxpen.elastic_net,
    "group_lasso": partial(_grouped, cvxpen.group_lasso),
    "sparse_group_lasso": partial(_grouped, cvxpen.sparse_group_lasso),
    "overlapping": _overlapping,
    "regression": partial(cvxpen.regression, penalty=_custom),
    "hiernet": cvxpen.hiernet,
    "glinternet": cvxpen.glinternet,
    "unilasso": cvxpen.unilasso,
    "cooperative": lambda X, y, **options: cvxpen.cooperative(_views(X), y, **options),
    "pretrained": _pretrained,
}
INTERACTIONS = ("hiernet", "glinternet")
_OTHER_FAMILIES = {
    "lasso": ["binomial", "poisson", "huber", "responses", "multinomial", "efron"],
    "sparse_group_lasso": ["multinomial"],
    "overlapping": ["efron"],
    "regression": ["binomial"],
    "hiernet": ["binomial", "poisson"],
    "glinternet": ["binomial", "poisson"],
    "unilasso": ["binomial", "poisson", "efron"],
    "cooperative": ["binomial"],
    "pretrained": ["binomial", "efron"],
}


class Case(NamedTuple):
    method: str
    kind: str = "gaussian"

    def data(self):
        return draw(self.kind)[:2]

    @property
    def lam(self):
        return 0.005 if self.method == "glinternet" else 0.05

    def model(self, X, y, rows=None, **options):
        """`rows` says which of the original rows these are, if they have been rearranged."""
        rows = {"rows": rows} if self.method == "pretrained" else {}
        return DECLARE[self.method](X, y, **{"lam": self.lam} | draw(self.kind)[2] | rows | options)

    def fit(self, X, y, **options):
        fit = self.model(X, y, **options).solve(tol=1e-10)
        assert fit.certificate.ok
        return fit

    def predict(self, fit, X, **options):
        if self.method == "pretrained":
            options = {"sample_groups": np.arange(X.shape[0]) % 2, **options}
        return fit.predict(_views(X) if self.method == "cooperative" else X, **options)

    def predictions(self, X, y, **options):
        return self.predict(self.fit(X, y, **options), X)

    def coef(self, fit):
        """With a row for each feature."""
        return fit.coef.T if self.method == "pretrained" else fit.coef


METHODS = [Case(method) for method in DECLARE]
CASES = METHODS + [Case(m, kind) for m, kinds in _OTHER_FAMILIES.items() for kind in kinds]


def over(cases, but=()):
    kept = [case for case in cases if case.method not in but and case.kind not in but]
    return pytest.mark.parametrize("case", kept, ids="-".join)
