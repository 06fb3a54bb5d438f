"""A small table that prints well and converts to any data frame."""

from collections.abc import Mapping
from html import escape
from typing import Any

import numpy as np

_SHOWN = 40  # rows


class Table:
    """Named columns: ``table["name"]`` is one of them, and ``len(table)`` counts the rows."""

    def __init__(self, columns: Mapping[str, Any], title: str = "") -> None:
        self.columns = {name: np.asarray(values) for name, values in columns.items()}
        self.title = title

    def __getitem__(self, name: str) -> np.ndarray:
        return self.columns[name]

    def __contains__(self, name: str) -> bool:
        return name in self.columns

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def to_pandas(self) -> Any:
        """The table as a pandas frame."""
        import pandas

        return pandas.DataFrame(self.columns)

    def to_polars(self) -> Any:
        """The table as a Polars frame."""
        import polars

        return polars.DataFrame({name: values.tolist() for name, values in self.columns.items()})

    def _cells(self) -> tuple[list[list[str]], str]:
        rows = zip(*(values[:_SHOWN].tolist() for values in self.columns.values()))
        cells = [[f"{v:.6g}" if isinstance(v, float) else str(v) for v in row] for row in rows]
        hidden = len(self) - _SHOWN
        return [list(self.columns), *cells], f"... and {hidden} more rows" if hidden > 0 else ""

    def __repr__(self) -> str:
        cells, footer = self._cells()
        widths = [max(map(len, column)) for column in zip(*cells)]
        pads = [
            str.rjust if values.dtype.kind in "fi" else str.ljust
            for values in self.columns.values()
        ]
        lines = [
            "  ".join(pad(c, w) for pad, c, w in zip(pads, row, widths)).rstrip() for row in cells
        ]
        return "\n".join(filter(None, [self.title, *lines, footer]))

    def _repr_html_(self) -> str:
        (head, *rows), footer = self._cells()
        body = ["".join(f"<th>{escape(cell)}</th>" for cell in head)]
        body += ["".join(f"<td>{escape(cell)}</td>" for cell in row) for row in rows]
        caption = f"<caption>{escape(self.title)}</caption>" if self.title else ""
        return f"<table>{caption}{''.join(f'<tr>{row}</tr>' for row in body)}</table>{footer}"
