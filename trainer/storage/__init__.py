"""Folders that appear whole or not at all: stored counts, checkpoints and models.

A folder is described by a JSON manifest that lists its files. A path is local, or an fsspec URL.
"""

from trainer.storage.folders import check_output, fetch, kind_of, publishing
from trainer.storage.keys import read_keys, write_keys
from trainer.storage.manifest import PathLike, read_manifest, write_manifest

__all__ = [
    "PathLike",
    "check_output",
    "fetch",
    "kind_of",
    "publishing",
    "read_keys",
    "read_manifest",
    "write_keys",
    "write_manifest",
]
