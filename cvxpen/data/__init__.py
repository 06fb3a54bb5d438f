"""Validation, names and group labels: the only place that sees raw input."""
