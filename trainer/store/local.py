"""Replaces a folder on a local disk, by renaming.

The new folder is written beside its place, where only its owner can read it, and the two are
swapped. A reader that is overtaken by a swap opens the folder again.
"""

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
from trainer.store import access
from trainer.store.failures import StoreError
from trainer.store.manifest import (
    MANIFESTS,
    added_assets,
    check_replaceable,
    files_under,
    find_manifest,
)
from trainer.store.paths import PathLike, as_path, is_remote
from trainer.store.suffixes import check_folder_name
from trainer.store.workspace import Workspace

T = TypeVar("T")

_MAX_READ_ATTEMPTS = 1000
# A live writer needs no longer than this between its two renames.
_SECONDS_BETWEEN_RENAMES = 1.0
# Constants of the C library.
_AT_FDCWD = -100
_RENAME_EXCHANGE = 2  # macOS calls it RENAME_SWAP


def read(folder: Path, reader: Callable[[Path], T]) -> T:
    """Calls `reader` until the folder has stayed the same throughout a call. See `store.read`."""
    for attempt in range(_MAX_READ_ATTEMPTS):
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
    """Refuses a path that a folder of this kind cannot, or must not, be published to."""
    target = as_path(path).resolve()
    recover(target)
    if target.exists():
        if not target.is_dir():
            raise InputError(f"{path} is a file. Name a new or empty folder.")
        found_kind, manifest = find_manifest(target)
        check_replaceable(path, kind, files_under(target), found_kind, manifest)
        if os.path.ismount(target) or target == Path.cwd():
            raise InputError(
                f"{path} is the current folder or a mount point, so it cannot be replaced whole. "
                f"Name a folder inside it, such as {os.path.join(path, kind)}."
            )
    else:
        check_folder_name(path)
    parent = next(parent for parent in target.parents if parent.exists())
    try:
        # Only trying tells: os.access is wrong for root, on network shares and with quotas.
        os.rmdir(tempfile.mkdtemp(prefix=_partial_prefix(target), dir=parent))
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror} ({parent}). Name another folder."
        ) from error


@contextlib.contextmanager
def publishing(path: PathLike, kind: str, like: PathLike | None = None) -> Iterator[Path]:
    """Yields a hidden folder beside `path` to fill, and swaps the two. See `store.publishing`."""
    check(path, kind)
    target = as_path(path).resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    workspace = Workspace(target.parent, _partial_prefix(target))
    folder = workspace.folder
    try:
        yield folder
        for name in files_under(folder):
            _flush(folder / name)
        check(path, kind)  # Files may have been put there since the work began.
        if target.exists():
            _carry_over_assets(target, folder, kind)
            access.copy_folder_access(target, folder)
        elif like and not is_remote(like) and as_path(like).is_dir():
            access.keep_as_private(as_path(like), folder)
        _flush(folder)
        _replace(folder, target)
        with contextlib.suppress(OSError):  # An error would say that the old version stands.
            _flush(target.parent)
    finally:
        workspace.remove()


def remove(target: Path, kind: str) -> None:
    """Deletes the files that a manifest of this kind lists, and the folder if it is then empty."""
    found_kind, manifest = find_manifest(target)
    if found_kind != kind:
        return
    for name in set(files_under(target)) & set(manifest["files"]):
        (target / name).unlink()
    # The manifest goes last, so that what a kill leaves is still known to be ours.
    (target / MANIFESTS[kind]).unlink()
    with contextlib.suppress(OSError):
        target.rmdir()


def recover(target: Path) -> None:
    """Puts back the earlier version, if a writer died just after moving it aside."""
    deadline = time.monotonic() + _SECONDS_BETWEEN_RENAMES
    while target.name and not target.exists() and _previous(target).is_dir():
        if time.monotonic() > deadline:  # a live writer would have finished
            with contextlib.suppress(FileNotFoundError):  # another reader was first
                _previous(target).rename(target)
        time.sleep(0.001)


def _carry_over_assets(old: Path, new: Path, kind: str) -> None:
    """Copies the files that the user has added to a model into its new version."""
    _, old_manifest = find_manifest(old)
    _, new_manifest = find_manifest(new)
    for name in added_assets(old, kind, files_under(old), old_manifest, new_manifest):
        (new / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(old / name, new / name, follow_symlinks=False)
        if not (new / name).is_symlink():
            _flush(new / name)


def _partial_prefix(target: Path) -> str:
    return f".{target.name}.partial-"


def _previous(target: Path) -> Path:
    return target.with_name(f".{target.name}.previous")


@contextlib.contextmanager
def _watching(folder: Path) -> Iterator[Callable[[], bool]]:
    """Yields a test of whether the path still leads to the same folder, or still to none."""
    try:
        # While it is open, no later folder can get its inode number.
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
    """Swaps two folders in one step. Returns false if the system or the file system cannot."""
    libc = ctypes.CDLL(None)
    first_path = os.fsencode(first)
    second_path = os.fsencode(second)
    if hasattr(libc, "renameat2"):  # Linux
        return libc.renameat2(_AT_FDCWD, first_path, _AT_FDCWD, second_path, _RENAME_EXCHANGE) == 0
    if hasattr(libc, "renamex_np"):  # macOS
        return libc.renamex_np(first_path, second_path, _RENAME_EXCHANGE) == 0
    return False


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
