"""Find three risk factors among 200, and compare a survival curve with the one that made the data.

Run with ``python -m problems.survival``.
"""

import numpy as np

import cvxpen

RATES = {"north": 0.05, "south": 0.15}  # the baseline hazard of each hospital, per month


def main() -> None:
    rng = np.random.default_rng(0)
    X, truth = rng.standard_normal((600, 200)), np.r_[0.8, -0.6, 0.5, np.zeros(197)]
    hospital = rng.choice(list(RATES), len(X))
    death = rng.exponential(np.exp(-X @ truth) / [RATES[name] for name in hospital])
    dropout = rng.uniform(6, 36, len(X))
    y = np.ceil(np.minimum(death, dropout)), death < dropout  # whole months, so many ties

    model = cvxpen.lasso(X, y, family="cox", strata=hospital)
    print(model.explain(), end="\n\n")
    cv = model.cv(folds=5, n_lams=30, lam_min_ratio=0.05)
    print(cv.fit("1se").summary(), end="\n\n")

    fit, months, patient = cv.fit(), np.array([3, 6, 12, 24]), 0.5 * np.eye(1, 200)
    print(f"Survival past months {months}")
    for name, rate in RATES.items():
        fitted = fit.survival(patient, months, strata=name)[0]
        true = np.exp(-rate * months * np.exp(patient @ truth))
        print(f"{name}: fitted {fitted.round(2)}, true {true.round(2)}")

    # With this many ties, Breslow's rule is another problem, and the certificate can tell.
    breslow = cvxpen.lasso(X, y, family="cox", strata=hospital, ties="breslow").solve(fit.lam)
    print(f"\nBreslow's answer to Efron's problem: {model.certify(breslow.coef, lam=fit.lam)}")


if __name__ == "__main__":
    main()
