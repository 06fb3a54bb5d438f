"""Predict for four small hospitals whose models are alike but not the same.

Run with ``python -m problems.pretrained_lasso``.
"""

import numpy as np

import cvxpen

HOSPITALS = np.array(["east", "north", "south", "west"])


def simulate(rng: np.random.Generator, n: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Of 100 columns, twelve matter everywhere, and two more in each hospital."""
    X, site = rng.standard_normal((n, 100)), np.arange(n) % 4
    own = X[np.arange(n), 12 + site] - X[np.arange(n), 16 + site]
    y = site + X[:, :12].sum(axis=1) + 1.5 * own + 1.5 * rng.standard_normal(n)
    return X, y, HOSPITALS[site]


def main() -> None:
    rng = np.random.default_rng(0)
    (X, y, hospital), (new_X, new_y, new_hospital) = simulate(rng, 240), simulate(rng, 4000)
    model = cvxpen.pretrained_lasso(X, y, sample_groups=hospital)
    cv = model.cv(folds=4, n_lams=20, grid={"pretrain": [0, 0.25, 0.5, 0.75, 1]})
    print(cv.summary(), end="\n\n")

    fit = cvxpen.pretrained_lasso(X, y, sample_groups=hospital, **cv.setting).solve()
    print(f"{'test MSE':11}", *(f"{name:>6}" for name in HOSPITALS), f"{'all':>6}")
    for name, part in ("overall", fit.overall), ("individual", fit.individual), ("pretrained", fit):
        errors = (new_y - part.predict(new_X, sample_groups=new_hospital)) ** 2
        means = [errors[new_hospital == site].mean() for site in HOSPITALS]
        print(f"{name:11}", *(f"{mean:6.2f}" for mean in means), f"{errors.mean():6.2f}")

    print()
    for name, stage in zip(["overall", *fit.groups], fit.stages):
        print(
            f"{name:8} lam {stage.lam:.3f}, {len(stage.selected):2} features, {stage.certificate}"
        )
    assert fit.certificate.ok


if __name__ == "__main__":
    main()
