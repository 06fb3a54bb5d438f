"""Losses, penalties and lazy matrices as CVXPY expressions."""
