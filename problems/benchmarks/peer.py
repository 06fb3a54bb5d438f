"""A peer's driver, running in a process of its own.

The process loads the inputs once and describes itself. Then, for each line that it is sent, it fits
at that multiple of its default tolerance. Each reply is an exchange folder, announced by ``READY``.
"""

import shutil
import subprocess
import sys
import threading
from collections import deque
from pathlib import Path
from typing import Any

from problems.benchmarks.peers import _exchange as exchange
from problems.benchmarks.settings import Settings

DRIVERS = Path(__file__).resolve().parent / "peers"
ROOT = DRIVERS.parents[2]
LONG_FIT = 2.0  # seconds


class PeerError(RuntimeError):
    """A peer is not installed, failed, or ran out of time."""


def drivers() -> dict[str, Path]:
    """Every driver, by the name of its peer."""
    return {path.stem: path for path in sorted(DRIVERS.glob("[!_]*.*"))}


class Peer:
    """Starts when first asked to fit, and again if asked after it has closed."""

    def __init__(self, name: str, folder: Path, settings: Settings) -> None:
        self.name, self.folder, self.settings = name, folder, settings
        self.version: str | None = None
        self.tolerance: float | None = None
        self._process: subprocess.Popen[str] | None = None

    def fit(self, multiple: float, timeout: float) -> tuple[float, dict[str, Any]]:
        """The seconds and the answer at a multiple of the default tolerance."""
        if self._process is None:
            self._start()
            # A first fit also loads code, which only a long one can ignore.
            if (first := self.fit(multiple, timeout))[0] > LONG_FIT:
                return first
        print(multiple, file=self._process.stdin, flush=True)
        reply = self._reply(timeout)
        return reply["seconds"], reply["answer"]

    def close(self) -> None:
        if self._process is not None:
            with self._process:
                self._process.kill()
            self._process = None

    def _command(self) -> list[str | Path]:
        driver = drivers()[self.name]
        if driver.suffix == ".R":
            interpreter, wrapper = self.settings.rscript, [DRIVERS / "_wrapper.R"]
        else:
            needs_numpy_1 = self.name.startswith("adelie")
            interpreter = self.settings.adelie_python if needs_numpy_1 else sys.executable
            wrapper = ["-m", f"{__package__}.peers._wrapper"]
        if not (program := shutil.which(interpreter)):
            raise PeerError(f"skipped, since {Path(interpreter).name} was not found")
        return [Path(program).absolute(), *wrapper, driver, self.folder, self.settings.clock]

    def _start(self) -> None:
        self._process = subprocess.Popen(
            self._command(),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            cwd=ROOT,
            env=self.settings.environment(),
        )
        about = self._reply(self.settings.timeout)
        if "missing" in about:
            self.close()
            raise PeerError(f"skipped, since {about['missing']} is not installed")
        self.version, self.tolerance = f"{about['package']} {about['version']}", about["tolerance"]

    def _reply(self, timeout: float) -> dict[str, Any]:
        expired, process = threading.Event(), self._process
        alarm = threading.Timer(timeout, lambda: (expired.set(), process.kill()))
        alarm.start()
        last_words: deque[str] = deque(maxlen=3)
        try:
            for line in process.stdout:
                if line.rstrip().endswith(exchange.READY) and not expired.is_set():
                    return exchange.load(self.folder / "reply")
                last_words.append(line.strip())
        finally:
            alarm.cancel()
        self.close()
        if expired.is_set():
            raise PeerError(f"stopped after {timeout:.3g} s")
        raise PeerError(f"failed: {' '.join(last_words)}")
