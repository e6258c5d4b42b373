"""Folders that appear whole or not at all: stored counts, checkpoints and models.

A folder is described by a JSON manifest that lists its files. A path is local, or an fsspec URL.
"""

from trainer.store.folders import check_output, fetch, kind_of, publishing, read, remove
from trainer.store.manifest import read_keys, read_manifest, write_keys, write_manifest
from trainer.store.paths import PathLike
from trainer.store.snapshot import Snapshot

__all__ = [
    "PathLike",
    "Snapshot",
    "check_output",
    "fetch",
    "kind_of",
    "publishing",
    "read",
    "read_keys",
    "read_manifest",
    "remove",
    "write_keys",
    "write_manifest",
]
