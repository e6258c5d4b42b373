"""Public: moves a model's vectors into other tools."""

from trainer.export.embeddings import embed_file
from trainer.export.formats import export, keyed_vectors, lookup_layer, text_layer

__all__ = ["embed_file", "export", "keyed_vectors", "lookup_layer", "text_layer"]
