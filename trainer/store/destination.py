"""Writes one file so that an earlier version survives any failure."""

import contextlib
import os
import posixpath
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import fsspec
from fsspec.implementations.local import LocalFileSystem

from trainer.errors import InputError
from trainer.store.access import copy_access
from trainer.store.compression import compressed
from trainer.store.failures import as_os_errors, explaining
from trainer.store.manifest import MANIFEST_NAMES, parse_manifest
from trainer.store.systems import locate_file, type_of
from trainer.store.workspace import Workspace

# What the folder beside a model, which holds its data, adds to the model's name.
_DATA_SUFFIX = ".data"


def check_outside_stored(path: str) -> None:
    """Refuses a path in a model, its data, counts or a checkpoint, which are replaced whole."""
    with explaining("write", path):
        system, place = locate_file(path)
        if isinstance(system, LocalFileSystem):
            if _is_pipe(place):
                return
            place = Path(place).resolve().as_posix()
        while posixpath.basename(place):
            # A model's data may not be there yet.
            for folder in dict.fromkeys([place, place.removesuffix(_DATA_SUFFIX)]):
                if kind := _stored_kind(system, folder):
                    what = f"the {kind}" if folder == place else f"the data of the {kind}"
                    raise InputError(
                        f"{path} is inside {what} {folder}, which is replaced whole. "
                        "Put it elsewhere."
                    )
            place = posixpath.dirname(place)


@contextlib.contextmanager
def writing(path: str) -> Iterator[BinaryIO]:
    """Yields a stream to a path or URL, which is compressed if the name says so.

    The bytes go to a hidden file, which takes the place of `path` only if the block succeeds. If
    the process is killed, the next writer of `path` removes that file. On a disk, only this user
    can see it, and it takes the permissions of the file that it replaces.
    """
    with explaining("write", path):
        system, target = locate_file(path)
        if type_of(system, target) == "directory":
            raise InputError(f"{path} is a folder. Name a file.")

        file: contextlib.AbstractContextManager[BinaryIO]
        if not isinstance(system, LocalFileSystem):
            file = _replacing_in_store(system, target)
        elif _is_pipe(target):  # it has no earlier version
            file = open(target, "ab")  # noqa: SIM115
        else:
            file = _replacing_on_disk(Path(target).resolve())
        with file as raw, compressed(raw, path) as stream:
            yield stream


@contextlib.contextmanager
def _replacing_on_disk(target: Path) -> Iterator[BinaryIO]:
    target.parent.mkdir(parents=True, exist_ok=True)
    workspace = Workspace(target.parent, f".{target.name}.partial-")
    partial = workspace.folder / target.name
    try:
        with partial.open("wb") as stream:
            yield stream
        if target.exists():
            copy_access(target, partial)
        partial.replace(target)
    finally:
        workspace.remove()


@contextlib.contextmanager
def _replacing_in_store(system: fsspec.AbstractFileSystem, target: str) -> Iterator[BinaryIO]:
    """A store has one writer at a time, so the next one can take over the hidden file's name."""
    folder, _, name = target.rpartition("/")
    partial = f"{folder}/.{name}.partial"
    try:
        system.makedirs(folder or "/", exist_ok=True)
        with system.open(partial, "wb") as stream:
            yield stream
        # `mv` asks `exists`, and skips a file that it then fails to see.
        system.cp_file(partial, target)
    finally:
        with contextlib.suppress(OSError), as_os_errors():
            system.rm_file(partial)


def _stored_kind(system: fsspec.AbstractFileSystem, folder: str) -> str | None:
    for name in MANIFEST_NAMES:
        with contextlib.suppress(
            FileNotFoundError, NotADirectoryError, IsADirectoryError, PermissionError
        ):
            kind, _ = parse_manifest(system.cat_file(f"{folder}/{name}"))
            return kind
    return None


def _is_pipe(path: str) -> bool:
    if path == "/dev/stdout":
        return True
    return os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))
