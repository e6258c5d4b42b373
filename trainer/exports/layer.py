"""Public: import this before loading a `.keras` file that holds the lookup or the text layer."""

from trainer.export.layer import VectorLookup
from trainer.export.text_layer import TextVectors

__all__ = ["TextVectors", "VectorLookup"]
