"""The model, fits, selection rules and plots of the graphical lasso."""
