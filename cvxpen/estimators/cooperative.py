"""Cooperative learning, with the views as sets of columns of one X."""

from typing import Any

import narwhals as nw
import numpy as np
from sklearn.utils.validation import check_is_fitted

from cvxpen.data.groups import read_groups
from cvxpen.data.schema import Schema, read_lazily
from cvxpen.estimators.base import CrossValidated, Fixed, is_frame, own, parameters
from cvxpen.estimators.linear import Linear
from cvxpen.estimators.supervised import (
    Classifier,
    Light,
    LinearRegressor,
)
from cvxpen.methods.cooperative import cooperative
from cvxpen.results.model import Model
from cvxpen.terms.distributed import Distributed
from cvxpen.terms.matrices import Matrix, Picked, Stored
from cvxpen.terms.vectors import Array, Indices


@parameters
class _Cooperative(Linear):
    views: Any = own(None)
    rho: Any = 0.5
    l1_ratio: Any = 1.0
    _many_outputs = False

    @property
    def coef_names_(self) -> list[str]:
        check_is_fitted(self)
        return list(self._schema.names)

    def _declare(self, X: Any, y: Any, **arguments: Any) -> Model[Any]:
        matrix, schema = read_lazily(X)
        self._schema = schema
        self._features = _read_views(self.views, schema)
        for name, default in ("penalty_factor", 1.0), ("lower", -np.inf), ("upper", np.inf):
            arguments[name] = schema.read_per_feature(arguments[name], name, default)[self._order()]
        views = {
            view: _columns(X, schema, own) if is_frame(X) else _view(matrix, own)
            for view, own in self._features.items()
        }
        return cooperative(views, y, **arguments)

    def _order(self) -> Indices:
        """The features of X in the order of the fit, which has the views end to end."""
        return np.concatenate(list(self._features.values()))

    def _coef(self) -> Array:
        return self.fit_.coef[self._order().argsort()]

    def _inputs(self, X: Any, per_row: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
        matrix = self._schema.read_lazily(X)
        return {view: _view(matrix, own) for view, own in self._features.items()}, per_row


@parameters
class Cooperative(_Cooperative, LinearRegressor, Fixed):
    """Minimise F + rho/2 Σ_{m<m'} mean (f_m - f_m')² + alpha · penalty. See `cvxpen.cooperative`.

    `views` divides the columns of X, in any form that `groups` takes. Left out, there is one view.
    `coef_`, penalty factors and bounds follow the columns of X.
    """


@parameters
class CooperativeCV(_Cooperative, LinearRegressor, CrossValidated):
    """`Cooperative`, with alpha chosen by cross-validation."""


@parameters
class CooperativeClassifier(_Cooperative, Classifier, Light):
    """`Cooperative` with the logistic loss, for two classes."""


@parameters
class CooperativeClassifierCV(_Cooperative, Classifier, CrossValidated):
    """`CooperativeClassifier`, with alpha chosen by cross-validation."""


def _read_views(views: Any, schema: Schema) -> dict[Any, Indices]:
    """The features of each view, in the order that they have in X."""
    try:
        found = read_groups([0] * schema.width if views is None else views, None, schema, "X")
    except ValueError as error:
        raise ValueError(f"views must divide the columns of X as groups would: {error}") from None
    runs = np.split(found.members, found.starts[1:-1])
    return {view: np.sort(features) for view, features in zip(found.names, runs)}


def _view(matrix: Matrix, features: Indices) -> Any:
    """Some columns. Those of a large array are not copied."""
    if isinstance(matrix, Stored | Distributed):
        return matrix.array[:, features]
    return Picked(matrix, features)


def _columns(X: Any, schema: Schema, features: Indices) -> Any:
    """The columns of a frame that make up these features."""
    columns = np.unique(schema.starts.searchsorted(features, "right") - 1)
    if np.diff(schema.starts)[columns].sum() != len(features):
        raise ValueError("views must keep the levels of a categorical column together.")
    return nw.from_native(X, eager_only=True)[:, columns.tolist()].to_native()
