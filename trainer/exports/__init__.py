"""Moves a model's vectors into other tools."""

from trainer.exports.formats import export
from trainer.exports.objects import keyed_vectors, lookup_layer

__all__ = ["export", "keyed_vectors", "lookup_layer"]
