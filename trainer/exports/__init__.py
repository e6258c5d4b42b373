"""Moves a model's vectors into other tools."""

from trainer.exports.formats import export
from trainer.exports.objects import keyed_vectors, lookup_layer
from trainer.exports.options import ExportOptions

__all__ = ["ExportOptions", "export", "keyed_vectors", "lookup_layer"]
