"""The graphical lasso: split into blocks, and ascend each block's dual."""

from cvxpen.solvers.graphical.split import GraphicalSolution, solve_graphical

__all__ = ["GraphicalSolution", "solve_graphical"]
