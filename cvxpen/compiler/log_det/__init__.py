"""Reading a problem as a graphical lasso."""
