"""What every estimator shares: its parameters, how it reads X, and how it comes by its alpha."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from numbers import Integral
from typing import Any, ClassVar, TypeVar, dataclass_transform

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from cvxpen.data.arrays import read_number
from cvxpen.data.large import is_large
from cvxpen.results.model import Model

Class = TypeVar("Class", bound=type)


@dataclass_transform(kw_only_default=True, eq_default=False, field_specifiers=(field,))
def parameters(cls: Class) -> Class:
    """Give a class the ``__init__`` that scikit-learn asks for, from its fields and its bases'."""
    dataclass(kw_only=True, eq=False, repr=False)(cls)
    return cls


def own(default: Any, kw_only: bool = True) -> Any:
    """A parameter that the estimator uses itself. All others are arguments of its method."""
    return field(default=default, kw_only=kw_only, metadata={"own": True})


@parameters
class Estimator(BaseEstimator):
    """Declares its method's model, solves it, and keeps the fit but not the data.

    Args:
        solver: With `tol`, `max_iter` and `max_time`, as for `cvxpen.solve`.

    Attributes:
        fit_: The method's own fit, with its names, tables and plots.
        certificate_: The evidence that it is optimal.
        n_iter_: The iterations that it took. Finding that the start is optimal counts as one.
    """

    solver: str = own("auto")
    tol: float = own(1e-6)
    max_iter: int | None = own(None)
    max_time: float | None = own(None)

    _method: ClassVar[Callable[..., Model[Any]]]
    _least_rows: ClassVar[int] = 1

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "fit_")

    def _fit(self, X: Any, y: Any, **data: Any) -> None:
        self.fit_ = self._solve(X, y, self._arguments() | data)
        self.certificate_, self.n_iter_ = self.fit_.certificate, max(self.fit_.iterations, 1)

    def _solve(self, X: Any, y: Any, arguments: dict[str, Any]) -> Any:
        raise NotImplementedError

    def _declare(self, X: Any, y: Any, **arguments: Any) -> Model[Any]:
        return type(self)._method(X, y, **arguments)

    def _arguments(self) -> dict[str, Any]:
        return {f.name: getattr(self, f.name) for f in fields(self) if "own" not in f.metadata}

    def _solver_options(self) -> dict[str, Any]:
        return {f.name: getattr(self, f.name) for f in fields(Estimator)}

    def _read_training(self, X: Any) -> Any:
        """Frames go to the method as they are, since it reads their names and categories."""
        # A fit that fails must not leave the last one's results behind.
        for name in [name for name in vars(self) if name.endswith("_") and name[0] != "_"]:
            delattr(self, name)
        checks = {"accept_sparse": "csc", "ensure_min_samples": self._least_rows}
        ready = is_frame(X) or is_large(X) or _is_ready(X, self._least_rows)
        return validate_data(self, X, skip_check_array=ready, **checks)

    def _read_new(self, X: Any) -> Any:
        check_is_fitted(self)
        if is_frame(X) and hasattr(self, "feature_names_in_"):
            return X  # the fit matches columns by name, where scikit-learn would insist on order
        checks = {"accept_sparse": ("csc", "csr"), "skip_check_array": is_large(X)}
        checked = validate_data(self, X, reset=False, **checks)
        return X if is_frame(X) else checked


@parameters
class Fixed(Estimator):
    """Solves at one `alpha`, which is the method's lam."""

    alpha: float = own(1.0, kw_only=False)

    def _solve(self, X: Any, y: Any, arguments: dict[str, Any]) -> Any:
        lam = read_number(self.alpha, "alpha")
        return self._declare(X, y, **arguments).solve(lam, **self._solver_options())


@parameters
class CrossValidated(Estimator):
    """Chooses alpha by `Model.cv`, and with it any of `l1_ratio`, `rho` and `pretrain` that lists
    several values.

    Args:
        alphas: The values to try, or how many, from the least that selects nothing.
        eps: The ratio of the last of those to the first.
        cv: A number of unshuffled folds, five by default, which are stratified by any classes,
            events or sample groups. Or anything else that `Model.cv` takes as folds.
        measure: The held-out score, as for `Model.cv`.
        rule: "min" for the best score, or "1se" for the largest alpha within a standard error.
        n_jobs: How many folds run at once.

    Attributes:
        alpha_: The choice. Likewise `l1_ratio_`, `rho_` and `pretrain_`, where they apply.
        alphas_: The values tried with those.
        cv_: The `CrossValidation`, less its predictions for the training rows.
    """

    alphas: Any = own(100)
    eps: float = own(1e-3)
    cv: Any = own(None)
    measure: str = own("deviance")
    rule: str = own("min")
    n_jobs: int | None = own(None)

    def _solve(self, X: Any, y: Any, arguments: dict[str, Any]) -> Any:
        if self.rule not in ("min", "1se"):
            raise ValueError(f'rule must be "min" or "1se", not {self.rule!r}.')
        tuned = {name: arguments[name] for name in arguments.keys() & _TUNABLE}
        grid = {name: list(values) for name, values in tuned.items() if np.ndim(values)}
        if empty := [name for name, values in grid.items() if not values]:
            raise ValueError(f"{empty[0]} must be a number or a list of them, but it is empty.")
        model = self._declare(X, y, **arguments | {name: grid[name][0] for name in grid})
        cv = model.cv(
            **self._lams(),
            folds=self._folds(model),
            measure=self.measure,
            grid=dict(sorted(grid.items())),
            n_jobs=self.n_jobs,
            **self._solver_options(),
        )
        fit = cv.fit(self.rule)
        self.cv_ = replace(cv, linear_predictors=None, predictions=None)
        self.alpha_, self.alphas_ = fit.lam, cv.lams
        for name, value in (tuned | cv.setting).items():
            setattr(self, f"{name}_", value)
        return fit

    def _lams(self) -> dict[str, Any]:
        if np.ndim(self.alphas):
            return {"lams": self.alphas}
        if not isinstance(self.alphas, Integral) or int(self.alphas) < 1:
            raise ValueError(f"alphas must be a list or a positive count, not {self.alphas!r}.")
        return {"n_lams": self.alphas, "lam_min_ratio": read_number(self.eps, "eps", 1e-300, 1)}

    def _folds(self, model: Model[Any]) -> Any:
        folds = 5 if self.cv is None else self.cv
        if not isinstance(folds, Integral):
            return folds
        return KFold(folds) if model._rows().strata is None else StratifiedKFold(folds)


_TUNABLE = {"l1_ratio", "rho", "pretrain"}


def _is_ready(X: Any, least_rows: int) -> bool:
    """Whether scikit-learn would only look for missing values in X, as every method does."""
    plain = type(X) in (np.ndarray, sp.csc_array, sp.csc_matrix) and X.dtype.kind == "f"
    return plain and X.ndim == 2 and X.shape[0] >= least_rows and X.shape[1] > 0


def is_frame(X: Any) -> bool:
    """Whether X is a data frame of any library."""
    return hasattr(X, "columns")
