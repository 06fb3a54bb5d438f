"""The numerical pieces, each written once: losses, penalties and matrices."""
