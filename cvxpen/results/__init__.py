"""Models, and what solving them gives."""
