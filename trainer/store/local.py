"""Replaces a folder on a local disk, by renaming."""

import contextlib
import ctypes
import errno
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

from trainer.errors import InputError
from trainer.store.failures import StoreError
from trainer.store.manifest import MANIFESTS, check_replaceable, describe, files_under
from trainer.store.paths import PathLike, as_path
from trainer.store.workspace import Workspace

T = TypeVar("T")

_MOST_READS = 1000
_SECONDS_BETWEEN_RENAMES = 1.0


def read(folder: Path, reader: Callable[[Path], T]) -> T:
    """See `store.read`."""
    for attempt in range(_MOST_READS):
        recover(folder)
        with _watching(folder) as is_unchanged:
            try:
                result = reader(folder)
            except Exception:
                # A folder that is absent at first sight may be between two renames.
                if is_unchanged() and (attempt > 1 or folder.exists()):
                    raise
            else:
                if is_unchanged():
                    return result
    raise StoreError(f"Cannot read {folder}: it is replaced faster than it can be read.")


def check(path: PathLike, kind: str) -> None:
    """See `check_output`."""
    target = as_path(path).resolve()
    recover(target)
    if target.exists():
        if not target.is_dir():
            raise InputError(f"{path} is a file. Name a new or empty folder.")
        check_replaceable(path, kind, files_under(target), *describe(target))
        if os.path.ismount(target) or target == Path.cwd():
            raise InputError(
                f"{path} is the current folder or a mount point, so it cannot be replaced whole. "
                f"Name a folder inside it, such as {os.path.join(path, kind)}."
            )
    parent = next(parent for parent in target.parents if parent.exists())
    try:
        # Only trying tells: os.access is wrong for root, on network shares and with quotas.
        os.rmdir(tempfile.mkdtemp(prefix=_partial_prefix(target), dir=parent))
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror} ({parent}). Name another folder."
        ) from error


@contextlib.contextmanager
def publishing(path: PathLike, kind: str) -> Iterator[Path]:
    """Give a hidden folder beside `path` to fill, then swap the two."""
    check(path, kind)
    target = as_path(path).resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    workspace = Workspace(target.parent, _partial_prefix(target))
    try:
        yield (folder := workspace.folder)
        for name in [*files_under(folder), "."]:
            _flush(folder / name)
        check(path, kind)  # Files may have been put there since the work began.
        _replace(folder, target)
        with contextlib.suppress(OSError):  # An error would say that the old version stands.
            _flush(target.parent)
    finally:
        workspace.remove()


def remove(target: Path, kind: str) -> None:
    """See `store.remove`."""
    found, manifest = describe(target)
    if found == kind:
        # The manifest goes last, so that what a kill leaves is still known to be ours.
        for name in [*{*files_under(target)} & {*manifest["files"]}, MANIFESTS[kind]]:
            (target / name).unlink()
        with contextlib.suppress(OSError):
            target.rmdir()


def recover(target: Path) -> None:
    """Put back the earlier version, if a writer died just after moving it aside."""
    deadline = time.monotonic() + _SECONDS_BETWEEN_RENAMES
    while target.name and not target.exists() and _previous(target).is_dir():
        if time.monotonic() > deadline:  # a live writer would have finished
            with contextlib.suppress(FileNotFoundError):  # another reader was first
                _previous(target).rename(target)
        time.sleep(0.001)


def _partial_prefix(target: Path) -> str:
    return f".{target.name}.partial-"


def _previous(target: Path) -> Path:
    return target.with_name(f".{target.name}.previous")


@contextlib.contextmanager
def _watching(folder: Path) -> Iterator[Callable[[], bool]]:
    """Gives a test of whether the path still leads to the same folder, or still to none."""
    try:
        # While it is open, no later folder can get its number.
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    except OSError:
        descriptor = None

    def is_unchanged() -> bool:
        if descriptor is None:
            return not (os.path.isdir(folder) and os.access(folder, os.R_OK))
        with contextlib.suppress(OSError):
            return os.path.samestat(os.fstat(descriptor), os.stat(folder))
        return False

    try:
        yield is_unchanged
    finally:
        if descriptor is not None:
            os.close(descriptor)


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno != errno.EINVAL:  # Some file systems cannot flush a folder.
            raise
    finally:
        os.close(descriptor)


def _exchange(first: Path, second: Path) -> bool:
    """Swap two folders in one step. False if the system or the file system cannot."""
    libc = ctypes.CDLL(None)
    one, other = os.fsencode(first), os.fsencode(second)
    current_folder, swap = -100, 2  # AT_FDCWD; RENAME_EXCHANGE on Linux, RENAME_SWAP on macOS
    if hasattr(libc, "renameat2"):
        return libc.renameat2(current_folder, one, current_folder, other, swap) == 0
    return hasattr(libc, "renamex_np") and libc.renamex_np(one, other, swap) == 0


def _replace(folder: Path, target: Path) -> None:
    if not target.exists():
        folder.rename(target)
    elif not _exchange(folder, target):
        # As on NFS. If we die between the two renames, `recover` puts the old version back.
        shutil.rmtree(_previous(target), ignore_errors=True)
        target.rename(_previous(target))
        folder.rename(target)
        with contextlib.suppress(OSError):
            _previous(target).rename(folder)
