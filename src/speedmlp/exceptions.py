"""Exceptions that speedmlp raises."""

__all__ = ["DivergenceError"]


class DivergenceError(ValueError):
    """Training produced an exploding loss or non-finite weights. The model is left unchanged."""
