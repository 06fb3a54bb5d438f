"""A small table that prints well and converts to any data frame."""

from collections.abc import Mapping, Sequence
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

        # Labels may be of mixed types, which a Polars column cannot hold.
        lists = {name: values.tolist() for name, values in self.columns.items()}
        return polars.DataFrame(lists, strict=False)

    def to_text(self, max_rows: int | None = None) -> str:
        """The table as aligned text. Unlike `print`, it leaves no row out unless told to."""
        cells, footer = self._cells(max_rows)
        widths = [max(map(len, column)) for column in zip(*cells)]
        pads = [str.rjust if side == "right" else str.ljust for side in self._sides()]
        lines = [
            "  ".join(pad(c, w) for pad, c, w in zip(pads, row, widths)).rstrip() for row in cells
        ]
        return "\n".join(filter(None, [self.title, *lines, footer]))

    def _cells(self, max_rows: int | None) -> tuple[list[list[str]], str]:
        rows = list(zip(*(values[:max_rows].tolist() for values in self.columns.values())))
        cells, hidden = (
            [list(map(_text, row)) for row in (self.columns, *rows)],
            len(self) - len(rows),
        )
        return cells, f"... and {hidden} more row{'s' * (hidden > 1)}" if hidden else ""

    def _sides(self) -> list[str]:
        return ["right" if v.dtype.kind in "fi" else "left" for v in self.columns.values()]

    def __repr__(self) -> str:
        return self.to_text(_SHOWN)

    def _repr_html_(self) -> str:
        def line(tag: str, cells: list[str]) -> str:
            cell = f'<{tag} style="text-align: {{}}">{{}}</{tag}>'
            return f"<tr>{''.join(map(cell.format, self._sides(), map(escape, cells)))}</tr>"

        (head, *rows), footer = self._cells(_SHOWN)
        title = "<br>".join(map(escape, self.title.splitlines()))
        body = "".join(line("td", row) for row in rows)
        table = f"<table><thead>{line('th', head)}</thead><tbody>{body}</tbody></table>"
        # These classes keep a notebook from typesetting whatever lies between two dollar signs.
        return f'<div class="tex2jax_ignore mathjax_ignore">{title}{table}{footer}</div>'


def labels(values: Sequence[Any]) -> np.ndarray:
    """A column of labels that stay as they were given, be they numbers, text or tuples."""
    return np.fromiter(values, object, len(values))


def _text(value: Any) -> str:
    text = f"{value:.6g}" if isinstance(value, float) else str(value)
    return text if text.isprintable() else repr(text)  # a line break would tear the table
