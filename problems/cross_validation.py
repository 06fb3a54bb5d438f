"""Choose lam and l1_ratio for a classifier, and compare the rules on rows that none has seen.

Run with ``python -m problems.cross_validation``. Add a file name to save a picture.
"""

import sys

import numpy as np
from scipy.special import expit
from sklearn.metrics import log_loss, roc_auc_score

import cvxpen


def simulate(rng: np.random.Generator, n: int) -> tuple[np.ndarray, np.ndarray]:
    """200 columns in correlated blocks of four. The first two blocks matter."""
    X = rng.standard_normal((n, 200)) + rng.standard_normal((n, 50)).repeat(4, axis=1)
    return X, rng.random(n) < expit((X[:, :4].sum(axis=1) - X[:, 4:8].sum(axis=1)) / 3)


def main(picture: str | None = None) -> None:
    rng = np.random.default_rng(0)
    (X, y), (new_X, new_y) = simulate(rng, 200), simulate(rng, 5000)
    model = cvxpen.elastic_net(X, y, family="binomial", standardize=True)
    cv = model.cv(folds=5, n_lams=30, grid={"l1_ratio": [0.2, 0.6, 1.0]})
    print(cv.summary(), end="\n\n")

    chosen = cvxpen.elastic_net(X, y, family="binomial", standardize=True, **cv.setting)
    fits = {
        "least deviance": cv.fit("min"),
        "one standard error": cv.fit("1se"),
        "the same, relaxed": chosen.path([cv.lam_1se], relax=0.5)[0],
        "BIC": chosen.path().select("bic"),
    }
    print(f"{'rule':20} {'lam':>6} {'features':>9} {'test deviance':>14} {'test AUC':>9}")
    for rule, fit in fits.items():
        deviance, auc = (score(new_y, fit.predict(new_X)) for score in (log_loss, roc_auc_score))
        print(f"{rule:20} {fit.lam:6.3f} {len(fit.selected):9} {2 * deviance:14.3f} {auc:9.3f}")
        assert fit.certificate.ok

    out_of_fold = cv.predictions[cv.lams == cv.lam_min][0]
    print(f"\nOut-of-fold AUC at lam_min: {roc_auc_score(y, out_of_fold):.3f}")
    if picture:
        cv.plot().figure.savefig(picture)


if __name__ == "__main__":
    main(*sys.argv[1:2])
