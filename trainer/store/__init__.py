"""Folders that appear whole or not at all: stored counts, checkpoints and models.

A folder is described by a JSON manifest that lists its files. Its path is local or an fsspec URL,
and each function here hands the work to `local` or to `remote` accordingly:

    with store.publishing("s3://bucket/counts", "counts") as folder:
        store.write_keys(folder / "row-keys", keys)
        store.write_manifest(folder, "counts", version=1, content={})

    keys = store.read("s3://bucket/counts", lambda folder: store.read_keys(folder / "row-keys"))
"""

import contextlib
import os
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from trainer.store import local, scratch
from trainer.store.failures import explaining
from trainer.store.keys import read_keys, write_keys
from trainer.store.manifest import find_manifest, read_manifest, write_manifest
from trainer.store.paths import PathLike, as_path, is_remote
from trainer.store.snapshot import Snapshot

if TYPE_CHECKING:
    from trainer.store.remote import RemoteFolder

__all__ = [
    "PathLike",
    "Snapshot",
    "check_output",
    "fetch",
    "kind_of",
    "manifest_of",
    "names_in",
    "publishing",
    "read",
    "read_keys",
    "read_manifest",
    "remove",
    "remove_all",
    "write_keys",
    "write_manifest",
]

T = TypeVar("T")


def kind_of(path: PathLike) -> str | None:
    """Returns one of the kinds in `manifest.MANIFESTS`, or `None` for any other path."""
    if not is_remote(path):
        kind, _ = read(path, find_manifest)
        return kind
    with explaining("read", path):
        return _remote_folder(path).kind()


def manifest_of(path: PathLike) -> dict[str, Any]:
    """Returns a folder's manifest, or `{}` if it has none. Its files are not read or checked."""
    if not is_remote(path):
        _, manifest = read(path, find_manifest)
        return manifest
    with explaining("read", path):
        return _remote_folder(path).manifest()


def names_in(path: PathLike) -> list[str]:
    """Returns the names of the files and folders in any folder; none if it is absent."""
    with explaining("read", path):
        if is_remote(path):
            return _remote_folder(path).names()
        return os.listdir(as_path(path)) if as_path(path).is_dir() else []


def read(path: PathLike, reader: Callable[[Path], T]) -> T:
    """Reads one version of a folder, even while a writer replaces it.

    Args:
        path: the folder's path or URL.
        reader: reads a local folder. It is called again if the folder was replaced meanwhile.
            It must map any file that is needed later, or hold it in a `Snapshot`.

    Returns:
        What `reader` returned.
    """
    if is_remote(path):
        return reader(fetch(path))
    return local.read(as_path(path), reader)


def fetch(path: PathLike) -> Path:
    """Returns a local path as it is. For a URL, downloads one version, which lasts until exit."""
    if not is_remote(path):
        local.recover(as_path(path))
        return as_path(path)
    with explaining("read", path):
        return _remote_folder(path).download()


def check_output(path: PathLike, kind: str) -> None:
    """Refuses a path that cannot be written, or where publishing would delete a user's files."""
    with explaining("write", path):
        if is_remote(path):
            _remote_folder(path).check(kind)
        else:
            local.check(path, kind)


@contextlib.contextmanager
def publishing(path: PathLike, kind: str, like: PathLike | None = None) -> Iterator[Path]:
    """Yields an empty local folder to fill, and then moves it to `path`.

    The caller ends its work with `write_manifest`. After an error readers get the earlier version,
    and otherwise the new one. Whenever the process dies, they get one of the two, whole.

    On a disk, only this user can see the folder while it is filled. It then takes the permissions
    of the version that it replaces.

    Args:
        path: the folder's path or URL.
        kind: what it holds.
        like: if there is no earlier version, the folder is made as private as this one.
    """
    with explaining("write", path):
        if is_remote(path):
            with scratch.folder() as folder:
                yield folder
                _remote_folder(path).publish(folder, kind)
        else:
            with local.publishing(path, kind, like) as folder:
                yield folder


def remove(path: PathLike, kind: str) -> None:
    """Deletes a folder of this kind, if there is one, but nothing else that lies in it."""
    with explaining("remove", path):
        if is_remote(path):
            _remote_folder(path).remove(kind)
        else:
            local.remove(as_path(path), kind)


def remove_all(path: PathLike) -> None:
    """Deletes a folder, whatever it holds. It is for those that only this program writes to."""
    with explaining("remove", path):
        if is_remote(path):
            _remote_folder(path).remove_all()
        elif as_path(path).exists():
            shutil.rmtree(as_path(path))


def _remote_folder(url: PathLike) -> "RemoteFolder":
    from trainer.store.remote import RemoteFolder  # a local folder need not wait for fsspec

    return RemoteFolder(url)
