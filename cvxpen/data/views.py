"""Several sets of features, measured on the same rows."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from cvxpen.data.row_labels import check_row_order, row_labels
from cvxpen.data.schema import Schema, read_lazily
from cvxpen.terms.matrices import Matrix
from cvxpen.terms.side_by_side import SideBySide
from cvxpen.terms.vectors import Indices, boundaries


@dataclass(frozen=True, eq=False)
class Views(Schema):
    """The features of all the views, end to end. A feature is called ``view:feature``."""

    schemas: Mapping[Any, Schema] = field(default_factory=dict)

    @cached_property
    def runs(self) -> dict[Any, slice]:
        """Where each view's features are."""
        edges = boundaries(np.array([schema.size for schema in self.schemas.values()])).tolist()
        return {view: slice(*run) for view, run in zip(self.schemas, pairwise(edges))}

    @cached_property
    def column_names(self) -> list[str]:
        return [f"{view}:{name}" for view, s in self.schemas.items() for name in s.column_names]

    @property
    def named(self) -> bool:
        return any(isinstance(view, str) or s.named for view, s in self.schemas.items())

    def describe(self, feature: int | np.intp) -> str:
        view = next(view for view, run in self.runs.items() if feature < run.stop)
        return f"{self.schemas[view].describe(feature - self.runs[view].start)} of views[{view!r}]"

    def features_of(self, key: Any, name: str) -> Indices:
        """As for one matrix, except that a view's name or position stands for all of it."""
        if key in self.runs:
            return np.arange(self.size)[self.runs[key]]
        if not isinstance(key, str):
            raise ValueError(f"{name} names {key!r}, which is not one of the views.")
        return super().features_of(key, name)

    def read_lazily(self, X: Any, name: str = "views") -> Matrix:
        return SideBySide(self.read_each(X))

    def read_each(self, views: Any) -> list[Matrix]:
        """New rows of every view, given in order or by name."""
        given = _by_view(views)
        if not isinstance(views, Mapping):
            if len(given) != len(self.schemas):
                raise ValueError(f"The model has {len(self.schemas)} views, but got {len(given)}.")
            given = dict(zip(self.schemas, views))
        if absent := [view for view in self.schemas if view not in given]:
            raise ValueError(f"views lacks {absent[0]!r}, which the model was fitted on.")
        views_index(given)
        return _aligned(
            {v: s.read_lazily(given[v], f"views[{v!r}]") for v, s in self.schemas.items()}
        )


def read_views(views: Any) -> tuple[list[Matrix], Views]:
    """A list of matrices or frames, or a mapping from names to them."""
    read = {view: read_lazily(X, f"views[{view!r}]") for view, X in _by_view(views).items()}
    levels: dict[int, tuple[Any, ...]] = {}
    width = 0
    for _, schema in read.values():
        levels |= {width + column: found for column, found in schema.levels.items()}
        width += schema.width
    schemas = {view: schema for view, (_, schema) in read.items()}
    return _aligned({view: X for view, (X, _) in read.items()}), Views(width, None, levels, schemas)


def views_index(views: Any) -> Any:
    """The row labels of the first view that has any. No other may have them in another order."""
    given = {f"views[{view!r}]": X for view, X in _by_view(views).items()}
    index = next((labels for labels in map(row_labels, given.values()) if labels is not None), None)
    check_row_order(index, **given)
    return index


def _by_view(views: Any) -> dict[Any, Any]:
    if not isinstance(views, Mapping | list | tuple) or len(views) == 0:
        found = (
            "empty" if isinstance(views, Mapping | list | tuple) else f"one {type(views).__name__}"
        )
        raise ValueError(f"views must be a list or a mapping of matrices, but it is {found}.")
    return dict(views if isinstance(views, Mapping) else enumerate(views))


def _aligned(matrices: dict[Any, Matrix]) -> list[Matrix]:
    (first, n), *others = ((view, matrix.shape[0]) for view, matrix in matrices.items())
    for view, height in others:
        if height != n:
            raise ValueError(
                f"The views must have the same rows, but views[{first!r}] has {n} and "
                f"views[{view!r}] has {height}."
            )
    return list(matrices.values())
