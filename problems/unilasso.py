"""Compare uniLasso with the lasso on correlated columns, and see what leaking would claim.

Run with ``python -m problems.unilasso``.
"""

import numpy as np

import cvxpen


def simulate(rng: np.random.Generator, n: int) -> tuple[np.ndarray, np.ndarray]:
    """500 columns that share a factor. Ten of them matter."""
    X = rng.standard_normal((n, 500)) + rng.standard_normal((n, 1))
    return X, X[:, :10] @ np.linspace(0.5, 1.5, 10) + 2 * rng.standard_normal(n)


def main() -> None:
    rng = np.random.default_rng(0)
    (X, y), (new_X, new_y) = simulate(rng, 150), simulate(rng, 5000)
    model, options = cvxpen.unilasso(X, y), {"folds": 5, "n_lams": 40, "lam_min_ratio": 1e-3}
    guided = model.cv(**options).fit()
    fits = {
        "lasso": cvxpen.lasso(X, y, standardize=True).cv(**options).fit(),
        "uniLasso": guided,
        "uniReg": cvxpen.unireg(X, y).solve(),
        "polished": model.polish(guided.lam, **options),
    }
    print(f"{'method':10} {'features':>9} {'flipped signs':>14} {'test MSE':>9}")
    for name, fit in fits.items():
        flips = np.count_nonzero(fit.coef * guided.univariate_coef < 0)
        error = np.mean((new_y - fit.predict(new_X)) ** 2)
        print(f"{name:10} {len(fit.selected):9} {flips:14} {error:9.2f}")
        assert fit.certificate.ok

    # Slopes fitted on all rows have seen the held-out responses, and so find a signal in noise.
    X, noise = rng.standard_normal((60, 2000)), rng.standard_normal(60)
    honest = cvxpen.unilasso(X, noise, loo=False)
    leaky = cvxpen.lasso(X * honest.solve(1.0).univariate_coef, noise, lower=0)
    lams = honest.lam_max * np.array([1.5, 0.5, 0.1, 0.01])
    print(f"\nPure noise of variance {noise.var():.2f}: held-out MSE as lam falls")
    for name, declared in ("stage one in each fold", honest), ("stage one on all rows", leaky):
        print(f"{name:23}", *(f"{declared.cv([lam], 5).mean[0]:5.2f}" for lam in lams))


if __name__ == "__main__":
    main()
