"""The stages of the pretrained lasso, its model and its fits."""
