"""Writes one file so that an earlier version survives any failure."""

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
    """Yields a stream to a path or URL, compressed if the name ends in `.gz`, `.bz2` or `.xz`.

    The bytes go to a hidden file, which takes the place of `path` only if the block succeeds.
    """
    with explaining("write", path):
        system, target = locate_file(path)
        if type_of(system, target) == "directory":
            raise InputError(f"{path} is a folder. Name a file.")

    is_local = isinstance(system, LocalFileSystem)
    if is_local and _is_pipe(target):  # it has no earlier version
        with open(target, "ab") as stream:
            yield stream
        return
    if is_local:
        target = os.path.realpath(target)

    folder, _, name = target.rpartition("/")
    partial = f"{folder}/.{name}.partial-{uuid.uuid4().hex[:8]}"
    compress = fsspec.compression.compr[fsspec.utils.infer_compression(path)]
    try:
        with explaining("write", path):
            system.makedirs(folder or "/", exist_ok=True)
            with system.open(partial, "wb") as stream, compress(stream, mode="w") as compressed:
                yield compressed
            # An object store's `mv` asks `exists`, and skips a file that it then fails to see.
            move = system.mv if is_local else system.cp_file
            move(partial, target)
    finally:
        with contextlib.suppress(OSError), as_os_errors():
            system.rm_file(partial)


def _is_pipe(path: str) -> bool:
    return path == "/dev/stdout" or (os.path.exists(path) and not os.path.isfile(path))
