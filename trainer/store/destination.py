"""Writes one file so that an earlier one survives any failure."""

import contextlib
import os
import uuid
from collections.abc import Iterator
from typing import BinaryIO

import fsspec
from fsspec.implementations.local import LocalFileSystem

from trainer.errors import InputError
from trainer.store.failures import as_os_errors, explaining
from trainer.store.systems import locate_file, type_of


@contextlib.contextmanager
def writing(path: str) -> Iterator[BinaryIO]:
    """A stream to a path or URL, compressed if its name ends in `.gz`, `.bz2` or `.xz`."""
    with explaining("write", path):
        system, inner = locate_file(path)
        if type_of(system, inner) == "directory":
            raise InputError(f"{path} is a folder. Name a file.")
    if isinstance(system, LocalFileSystem):
        if inner == "/dev/stdout" or (os.path.exists(inner) and not os.path.isfile(inner)):
            with open(inner, "ab") as stream:  # A pipe, which has no earlier version.
                yield stream
            return
        inner = os.path.realpath(inner)
    folder, _, name = inner.rpartition("/")
    partial = f"{folder}/.{name}.partial-{uuid.uuid4().hex[:8]}"
    try:
        with explaining("write", path):
            system.makedirs(folder or "/", exist_ok=True)
            with system.open(partial, "wb") as stream:
                compression = fsspec.utils.infer_compression(path)
                with fsspec.compression.compr[compression](stream, mode="w") as compressed:
                    yield compressed
            # A store's `mv` asks `exists`, and skips a file that it then fails to see.
            move = system.mv if isinstance(system, LocalFileSystem) else system.cp_file
            move(partial, inner)
    finally:
        with contextlib.suppress(OSError), as_os_errors():
            system.rm_file(partial)
