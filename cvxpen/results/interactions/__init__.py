"""The models and fits of the methods that select interactions."""
