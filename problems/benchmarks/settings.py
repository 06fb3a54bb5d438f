"""What a benchmark run was asked to do."""

import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Settings:
    """The command line's options, which its ``--help`` describes."""

    seed: int = 0
    scale: float = 1.0
    threads: int = 1
    repeats: int = 3
    clock: str = "wall"
    timeout: float = 300.0
    data: Path | None = None
    plot: Path | None = None
    adelie_python: str = sys.executable
    rscript: str = "Rscript"
    peers: Sequence[str] | None = field(default=None, hash=False)
    peers_only: bool = False

    def scaled(self, *sizes: int) -> list[int]:
        """The sizes to use in place of a workload's nominal ones."""
        return [round(size * self.scale) for size in sizes]

    def environment(self) -> dict[str, str]:
        """The environment that holds a child process to the chosen number of threads."""
        libraries = ("OMP", "OPENBLAS", "MKL", "NUMBA")
        return os.environ | {f"{name}_NUM_THREADS": str(self.threads) for name in libraries}
