"""The pretrained lasso."""

from typing import Any, Unpack

from cvxpen.data.arrays import read_number
from cvxpen.methods.sample import Options, read_sample
from cvxpen.results.model import redeclarable
from cvxpen.results.pretrained.chain import Chain
from cvxpen.results.pretrained.model import PretrainedModel


@redeclarable
def pretrained_lasso(
    X: Any,
    y: Any,
    *,
    sample_groups: Any = None,
    pretrain: float = 0.5,
    lam: float | None = None,
    lam_overall: float | None = None,
    foldid: Any = None,
    seed: int = 0,
    **options: Unpack[Options],
) -> PretrainedModel:
    """A lasso for each group that borrows from one for all groups (Craig et al., 2024).

    The overall lasso has an intercept for each group, coefficients b and a support T. With o_i its
    predictor when row i's fold is left out, and a = pretrain, group k then minimises on its rows

        F((1 - a) o + c_k + X b_k) + lam [Σ_{j in T} f_j |b_kj| + Σ_{j not in T} f_j |b_kj| / a].

    The group's coefficients are (1 - a) b + b_k.

    Args:
        sample_groups: The group of each row. Left out, the groups are the classes of a multinomial
            y, each fitted against the rest on all rows, or the columns of a gaussian y.
        pretrain: From 0, which borrows the most, to 1, which fits the groups separately.
        lam: Left out, `solve` takes each group's own `lam_min` from cross-validation.
        lam_overall: Left out, it is the overall lasso's `lam_1se`.
        foldid: A count, or a label for each row, giving the folds of o. Left out, there are ten.
        seed: Shuffles the folds that are not given.

    See `regression` for F and the other options. The bounds apply to each group's coefficients.
    """
    if lam_overall is not None:
        lam_overall = read_number(lam_overall, "lam_overall")
    chain = Chain.of(read_sample(X, y, **options), sample_groups, lam_overall, foldid, seed)
    return PretrainedModel(chain, read_number(pretrain, "pretrain", high=1), lam)
