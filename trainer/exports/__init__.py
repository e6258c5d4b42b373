"""Moves a model's vectors into other tools' files and objects."""

import dataclasses
import os
from typing import Any

import numpy as np

from trainer.backend import require_tensorflow
from trainer.errors import import_extra
from trainer.exports.embeddings import embed_file
from trainer.exports.formats import FORMATS, LIBRARIES, check_format, check_name, write_int8_parquet
from trainer.exports.libraries.folder import write_folder
from trainer.exports.selection import ExportOptions, Source, select
from trainer.model import sphere
from trainer.queries import Model
from trainer.reading.text.tokens import WordRules
from trainer.store import PathLike
from trainer.store.destination import check_outside_stored
from trainer.text.embedding import words_of

__all__ = ["embed_file", "export", "keyed_vectors", "lookup_layer", "text_layer"]


def export(
    model: Source, out: PathLike, format: str, *, dtype: str = "float32", **options: Any
) -> None:
    """Writes a model's vectors for another tool.

    Args:
        model: a loaded model, or its path.
        out: a file, local or a URL; for `projector`, `spacy` and `model2vec`, a folder.
        format: `word2vec`, `word2vec-binary`, `glove`, `projector`, `parquet`, `spacy` or
            `model2vec`.
        dtype: `float32`, or for `parquet` and `model2vec` also `int8`, with a scale for each row.
        **options: the options of `lambert export`, such as `side` or `max_vocab`.
    """
    check_format(format, dtype)
    path = os.fspath(out)
    if format in LIBRARIES:
        write_folder(Model.open(model), ExportOptions.parse(options), format, dtype, path)
        return
    check_outside_stored(path)
    check_name(path, format)
    write = write_int8_parquet if dtype == "int8" else FORMATS[format]
    write(select(Model.open(model), ExportOptions.parse(options)), path)


def keyed_vectors(model: Source, **options: Any) -> Any:
    """The vectors as gensim's `KeyedVectors`, with their counts.

    Args:
        model: a loaded model, or its path.
        **options: the options of `lambert export`, such as `side` or `max_vocab`.
    """
    gensim = import_extra("gensim.models", "gensim")
    selection = select(Model.open(model), ExportOptions.parse(options))
    keyed = gensim.KeyedVectors(selection.dim)
    keyed.index_to_key = list(selection.keys)
    keyed.key_to_index = {key: index for index, key in enumerate(selection.keys)}
    keyed.vectors = selection.vectors()
    keyed.expandos["count"] = np.rint(selection.frequencies).astype(np.int64)
    return keyed


def lookup_layer(model: Source, *, trainable: bool = False, **options: Any) -> Any:
    """A Keras layer from strings `[...]` to vectors `[..., dim]`. An unknown key gets zeros.

    Args:
        model: a loaded model, or its path.
        trainable: whether training goes on to change the vectors.
        **options: the options of `lambert export`, such as `side` or `max_vocab`.
    """
    require_tensorflow()
    from trainer.exports.layer import VectorLookup

    model = Model.open(model)
    selection = select(model, ExportOptions.parse(options))
    rules = model.rows.word_rules
    word_rules = dataclasses.asdict(rules) if rules else None
    layer = VectorLookup(selection.keys, selection.dim, word_rules, trainable=trainable)
    layer.vectors.assign(selection.vectors())
    return layer


def text_layer(model: Source, *, pooled: bool = False, trainable: bool = False) -> Any:
    """A Keras layer from `[n]` raw texts to their tokens' vectors, `[n, tokens, dim]`, with a mask.

    Args:
        model: a loaded model of text, or its path.
        pooled: give `[n, dim]`, one vector for each text, as `Model.embed` does.
        trainable: whether training goes on to change the vectors.
    """
    require_tensorflow()
    from trainer.exports.layer import TextVectors

    model = Model.open(model)
    words = words_of(model)
    layer = TextVectors(
        keys=words.keys,
        frequencies=words.frequencies.tolist(),
        dim=model.dim,
        word_rules=dataclasses.asdict(words.word_rules or WordRules()),
        pooled=bool(pooled),
        trainable=trainable,
    )
    layer.vectors.assign(sphere.unit(words.vectors))
    return layer
