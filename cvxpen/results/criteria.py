"""Information criteria along a path."""

from typing import NamedTuple

import numpy as np

from cvxpen.data.arrays import read_number
from cvxpen.results.folds import Rows
from cvxpen.terms.vectors import Array


class Evidence(NamedTuple):
    """For each lam: -2 log-likelihood up to a constant, degrees of freedom, and terms selected."""

    deviance: Array
    df: Array
    selected: Array
    rows: int
    candidates: int
    saturable: bool = False  # whether a small enough lam would interpolate the data

    def criteria(self, gamma: float) -> dict[str, Array]:
        """AIC, BIC and extended BIC."""
        bic = self.deviance + np.log(self.rows) * self.df
        search = 2 * np.log(max(self.candidates, 1)) * self.selected
        extended = bic + read_number(gamma, "gamma") * search
        return {"aic": self.deviance + 2 * self.df, "bic": bic, "ebic": extended}


def total_deviance(rows: Rows, mean: Array) -> tuple[Array, int]:
    """-2 log-likelihood from the mean deviance, and the number of observations that BIC counts."""
    assert rows.family is not None and rows.response is not None
    counted = rows.weights > 0
    n = int(counted.sum())
    if rows.family.name == "cox":
        return n * mean, int(np.count_nonzero(rows.response[counted, 1]))
    if rows.family.classes is not None or rows.family.name == "poisson":
        return n * mean, n
    responses = rows.response[0].size  # they share one variance, taken at its likeliest value
    return n * responses * np.log(np.maximum(mean / responses, np.finfo(float).tiny)), n
