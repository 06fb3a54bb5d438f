"""Recognising any sum of functions with a prox, each of an affine map."""
