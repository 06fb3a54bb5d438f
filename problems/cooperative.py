"""Two noisy views of the same hidden causes: agreement predicts better than early fusion.

Run with ``python -m problems.cooperative``.
"""

import numpy as np

import cvxpen


def simulate(rng: np.random.Generator, n: int) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Each view has 100 columns, of which 15 are blurred readings of 15 causes."""
    causes = rng.standard_normal((n, 15))
    readings = np.pad(3 * causes, ((0, 0), (0, 85)))
    views = {name: readings + rng.standard_normal((n, 100)) for name in ("genes", "proteins")}
    return views, causes.sum(axis=1) + 3 * rng.standard_normal(n)


def main() -> None:
    rng = np.random.default_rng(0)
    (views, y), (new_views, new_y) = simulate(rng, 100), simulate(rng, 5000)
    print(cvxpen.cooperative(views, y, lam=0.1, standardize=True).explain(), end="\n\n")

    print(f"{'rho':>4} {'held-out error':>15} {'test error':>11} {'agreement':>10}  features")
    for rho in 0, 1, 4, 16:
        cv = cvxpen.cooperative(views, y, rho=rho, standardize=True).cv(folds=5, n_lams=20)
        fit = cv.fit()
        error = np.mean((fit.predict(new_views) - new_y) ** 2)
        agreement = np.corrcoef(fit.contributions(new_views).T)[0, 1]
        sizes = {name: int(np.count_nonzero(coef)) for name, coef in fit.view_coefs.items()}
        print(f"{rho:4} {cv.mean.min():15.2f} {error:11.2f} {agreement:10.2f}  {sizes}")
        assert fit.certificate.ok


if __name__ == "__main__":
    main()
