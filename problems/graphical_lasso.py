"""Recover a known graph from data, choose lam in three ways, and check the proof.

Run with ``python -m problems.graphical_lasso``. Add a file name to save a picture.
"""

import sys

import networkx as nx
import numpy as np

import cvxpen


def simulate(n: int) -> tuple[np.ndarray, nx.Graph]:
    """Gaussian rows whose precision matrix has the pattern of a 5 x 6 grid."""
    truth = nx.convert_node_labels_to_integers(nx.grid_2d_graph(5, 6))
    precision = np.eye(len(truth)) - 0.24 * nx.to_numpy_array(truth)
    factor = np.linalg.cholesky(np.linalg.inv(precision))
    X = np.random.default_rng(0).standard_normal((n, len(truth))) @ factor.T
    return X, nx.relabel_nodes(truth, lambda k: f"x{k}")


def main(picture: str | None = None) -> None:
    X, truth = simulate(n=1000)
    model = cvxpen.graphical_lasso(data=X, standardize=True, penalize_diagonal=False)
    print(model.explain(), end="\n\n")

    # Prediction tolerates many weak false edges, so held-out likelihood gives the densest graph.
    fits = {
        "held-out likelihood": model.cv(folds=5, n_lams=30).fit(),
        "extended BIC": model.ebic().fit(),
        "StARS": model.stars().fit(),
    }
    print(f"{'rule':20} {'lam':>6} {'true edges':>11} {'false edges':>12}")
    for rule, fit in fits.items():
        found = sum(truth.has_edge(*edge) for edge in fit.graph().edges)
        print(f"{rule:20} {fit.lam:6.3f} {found:5} of {truth.size()} {fit.n_edges - found:12}")
        assert fit.certificate.ok

    fit = fits["StARS"]
    print(f"\nThe fit:            {fit.certificate}")
    # Dropping the weak edges afterwards gives another estimator, and the certificate can tell.
    pruned = np.where(np.abs(fit.precision) > 0.1, fit.precision, 0)
    print(f"Without weak edges: {model.certify(pruned, fit.lam)}")

    if picture:
        import matplotlib.pyplot as plt

        figure, (left, right) = plt.subplots(1, 2, figsize=(12, 5), layout="constrained")
        fit.plot(ax=left)
        model.path().plot(ax=right)
        figure.savefig(picture)


if __name__ == "__main__":
    main(*sys.argv[1:2])
