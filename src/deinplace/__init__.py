"""Rewrites in-place PyTorch code into functional code, and runs both versions to compare them."""
