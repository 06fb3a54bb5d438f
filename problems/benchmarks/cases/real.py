"""Paths on public data sets, read from the folder given as ``--data``.

bardet (Scheetz et al., 2006) and colon (Alon et al., 1999) are as in the R package gglasso; p53
and its pathways (Subramanian et al., 2005) are as in grpregOverlap. Each is a CSV file.
"""

from functools import partial

import numpy as np
from scipy.stats import zscore

from problems.benchmarks import formulas
from problems.benchmarks.case import Inputs
from problems.benchmarks.cases import linear
from problems.benchmarks.settings import Settings

read_csv = partial(np.loadtxt, delimiter=",", skiprows=1, quotechar='"', comments=None)


def splines(settings: Settings, file: str, family: str) -> Inputs:
    """The response, then five spline bases for each gene."""
    table = read_csv(settings.data / file)
    X, y = table[:, 1:].copy(), table[:, 0].copy()
    groups = np.arange(X.shape[1]) // 5
    return formulas.with_grid(
        {"X": X, "y": y, "method": "group_lasso", "family": family, "groups": groups}
    )


def p53(settings: Settings) -> Inputs:
    """Standardised log expression, grouped by pathway."""
    table = read_csv(settings.data / "p53.csv.gz", dtype=str)[:, 1:].astype(float)
    pathway, _, column = read_csv(settings.data / "p53_pathways.csv.gz", dtype=str).T
    groups = [column[pathway == name].astype(int) for name in np.unique(pathway)]
    return linear.overlap_inputs(
        zscore(np.log(table[:, 1:])), table[:, 0].copy(), groups, "binomial"
    )


CASES = [
    linear.path_case(
        name="bardet-group-lasso",
        inputs=partial(splines, file="bardet.csv", family="gaussian"),
        peers=linear.GROUP_PEERS,
        needs_data=True,
    ),
    linear.path_case(
        name="colon-logistic-group-lasso",
        inputs=partial(splines, file="colon.csv", family="binomial"),
        peers=linear.LOGISTIC_GROUP_PEERS,
        needs_data=True,
    ),
    linear.overlap_case(name="p53-logistic-overlap", inputs=p53, needs_data=True),
]
