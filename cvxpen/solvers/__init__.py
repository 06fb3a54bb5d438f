"""The algorithms. They see numbers, never CVXPY trees."""
