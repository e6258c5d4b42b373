"""A local web page for browsing a model."""

from trainer.explorer.options import ExploreOptions
from trainer.explorer.server import explore

__all__ = ["ExploreOptions", "explore"]
