"""Everything that cvxpen needs of Numba and that Numba does not promise to keep.

Numba optimises every function, with all that it calls, and makes machine code of it. Code that
only kernels call would go through that once for each level above it, and its own machine code
would never run. Leaving all of it to the kernel takes a fifth off the first compilation.
"""

from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _Unoptimised(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        self._shared_module = self._final_module.clone()  # what callers link in
        for module, linkage in (
            (self._shared_module, "linkonce_odr"),
            (self._final_module, "available_externally"),
        ):
            for function in module.functions:
                if not function.is_declaration:
                    function.linkage = linkage


class Deferring(Compiler):
    """A pipeline for functions that are only ever linked into their callers."""

    def __init__(self, typing: Any, target: Any, library: Any, *arguments: Any) -> None:
        super().__init__(typing, target, _Unoptimised(target.codegen(), "inner"), *arguments)
