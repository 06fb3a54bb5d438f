"""Recover a piecewise constant spectrum with penalties that are written here, not looked up."""

import cvxpy as cp
import numpy as np

import cvxpen


def spectra(n: int = 80, p: int = 400) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Features, a response that depends on two bands of them, and the true coefficients."""
    rng, truth = np.random.default_rng(0), np.zeros(p)
    truth[50:70], truth[200:230] = 1.0, -0.5
    X = rng.standard_normal((n, p))
    return X, X @ truth + 0.5 * rng.standard_normal(n), truth


def fused(b: cp.Expression) -> cp.Expression:
    return cp.norm1(b) + 5 * cp.tv(b)


def bridge_prox(v: np.ndarray, t: float) -> np.ndarray:
    """With r = sqrt|x|, stationarity is the quadratic r² + 1.5 t r = |v|."""
    return np.sign(v) * (np.sqrt((0.75 * t) ** 2 + np.abs(v)) - 0.75 * t) ** 2


bridge = cvxpen.Penalty(lambda b: cp.sum(cp.abs(b) ** 1.5), bridge_prox, name="bridge")


def main() -> None:
    X, y, truth = spectra()
    model = cvxpen.regression(X, y, penalty=fused)
    print(model.explain())
    fit = model.cv(folds=5, n_lams=15).fit("min")
    print(f"Largest error at lam = {fit.lam:.3g}: {np.abs(fit.coef - truth).max():.2f}")
    print(fit.certificate)

    print("\nA penalty that the compiler does not know, with its prox:")
    print(cvxpen.check_penalty(bridge))
    model = cvxpen.regression(X, y, penalty=bridge, lam=0.1)
    print(model.explain(), model.solve().certificate, sep="\n")

    print("\nThe same with a slip in the prox:")
    print(
        cvxpen.check_penalty(cvxpen.Penalty(bridge.expression, lambda v, t: bridge_prox(v, t / 2)))
    )


if __name__ == "__main__":
    main()
