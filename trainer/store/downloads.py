"""Local copies of what lies in an object store, and the cache that spares a model's download."""

import contextlib
import hashlib
import math
import os
import shutil
import stat
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Self

from trainer.errors import InputError
from trainer.store import scratch
from trainer.store.failures import StoreError, is_full_disk, reason
from trainer.store.workspace import Workspace

_SIZE_VARIABLE = "LAMBERT_CACHE_GB"
_DEFAULT_GIGABYTES = 10

# By parent folder and process id. One workspace, with one lock, serves all the downloads there.
_workspaces: dict[tuple[Path, int], Workspace] = {}


@contextlib.contextmanager
def new_folder(parent: Path) -> Iterator[Path]:
    """Yields a private, empty folder. It lasts until exit, unless the block fails."""
    key = (parent, os.getpid())
    workspace = _workspaces.get(key)
    if workspace is not None and not workspace.folder.exists():  # the system has tidied up
        del _workspaces[key]
        workspace = None
    if workspace is None:
        # If two threads get here together, both use the first one's workspace.
        workspace = _workspaces.setdefault(key, Workspace(parent, scratch.prefix()))
    folder = Path(tempfile.mkdtemp(dir=workspace.folder))
    try:
        yield folder
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise


class Cache:
    """Downloaded files that outlast the process, in a folder that only this user can enter.

    A file is found by its URL and by the tag that the store gives its content, so a stale one is
    never taken. Readers get hard links, which stay whole when the cache drops a file. fsspec's own
    caches have no bound.

    Attributes:
        home: holds the files, and the workspaces of the processes that have links to them.
    """

    def __init__(self, home: Path) -> None:
        self.home = home
        self._files = home / "files"

    @classmethod
    def with_room_for(cls, size: int) -> Self | None:
        """The user's cache, or `None` if it cannot hold this many bytes or is not private."""
        if size > _allowed_bytes():
            return None
        try:
            parent = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
            cache = cls(parent.absolute() / "tfp-lambert")
            cache.home.mkdir(0o700, parents=True, exist_ok=True)
            if not _is_private(cache.home):
                return None
            cache._files.mkdir(exist_ok=True)
            return cache if os.access(cache._files, os.W_OK) and size <= cache._capacity() else None
        except (OSError, RuntimeError):  # there is no home folder, or it is read-only
            return None

    def take(self, url: str, tag: str, file: Path) -> bool:
        """Links a cached file to the path `file`. Returns false if the cache lacks it."""
        try:
            os.link(self._path(url, tag), file)
        except OSError:
            return False
        file.touch()  # which marks the cache's own name too as lately used
        return True

    def make_room(self, size: int) -> None:
        """Drops the files that were used longest ago, until `size` more bytes fit."""
        files = self._contents()
        excess = size + sum(status.st_size for status in files.values()) - self._capacity()
        for file in sorted(files, key=lambda file: files[file].st_mtime_ns):
            if excess <= 0:
                return
            file.unlink(missing_ok=True)
            excess -= files[file].st_size

    def keep(self, url: str, tag: str, file: Path) -> None:
        """Adds a downloaded file, in place of its URL's earlier contents."""
        with contextlib.suppress(OSError):  # Another process was first, or the disk has no links.
            for earlier in self._files.glob(f"{_digest(url)}-*"):
                earlier.unlink()
            with file.open("r+b") as stream:
                os.fsync(stream.fileno())  # or a power cut could leave a hollow file for good
            os.link(file, self._path(url, tag))

    @contextlib.contextmanager
    def explaining_full_disk(self) -> Iterator[None]:
        """Adds the cache's place and the remedy to an error about a full disk."""
        try:
            yield
        except OSError as error:
            if not is_full_disk(error):
                raise
            raise StoreError(
                f"Cannot write the cache in {self.home}: {reason(error)}. "
                f"Make room there, or set {_SIZE_VARIABLE}=0."
            ) from error

    def _path(self, url: str, tag: str) -> Path:
        return self._files / f"{_digest(url)}-{_digest(tag)}"

    def _contents(self) -> Mapping[Path, os.stat_result]:
        files = {}
        for file in self._files.iterdir():
            with contextlib.suppress(FileNotFoundError):
                files[file] = file.stat()
        return files

    def _capacity(self) -> float:
        """The cache never takes more than half of the room that its disk would have without it."""
        held = sum(status.st_size for status in self._contents().values())
        return min(_allowed_bytes(), (shutil.disk_usage(self.home).free + held) / 2)


def _allowed_bytes() -> float:
    text = os.environ.get(_SIZE_VARIABLE) or _DEFAULT_GIGABYTES
    with contextlib.suppress(ValueError):
        if 0 <= float(text) < math.inf:
            return float(text) * 1e9
    raise InputError(f"{_SIZE_VARIABLE} must be a number of gigabytes, or 0, not {text!r}.")


def _is_private(folder: Path) -> bool:
    if not hasattr(os, "getuid"):  # On Windows a profile is private, and modes say nothing.
        return True
    status = folder.stat()
    return status.st_uid == os.getuid() and not status.st_mode & (stat.S_IRWXG | stat.S_IRWXO)


def _digest(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:32]
