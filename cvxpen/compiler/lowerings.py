"""The kinds of problem that have a specialised solver, in order of preference."""

from collections.abc import Callable

from cvxpen.compiler.auxiliaries import lower_auxiliaries
from cvxpen.compiler.composite.program import CompositeProgram
from cvxpen.compiler.log_det.program import lower_log_det
from cvxpen.compiler.pairs.hierarchy import lower_hierarchy
from cvxpen.compiler.pairs.latent import lower_blocks
from cvxpen.compiler.pairs.typed import lower_typed_hierarchy
from cvxpen.compiler.program import Program
from cvxpen.compiler.reading import Reading
from cvxpen.compiler.separable.program import SeparableProgram

# Each gives a program, or None if the problem is not its kind at all, or raises UnsupportedError
# with the term in its way. None of them may change the reading.
LOWERINGS: list[Callable[[Reading], Program | None]] = [
    lower_log_det,
    lower_hierarchy,
    lower_blocks,
    lower_typed_hierarchy,
    lower_auxiliaries,
    SeparableProgram,
    CompositeProgram,
]
