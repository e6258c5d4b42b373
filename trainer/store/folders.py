"""Reads and publishes a folder, whether it is local or at a URL."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from trainer.store import local, scratch
from trainer.store.failures import explaining
from trainer.store.manifest import describe
from trainer.store.paths import PathLike, as_path, is_remote
from trainer.store.workspace import Workspace

if TYPE_CHECKING:
    from trainer.store.remote import Store

T = TypeVar("T")

# By place and process. One lock serves all, however many folders are fetched.
_downloads: dict[tuple[Path, int], Workspace] = {}


def kind_of(path: PathLike) -> str | None:
    """`counts`, `checkpoint` or `model`, or `None` for anything else."""
    if not is_remote(path):
        return read(path, describe)[0]
    with explaining("read", path):
        return _store(path).kind()


def read(path: PathLike, reader: Callable[[Path], T]) -> T:
    """What `reader` makes of one version of a folder. It is called again if that is replaced.

    Whatever is to be read later must be mapped by then, or held in a `Snapshot`.
    """
    return reader(fetch(path)) if is_remote(path) else local.read(as_path(path), reader)


def fetch(path: PathLike) -> Path:
    """A local path as it is; for a URL, a local copy of one version that lasts until exit."""
    if not is_remote(path):
        local.recover(as_path(path))
        return as_path(path)
    with explaining("read", path), scratch.explaining_full_disk():
        folder = Path(tempfile.mkdtemp(dir=_download_folder()))
        try:
            _store(path).download(folder)
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise
    return folder


def check_output(path: PathLike, kind: str) -> None:
    """Refuse a path that cannot be written, or where publishing would delete a user's files."""
    with explaining("write", path):
        if is_remote(path):
            _store(path).check(kind)
        else:
            local.check(path, kind)


@contextlib.contextmanager
def publishing(path: PathLike, kind: str) -> Iterator[Path]:
    """Give an empty local folder to fill, ending with `write_manifest`; then move it to `path`.

    After an error readers get the earlier version, and otherwise the new one. Whenever the process
    dies, they get one of the two, whole.
    """
    with explaining("write", path):
        if is_remote(path):
            with scratch.folder() as folder:
                yield folder
                _store(path).publish(folder, kind)
        else:
            with local.publishing(path, kind) as folder:
                yield folder


def remove(path: PathLike, kind: str) -> None:
    """Delete a folder of this kind, if there is one, but nothing else that lies in it."""
    with explaining("remove", path):
        if is_remote(path):
            _store(path).remove(kind)
        else:
            local.remove(as_path(path), kind)


def _store(url: PathLike) -> "Store":
    from trainer.store.remote import Store  # a local folder need not wait for fsspec

    return Store(url)


def _download_folder() -> Path:
    key = scratch.location(), os.getpid()
    if key in _downloads and not _downloads[key].folder.exists():  # the system has tidied up
        del _downloads[key]
    return (_downloads.get(key) or _downloads.setdefault(key, scratch.workspace())).folder
