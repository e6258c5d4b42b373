"""Moves a model's vectors into other tools' files and objects."""

import dataclasses
import os
from typing import Any

import numpy as np

from trainer.backend import require_tensorflow
from trainer.errors import InputError, import_extra
from trainer.exports.embeddings import embed_file
from trainer.exports.formats import FORMATS
from trainer.exports.selection import Source, select
from trainer.model import sphere
from trainer.model.format import open_model
from trainer.reading.tokens import WordRules
from trainer.store import PathLike
from trainer.store.paths import is_within
from trainer.text.embedding import words_of

__all__ = ["embed_file", "export", "keyed_vectors", "lookup_layer", "text_layer"]


def export(model: Source, out: PathLike, format: str, **options: Any) -> None:
    """Write a model's vectors for another tool.

    Args:
        model: a loaded model, or its path.
        out: a file, local or a URL; for `projector`, a folder.
        format: `word2vec`, `word2vec-binary`, `glove`, `projector` or `parquet`.
        options: the fields of `ExportOptions`.
    """
    if format not in FORMATS:
        raise InputError(f"--format must be one of {', '.join(FORMATS)}, not {format!r}.")
    model, path = open_model(model), os.fspath(out)
    if model.path and is_within(path, model.path):
        raise InputError(f"{out} is inside the model, which training replaces. Put it elsewhere.")
    FORMATS[format](select(model, options), path)


def keyed_vectors(model: Source, **options: Any) -> Any:
    """The vectors as gensim's `KeyedVectors`, with counts. `options` are `ExportOptions`."""
    gensim = import_extra("gensim.models", "gensim")
    selection = select(open_model(model), options)
    keyed = gensim.KeyedVectors(selection.dim)
    keyed.index_to_key = list(selection.keys)
    keyed.key_to_index = {key: index for index, key in enumerate(selection.keys)}
    keyed.vectors = selection.vectors()
    keyed.expandos["count"] = np.rint(selection.frequencies).astype(np.int64)
    return keyed


def lookup_layer(model: Source, *, trainable: bool = False, **options: Any) -> Any:
    """A Keras layer from strings of any shape to vectors. `options` are `ExportOptions`."""
    require_tensorflow()
    from trainer.exports.layer import VectorLookup

    model = open_model(model)
    selection = select(model, options)
    rules = model.rows.word_rules and dataclasses.asdict(model.rows.word_rules)
    layer = VectorLookup(selection.keys, selection.dim, rules or None, trainable=trainable)
    layer.vectors.assign(selection.vectors())
    return layer


def text_layer(model: Source, *, pooled: bool = False, trainable: bool = False) -> Any:
    """A Keras layer from raw texts to their tokens' vectors with a mask, or `pooled` as `embed`."""
    require_tensorflow()
    from trainer.exports.layer import TextVectors

    side = words_of(model := open_model(model))
    rules = dataclasses.asdict(side.word_rules or WordRules())
    own = side.keys, side.frequencies.tolist(), model.dim, rules, bool(pooled)
    layer = TextVectors(*own, trainable=trainable)
    layer.vectors.assign(sphere.unit(side.vectors))
    return layer
