"""Keeps files that are read long after their folder was opened."""

import contextlib
import mmap
import os
import threading
import weakref
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, BinaryIO

# This many files fit under any system's limit on open files.
_FEW_FILES = 32
_LIMIT_LOCK = threading.Lock()


class Snapshot:
    """Files held open, so that they stay as they are when their folder is replaced or removed.

    Args:
        folder: a local folder.
        names: the files to hold, relative to it. They may be more than the process's soft limit
            on open files allows.
    """

    def __init__(self, folder: Path, names: Collection[str]) -> None:
        self.folder = folder
        self.names = list(names)
        self._descriptors: dict[str, int] = {}
        weakref.finalize(self, _close, self._descriptors)
        with _room_for(len(names)) as lowest_descriptor:
            for name in names:
                self._descriptors[name] = _open(folder / name, lowest_descriptor)

    def __reduce__(self) -> tuple[Any, ...]:
        return Snapshot, (self.folder, self.names)

    def open(self, name: str) -> BinaryIO:
        """Opens a file at its start, for one reader at a time."""
        os.lseek(self._descriptors[name], 0, os.SEEK_SET)
        return open(self._descriptors[name], "rb", closefd=False)

    def map(self, name: str) -> mmap.mmap:
        """Maps a file's bytes. Writing to them changes nothing on disk."""
        return mmap.mmap(self._descriptors[name], 0, access=mmap.ACCESS_COPY)


@contextlib.contextmanager
def _room_for(count: int) -> Iterator[int]:
    """Yields the lowest descriptor number at which to hold `count` more files.

    The usual soft limit is far below what the system allows, and it bounds only the numbers of new
    descriptors. So many files are given numbers above it, while it is raised for a moment. They
    stay valid once it is put back, and take none of the numbers that the process can use.
    """
    if count <= _FEW_FILES:
        yield 0
        return
    import resource  # only Unix has it

    with _LIMIT_LOCK:
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        needed = count + _count_open_files()
        if soft == resource.RLIM_INFINITY or needed <= soft // 2:
            yield 0
            return
        raised = soft + needed
        if hard != resource.RLIM_INFINITY:
            raised = min(raised, hard)
        try:
            resource.setrlimit(resource.RLIMIT_NOFILE, (raised, hard))
        except (ValueError, OSError):
            raised = soft
        try:
            yield max(raised - needed, 0)
        finally:
            resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))


def _count_open_files() -> int:
    try:
        return len(os.listdir("/dev/fd"))
    except OSError:
        return 0


def _open(path: Path, lowest_descriptor: int) -> int:
    descriptor = os.open(path, os.O_RDONLY)
    if descriptor >= lowest_descriptor:
        return descriptor
    import fcntl  # only Unix has it

    try:
        return fcntl.fcntl(descriptor, fcntl.F_DUPFD_CLOEXEC, lowest_descriptor)
    finally:
        os.close(descriptor)


def _close(descriptors: dict[str, int]) -> None:
    for descriptor in descriptors.values():
        os.close(descriptor)
