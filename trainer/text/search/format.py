"""An index on disk: a file for each of its arrays and lists. docs/formats.md describes them."""

import dataclasses
import os
from pathlib import Path

from trainer import store
from trainer.errors import InputError
from trainer.model.files import read_groups, write_files
from trainer.model.side import Side
from trainer.text.search.index import (
    Documents,
    Fingerprint,
    Index,
    Neighbours,
    Postings,
    Vocabulary,
    Wording,
)

KIND = "index"
FORMAT_VERSION = 1


def check_output(path: store.PathLike) -> None:
    """Refuses, before any work, a place where an index cannot be stored or would be lost."""
    from trainer.store.destination import check_outside_stored  # a query need not wait for fsspec

    store.check_output(path, KIND)
    if store.kind_of(path) != KIND:
        check_outside_stored(os.fspath(path))


def save_index(index: Index, path: store.PathLike) -> None:
    """Writes the folder, whole or not at all."""
    parts = index.documents, index.vocabulary, index.wording, index.postings, index.neighbours
    contents = {
        f"{part.prefix}.{field.name}": getattr(part, field.name)
        for part in (*parts, Fingerprint.of(index.side))
        for field in dataclasses.fields(part)
    }
    summary = {"texts": len(index), "language": index.language, "known_share": index.known_share}
    with store.publishing(path, KIND) as folder:
        layout = write_files(folder, contents)
        store.write_manifest(folder, KIND, FORMAT_VERSION, summary | {"layout": layout})


def open_index(side: Side, path: store.PathLike) -> Index:
    """The index in a local folder or at a URL, with its arrays memory-mapped.

    Raises:
        InputError: if a model with other words than `side` made it.
    """

    def read(folder: Path) -> Index:
        manifest = store.read_manifest(folder, KIND, FORMAT_VERSION)
        groups = read_groups(folder, manifest["layout"])
        check_model(Fingerprint(**groups[Fingerprint.prefix]), side, str(path))
        return Index(
            side,
            manifest["language"],
            manifest["known_share"],
            Documents(**groups[Documents.prefix]),
            Vocabulary(**groups[Vocabulary.prefix]),
            Wording(**groups[Wording.prefix]),
            Postings(**groups[Postings.prefix]),
            Neighbours(**groups[Neighbours.prefix]),
        )

    return store.read(path, read)


def check_model(maker: Fingerprint, side: Side, name: str) -> None:
    """Raises `InputError` about the index of this name, unless `side` is its maker's words."""
    if not maker.matches(Fingerprint.of(side)):
        raise InputError(
            f"{name} was made with another model, or before this one was updated. "
            "Name that model, or run `lambert index` again."
        )
