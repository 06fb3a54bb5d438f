"""From a CVXPY problem to a program that a specialised solver accepts, and back."""
