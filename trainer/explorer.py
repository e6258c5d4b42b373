"""Public: a local web page for browsing a model."""

from trainer.apps.explorer.server import explore

__all__ = ["explore"]
