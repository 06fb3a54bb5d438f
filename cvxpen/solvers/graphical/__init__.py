"""The graphical lasso: split into blocks, and ascend each block's dual."""

from cvxpen.solvers.graphical.split import GraphicalSolution, GraphicalSolver

__all__ = ["GraphicalSolution", "GraphicalSolver"]
