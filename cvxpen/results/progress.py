"""Progress bars, for work that has gone on long enough for someone to be waiting."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from cvxpen.data.arrays import read_flag

PATIENCE = 1.0  # seconds before a bar appears


@contextmanager
def progress_bar(wanted: bool, total: int, unit: str) -> Iterator[Callable[[int], object]]:
    """A function that advances a bar. It does nothing outside a terminal or a notebook."""
    watched = "ipykernel" in sys.modules or (hasattr(sys.stderr, "isatty") and sys.stderr.isatty())
    if not (read_flag(wanted, "progress") and watched):
        yield lambda steps: None
        return
    from tqdm import tqdm  # its text bar also works in notebooks, with no widgets to install

    with tqdm(total=total, unit=unit, delay=PATIENCE, leave=False) as bar:
        yield bar.update
