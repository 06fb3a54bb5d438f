"""Problems that the library wrote itself."""

import cvxpy as cp


class Declaration(cp.Problem):
    """A problem made only of our own terms, from data that have been checked.

    It is convex by construction, and the compiler's reading of it is probed in the tests. So
    neither is checked again at each solve, which would cost two more passes over the data.
    """
