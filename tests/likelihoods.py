"""The Cox likelihood, written out the slow way."""

import numpy as np


def cox_terms(time, event, stratum, weights, efron):
    """For each event: its weight in the sum, the weight of each row in its risk, and its floor."""
    failed = (np.asarray(event) > 0) & (weights > 0)
    for s, t in sorted(set(zip(stratum[failed], time[failed]))):
        at_risk, tied = (stratum == s) & (time >= t), (stratum == s) & (time == t) & failed
        for k in range(tied.sum()):
            left = efron * k / tied.sum()
            floor = np.log((1 - left) * weights[tied].sum())
            yield weights[tied].mean(), weights * (at_risk - left * tied), floor


def cox_loss(eta, time, event, stratum, weights, efron):
    terms = cox_terms(time, event, stratum, weights, efron)
    return sum(mass * np.log(risk @ np.exp(eta)) for mass, risk, _ in terms) - weights * event @ eta


def cox_floor(*data):
    return sum(mass * floor for mass, _, floor in cox_terms(*data))
