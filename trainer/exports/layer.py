"""Public: import this before loading a `.keras` file that holds the lookup layer."""

from trainer.export.layer import VectorLookup

__all__ = ["VectorLookup"]
