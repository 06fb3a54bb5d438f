"""Counts, outliers, several responses and several classes: what the right family buys.

Run with ``python -m problems.families``.
"""

import numpy as np
from sklearn.datasets import load_wine

import cvxpen


def counts(rng: np.random.Generator) -> None:
    """Older policies have been exposed for longer, which only an offset tells apart from risk."""
    X = rng.standard_normal((500, 20))
    years = np.exp(0.7 * X[:, 1])
    claims = rng.poisson(years * np.exp(0.5 * X[:, 0]))
    for name, offset in ("ignored", None), ("as an offset", np.log(years)):
        fit = cvxpen.lasso(X, claims, family="poisson", offset=offset).cv().fit("1se")
        print(f"Poisson, exposure {name}: selects {fit.selected}")


def outliers(rng: np.random.Generator) -> None:
    """One response in ten is wild."""
    X, truth = rng.standard_normal((150, 30)), np.r_[2, -1, 1, np.zeros(27)]
    y = X @ truth + rng.normal(0, np.where(np.arange(150) % 10, 0.5, 30))
    for family in "gaussian", "huber":
        fit = cvxpen.lasso(X, y, family=family).cv(measure="mae").fit()
        print(f"{family} coefficients: off by {np.linalg.norm(fit.coef - truth):.2f}")


def responses(rng: np.random.Generator) -> None:
    """Eight responses depend weakly on the same five features."""
    X, truth = rng.standard_normal((80, 200)), np.zeros((200, 8))
    truth[:5] = rng.choice([-0.3, 0.3], (5, 8))
    Y = X @ truth + rng.standard_normal((80, 8))
    apart = np.transpose([cvxpen.lasso(X, y).cv(folds=5, n_lams=30).fit().coef for y in Y.T])
    together = cvxpen.lasso(X, Y).cv(folds=5, n_lams=30).fit().coef
    for name, coef in ("apart", apart), ("together", together):
        print(f"Responses fitted {name}: off by {np.linalg.norm(coef - truth):.2f}")


def classes() -> None:
    """Three cultivars of wine. Grouping takes a measurement in or out for all of them."""
    wine = load_wine()
    cultivar = wine.target_names[wine.target]
    for grouped in False, True:
        model = cvxpen.lasso(
            wine.data, cultivar, family="multinomial", grouped=grouped, standardize=True
        )
        fit = model.solve(lam=0.1)
        right = np.mean(fit.predict_class(wine.data) == cultivar)
        print(f"\ngrouped={grouped}: {right:.0%} of the training rows are right\n{fit.summary()}")
    print(f"Rounded to one decimal: {model.certify(fit.coef.round(1), fit.intercept)}")


def main() -> None:
    for example in counts, outliers, responses:
        example(np.random.default_rng(0))
    classes()


if __name__ == "__main__":
    main()
