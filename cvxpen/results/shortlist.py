"""KKT tables for models of pairs, which list what is in and only the nearest of what is out."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

from cvxpen.results.outcome import Outcome, resolved
from cvxpen.results.plots import plot_conditions
from cvxpen.results.table import Table

NEAREST = 100  # pairs that are out


@dataclass(frozen=True, eq=False, repr=False)
class PairOutcome(Outcome):
    """An `Outcome` that can say why its terms are in or out."""

    _conditions: Any = field(default=None, kw_only=True)

    def kkt_table(self) -> Table:
        """Why each term is in or out. Of the pairs that are out, the nearest 100 are listed.

        What is in has an association that meets its threshold, and what is out has one within it.
        A main effect is "carried" if it is in the model only as part of its interactions.
        """
        if (conditions := resolved(self._conditions)) is None:
            raise ValueError(
                "This fit comes from a stored path, which has no data for a KKT table. "
                "Store path[i].detached() instead."
            )
        return Table({name: column.copy() for name, column in self._listed(conditions).items()})

    def plot_kkt(self, ax: Any = None, max_rows: int = 30) -> Any:
        """Draw `kkt_table`, and return the axes.

        The largest of what is in comes first, and then what is nearest to coming in.
        """
        return plot_conditions(self.kkt_table(), None, ax, max_rows)

    def detached(self) -> Self:
        return replace(self, _conditions=resolved(self._conditions))

    def _listed(self, conditions: Any) -> dict[str, Any]:
        """The columns of the table."""
        raise NotImplementedError
