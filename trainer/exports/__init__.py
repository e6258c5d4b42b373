"""Public: moves a model's vectors into other tools."""

from trainer.export.formats import export, keyed_vectors, lookup_layer

__all__ = ["export", "keyed_vectors", "lookup_layer"]
