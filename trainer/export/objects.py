"""Exports that stay in Python."""

import dataclasses
from typing import Any

import numpy as np

from trainer.errors import import_extra
from trainer.export.selection import Source, select
from trainer.query.model import StoredModel


def keyed_vectors(model: Source, **options: Any) -> Any:
    """The vectors as gensim's `KeyedVectors`, with counts. `options` are `ExportOptions`."""
    gensim = import_extra("gensim.models", "gensim")
    selection = select(StoredModel.open(model), options)
    keyed = gensim.KeyedVectors(selection.dim)
    keyed.index_to_key = list(selection.keys)
    keyed.key_to_index = {key: index for index, key in enumerate(selection.keys)}
    keyed.vectors = selection.vectors()
    keyed.expandos["count"] = np.rint(selection.frequencies).astype(np.int64)
    return keyed


def lookup_layer(model: Source, *, trainable: bool = False, **options: Any) -> Any:
    """A Keras layer from strings of any shape to vectors. `options` are `ExportOptions`."""
    from trainer.export.layer import VectorLookup

    model = StoredModel.open(model)
    selection = select(model, options)
    rules = model.rows.word_rules and dataclasses.asdict(model.rows.word_rules)
    layer = VectorLookup(selection.keys, selection.dim, rules or None, trainable=trainable)
    layer.vectors.assign(selection.vectors())
    return layer
