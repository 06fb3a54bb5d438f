"""Products of every pair of columns, which are searched and never stored.

`numbering` counts the pairs and `variates` does the arithmetic. `search` bounds the pull on all of
them, for hierNet's signed columns in `hierarchy` and for glinternet's groups in `latent`.
"""
