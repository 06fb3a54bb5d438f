"""The lasso against the elastic net on equally correlated features, from a tutorial's examples.

Each problem gives G = X'X/n, with 1 on the diagonal and one correlation elsewhere, and c = X'y/n.
The lasso picks among correlated features, and the elastic net shares the weight out. Three of the
tutorial's printed answers are wrong, and the certificate says so.
"""

from typing import NamedTuple

import numpy as np

import cvxpen


class Example(NamedTuple):
    correlation: float
    c: list[float]
    lam: float
    l1_ratio: float
    printed: list[float]  # the tutorial's answer

    @property
    def gram(self) -> np.ndarray:
        return self.correlation + (1 - self.correlation) * np.eye(len(self.c))

    def model(self) -> cvxpen.Model:
        return cvxpen.covariance_lasso(self.gram, self.c, lam=self.lam, l1_ratio=self.l1_ratio)


EXAMPLES = {
    "example 1, lasso": Example(0.9, [0.80, 0.70], 0.20, 1, [0.6, 0]),
    "example 1, elastic net": Example(0.9, [0.80, 0.70], 0.20, 0.5, [0.575, 0.075]),
    "example 2, lasso": Example(0.8, [0.80, 0.78, 0.72], 0.20, 1, [17 / 45, 5 / 18, 0]),
    "example 2, elastic net": Example(
        0.8, [0.80, 0.78, 0.72], 0.20, 0.5, [29 / 81, 118 / 405, 37 / 405]
    ),
    "exercise 1": Example(0.8, [0.70, 0.58], 0.20, 1, [0.5, 0]),
    "exercise 2": Example(0.9, [0.75, 0.65], 0.15, 1, [0.6, 0]),
    "exercise 3": Example(0.8, [0.70, 0.65], 0.20, 0.5, [0.35, 0.25]),
    "exercise 5": Example(0.8, [0.75, 0.70, 0.50], 0.15, 1, [13 / 45, 1 / 9, 0]),
}


def data_for(example: Example, n: int = 64) -> tuple[np.ndarray, np.ndarray]:
    """Centred X and y with exactly the example's G and c, and a y of variance one."""
    p = len(example.c)
    noise = np.random.default_rng(0).standard_normal((n, p + 1))
    basis = np.sqrt(n) * np.linalg.qr(noise - noise.mean(axis=0))[0]
    X, slopes = (
        basis[:, :p] @ np.linalg.cholesky(example.gram).T,
        np.linalg.solve(example.gram, example.c),
    )
    return X, X @ slopes + np.sqrt(1 - slopes @ example.c) * basis[:, p]


def main() -> None:
    for name, example in EXAMPLES.items():
        model = example.model()
        fit, verdict = model.solve(), model.certify(example.printed)
        # With a y of variance one, the objective on data is the one on G and c plus a half.
        print(f"{name}: objective {fit.objective + 0.5:.8f}", fit.kkt_table(), sep="\n")
        print(
            f"The printed {np.round(example.printed, 4)} is {'right' if verdict.ok else 'WRONG'}:",
            f"{verdict}\n",
        )

    example = EXAMPLES["exercise 3"]
    bound = cvxpen.grouping_bound(example.correlation, 8, 64, example.lam, example.l1_ratio)
    print(
        f"exercise 4: with n = 64 and a residual of length 8, the bound is {bound:.4f}, not 2.8284."
    )
    X, y = data_for(example)
    fit = cvxpen.elastic_net(X, y, lam=example.lam, l1_ratio=example.l1_ratio).solve()
    length = np.linalg.norm(y - fit.predict(X))
    bound = cvxpen.grouping_bound(
        example.correlation, length, len(y), example.lam, example.l1_ratio
    )
    print(f"For exercise 3 it is {bound:.4f}, and the true difference is {np.ptp(fit.coef):.4f}.")


if __name__ == "__main__":
    main()
