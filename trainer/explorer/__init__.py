"""A local web page for browsing a model."""

from trainer.explorer.server import explore

__all__ = ["explore"]
