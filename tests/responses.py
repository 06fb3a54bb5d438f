"""Small data for every family, and its loss written out in stock CVXPY."""

import cvxpy as cp
import numpy as np

from tests.likelihoods import cox_terms

FAMILIES = {
    "poisson": {"family": "poisson"},
    "huber": {"family": "huber", "huber_delta": 0.7},
    "responses": {},
    "multinomial": {"family": "multinomial"},
    "grouped": {"family": "multinomial", "grouped": True},
    "breslow": {"family": "cox", "ties": "breslow"},
    "efron": {"family": "cox"},
}


def draw(kind, seed=0, n=40, p=6):
    """X, y and the options of a family."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, p)) * rng.uniform(0.7, 1.4, p) + rng.normal(0, 0.3, p)
    signals = X[:, :3] @ np.array([[1, -0.5, 0], [-0.7, 0, 0.8], [0, 0.9, -0.6]])
    signal, noise = signals[:, 0], rng.standard_normal((n, 3))
    labels = np.r_[0:3, 0:3, (signals + 1.3 * noise).argmax(axis=1)[6:]]
    times = np.c_[np.ceil(4 * rng.exponential(np.exp(-signal))), np.r_[1, rng.random(n - 1) < 0.75]]
    y = {
        "gaussian": 1 + signal + noise[:, 0],
        "binomial": np.r_[0, 1, (signal + noise[:, 0] > 0)[2:]],
        "poisson": rng.poisson(np.exp(0.5 + signal / 2)),
        "huber": 1 + signal + rng.standard_t(2, n),
        "responses": signals + noise + [1, 2, 3],
        "multinomial": labels,
        "grouped": labels,
    }.get(kind, times)
    return X, y, dict(FAMILIES.get(kind, {"family": kind}))


def stock_loss(kind, eta, y, w, strata=None):
    """The family's loss, for weights that sum to one."""
    if kind in ("gaussian", "responses"):
        return cp.sum_squares(cp.multiply((np.sqrt(w / 2) * np.ones(y.shape).T).T, y - eta))
    if kind == "binomial":
        return w @ (cp.logistic(eta) - cp.multiply(y, eta))
    if kind == "poisson":
        return w @ (cp.exp(eta) - cp.multiply(y, eta))
    if kind == "huber":
        return w @ cp.huber(y - eta, 0.7) / 2
    if kind in ("multinomial", "grouped"):
        return w @ (cp.log_sum_exp(eta, axis=1) - eta[np.arange(len(y)), y])
    (time, event), n = y.T, len(y)
    strata = np.zeros(n) if strata is None else strata
    terms = cox_terms(time, event, strata, n * w, kind == "efron")
    risks = [d * cp.log_sum_exp(eta[r > 0] + np.log(r[r > 0])) for d, r, _ in terms]
    return sum(risks) / n - (w * event) @ eta
