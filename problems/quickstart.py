"""Which of ten measurements tell malignant from benign tumours? A logistic sparse group lasso.

The data are scikit-learn's copy of the Wisconsin diagnostic breast cancer set (Wolberg, Street and
Mangasarian, 1995). Each measurement is given as three statistics, which form its group.
"""

from sklearn.datasets import load_breast_cancer

import cvxpen


def main() -> None:
    data = load_breast_cancer()
    measurements = [name.removeprefix("mean ") for name in data.feature_names[:10]]
    model = cvxpen.sparse_group_lasso(
        data.data, data.target, groups=measurements * 3, family="binomial", standardize=True
    )
    print("The declared problem:", model.problem, sep="\n")
    print("\nWhat the compiler makes of it:", model.explain(), sep="\n")

    print("\nSolving. The very first run also compiles the solver, and later runs reuse that.")
    path = model.path(n_lams=50, lam_min_ratio=0.01)
    print(path)
    for fit in path[::7]:
        print(f"  lam {fit.lam:.4f}: {', '.join(fit.selected_groups) or 'nothing'}")

    fit = model.solve(lam=path.lams[28])
    print(f"\nAt lam = {fit.lam:.4f}, the selected groups are {', '.join(fit.selected_groups)}.")
    print(fit.kkt_table(), fit.certificate, sep="\n\n")
    print("\nThe same problem by Clarabel:", cvxpen.cross_check(model.problem), sep="\n")


if __name__ == "__main__":
    main()
