"""Public: moves a model's vectors into other tools."""

from trainer.exports.embeddings import embed_file
from trainer.exports.formats import export, keyed_vectors, lookup_layer, text_layer

__all__ = ["embed_file", "export", "keyed_vectors", "lookup_layer", "text_layer"]
