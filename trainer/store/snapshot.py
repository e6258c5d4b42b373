"""Keeps files that are read long after their folder was opened."""

import contextlib
import mmap
import os
import resource
import weakref
from collections.abc import Collection
from pathlib import Path
from typing import Any, BinaryIO

_FEW_FILES = 32


class Snapshot:
    """Files held open, so that they stay as they are when their folder is replaced or removed."""

    def __init__(self, folder: Path, names: Collection[str]) -> None:
        if len(names) > _FEW_FILES:  # The usual soft limit is far below what the system allows.
            soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
            with contextlib.suppress(ValueError, OSError):
                wanted = soft + len(names) if hard < 0 else min(soft + len(names), hard)
                resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
        self.folder, self.names = folder, list(names)
        self._descriptors: dict[str, int] = {}
        weakref.finalize(self, _close, self._descriptors)
        for name in names:
            self._descriptors[name] = os.open(folder / name, os.O_RDONLY)

    def __reduce__(self) -> tuple[Any, ...]:
        return Snapshot, (self.folder, self.names)

    def open(self, name: str) -> BinaryIO:
        """A file from its start, for one reader at a time."""
        os.lseek(self._descriptors[name], 0, os.SEEK_SET)
        return open(self._descriptors[name], "rb", closefd=False)

    def map(self, name: str) -> mmap.mmap:
        """A file's bytes. Writing to them changes nothing on disk."""
        return mmap.mmap(self._descriptors[name], 0, access=mmap.ACCESS_COPY)


def _close(descriptors: dict[str, int]) -> None:
    for descriptor in descriptors.values():
        os.close(descriptor)
