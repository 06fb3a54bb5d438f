"""Find which patients a treatment helps, among mixed columns and half a million pairs.

Run with ``python -m problems.glinternet``. Add a file name to save a picture. It needs pandas.
"""

import sys

import numpy as np
import pandas as pd

import cvxpen


def simulate(n: int, genes: int) -> tuple[pd.DataFrame, np.ndarray]:
    """A trial in which the dose's effect depends on age and site, and two genes act together."""
    rng = np.random.default_rng(0)
    expression = rng.standard_normal((n, genes))
    patients = pd.DataFrame(expression, columns=[f"gene{j}" for j in range(genes)]).assign(
        dose=rng.choice(["none", "low", "high"], n),
        site=rng.choice(["north", "south"], n),
        age=rng.normal(55, 10, n),
    )
    strength = patients.dose.map({"none": 0.0, "low": 1.0, "high": 2.0})
    benefit = strength * (0.1 * (patients.age - 55) + 1.5 * (patients.site == "north"))
    response = benefit + expression[:, 3] * (1 + expression[:, 7]) + rng.standard_normal(n)
    return patients, response.to_numpy()


def main(picture: str | None = None, genes: int = 1000) -> None:
    patients, y = simulate(600, genes)
    (train, test), (y_train, y_test) = (patients[:400], patients[400:]), np.split(y, [400])
    model = cvxpen.glinternet(train, y_train)
    print(model.explain(), end="\n\n")

    fit = model.path_until(3)[-1]
    print(f"The first three interactions: {fit.selected_interactions}")
    print(fit.summary(), end="\n\n")

    # If only the treatment's modifiers matter, the search can keep to pairs with the dose.
    for label, options in ("all pairs", {}), ("pairs with the dose", {"candidates": ["dose"]}):
        cv = cvxpen.glinternet(train, y_train, **options).cv(folds=3, n_lams=15, lam_min_ratio=0.1)
        error = np.mean((cv.fit().predict(test) - y_test) ** 2)
        print(f"Test error with {label}: {error:.2f}, against a variance of {y_test.var():.2f}")

    if picture:
        import matplotlib.pyplot as plt

        figure, (left, right) = plt.subplots(1, 2, figsize=(12, 5), layout="constrained")
        path = model.path_until(8)
        path[-1].plot(ax=left)
        path.plot(ax=right)
        figure.savefig(picture)


if __name__ == "__main__":
    main(*sys.argv[1:2])
