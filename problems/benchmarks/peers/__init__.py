"""A driver for each peer. Files that start with an underscore are shared by the drivers."""
