"""glinternet's problem as a group lasso on lazy blocks."""

import numpy as np

from cvxpen.compiler.pairs.declared import Declared, read_declared, unaccompanied
from cvxpen.compiler.pairs.program import PairProgram, scalar
from cvxpen.compiler.program import Entries, Program, Values
from cvxpen.compiler.reading import Reading
from cvxpen.dsl.pairs import BlockNorm
from cvxpen.dsl.variables import entry_name
from cvxpen.solvers.working_set.path import Start
from cvxpen.terms.pairs.latent import BlockFeatures
from cvxpen.terms.vectors import Array, Indices, ranges


def lower_blocks(reading: Reading) -> Program | None:
    """The program of a problem with a `BlockNorm`."""
    declared = read_declared(reading, BlockNorm)
    if declared is None:
        return None
    weights = declared.norm.blocks.variates.weights
    if declared.matrices[0] is not declared.norm.blocks:
        raise unaccompanied(declared.norm)
    return BlockProgram(reading, declared.weighted(weights))


class BlockProgram(PairProgram):
    """After the intercept, the coordinates are the entries of w."""

    def __init__(self, reading: Reading, declared: Declared) -> None:
        self.blocks = declared.norm.blocks
        self.intercept, self.w = declared.intercept, declared.variables[0]
        features = BlockFeatures(self.blocks, declared.rate)
        super().__init__(reading, declared.loss, declared.offset, features, declared.constant)

    def describe(self) -> list[str]:
        p, pairs = self.blocks.variates.p, self.blocks.pairs.count
        return [
            f"{self.describe_loss(self.blocks.shape[0], p)}, with an intercept",
            f"l2 norms of {p} main effects and {pairs} pairs, with {self.w.size} coefficients",
        ]

    def decode(self, coordinates: Indices, points: Array) -> list[dict[int, Entries]]:
        positions = coordinates[1:] - 1
        return [
            {**scalar(self.intercept, x[0] + self.level), self.w.id: Entries(positions, x[1:])}
            for x in points
        ]

    def encode(self, values: Values, lam: float) -> tuple[Start, float, float]:
        w, intercept = values[self.w.id], np.ravel(values[self.intercept.id]) - self.level
        groups = np.unique(self.blocks.groups_of(np.flatnonzero(w)))
        x = np.append(intercept, w[ranges(*self.blocks.spans(groups))])
        return Start(np.append(0, groups + 1), x), 0.0, 1.0

    def names(self, coordinates: Indices) -> list[str]:
        names = (entry_name(self.w, k - 1) if k else "the intercept" for k in coordinates.tolist())
        return list(dict.fromkeys(names))
