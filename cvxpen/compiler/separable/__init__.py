"""Recognising one smooth loss with a lasso, elastic net or group penalty, and bounds."""
