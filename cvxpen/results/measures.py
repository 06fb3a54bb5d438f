"""How held-out rows are scored. Each measure takes a linear predictor for every lam at once."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cvxpen.families import Family
from cvxpen.results.folds import Rows
from cvxpen.terms.concordance import ordered_pairs
from cvxpen.terms.vectors import Array


class Measure(NamedTuple):
    """`score` is None for a deviance that the model must supply. `sign` makes it an error."""

    name: str
    score: Callable[[Family, Array, Array, Array], Array] | None
    sign: int = 1


def read_measure(name: str, rows: Rows) -> Measure:
    """The measure of this name, if it means something for this response."""
    suitable = _suitable(rows.family)
    if not isinstance(name, str) or name not in suitable:
        subject = "this model" if rows.family is None else f"the {rows.family.name} family"
        raise ValueError(
            f"For {subject}, measure must be {' or '.join(map(repr, suitable))}, not {name!r}."
        )
    if name == "deviance" and rows.family and rows.family.name != "cox":
        return Measure(name, _deviance)
    return Measure(name, _SCORES.get(name), -1 if name in ("auc", "concordance") else 1)


def _suitable(family: Family | None) -> list[str]:
    if family is None:
        return ["deviance"]
    if family.name == "cox":
        return ["deviance", "concordance"]
    classes = ["misclassification"] * (family.classes is not None)
    return ["deviance", "mse", "mae", *classes, *["auc"] * (family.name == "binomial")]


def _deviance(family: Family, y: Array, eta: Array, weights: Array) -> Array:
    return np.average(family.deviance(y, eta), axis=1, weights=weights)


def _errors(family: Family, y: Array, eta: Array) -> Array:
    """y less its fitted mean, by lam, row and response. Classes count as indicators."""
    observed = np.eye(eta.shape[2])[y.astype(int)] if eta.ndim - y.ndim == 2 else y
    return np.atleast_3d(observed - family.mean(eta))


def _mse(family: Family, y: Array, eta: Array, weights: Array) -> Array:
    return np.average(np.square(_errors(family, y, eta)).sum(axis=2), axis=1, weights=weights)


def _mae(family: Family, y: Array, eta: Array, weights: Array) -> Array:
    return np.average(np.abs(_errors(family, y, eta)).sum(axis=2), axis=1, weights=weights)


def _misclassification(family: Family, y: Array, eta: Array, weights: Array) -> Array:
    predicted = eta > 0 if eta.ndim == 2 else eta.argmax(axis=2)
    return np.average(predicted != (y if y.ndim == 1 else y.argmax(axis=1)), 1, weights)


def _auc(family: Family, y: Array, eta: Array, weights: Array) -> Array:
    concordant, pairs = ordered_pairs(eta, np.zeros(len(y)), y, weights)
    if not pairs:
        raise ValueError("AUC needs both classes among the held-out rows. Use fewer folds.")
    return concordant / pairs


def _concordance(family: Family, y: Array, eta: Array, weights: Array) -> Array:
    strata = (y[:, 2] == stratum for stratum in np.unique(y[:, 2]))
    counts = [ordered_pairs(eta[:, s], y[s, 0], y[s, 1], weights[s]) for s in strata]
    concordant, pairs = map(sum, zip(*counts))
    if not pairs:
        raise ValueError(
            "Concordance needs a held-out event that another held-out row outlasts. "
            "Use fewer folds."
        )
    return np.divide(concordant, pairs)


_SCORES = {
    "mse": _mse,
    "mae": _mae,
    "misclassification": _misclassification,
    "auc": _auc,
    "concordance": _concordance,
}
