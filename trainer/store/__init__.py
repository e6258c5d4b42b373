"""Folders that appear whole or not at all: stored counts, checkpoints and models.

A folder is described by a JSON manifest that lists its files. A path is local, or an fsspec URL.
"""

from trainer.store.folders import check_output, fetch, kind_of, publishing
from trainer.store.manifest import PathLike, read_keys, read_manifest, write_keys, write_manifest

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
