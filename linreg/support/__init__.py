"""Plumbing that knows nothing of regression."""
