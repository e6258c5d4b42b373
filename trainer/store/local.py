"""Replaces a folder on a local disk, by renaming."""

import contextlib
import ctypes
import errno
import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from trainer.errors import InputError
from trainer.store.manifest import PathLike, check_replaceable, describe, files_under


def as_path(path: PathLike) -> Path:
    """A path or a `file://` URL as a `Path`."""
    return Path(os.fspath(path).removeprefix("file://")).expanduser()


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
    target = as_path(path).resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    with _workspace(target) as workspace:
        folder = workspace / "new"
        folder.mkdir()
        yield folder
        for name in [*files_under(folder), "."]:
            _flush(folder / name)
        check(path, kind)  # Files may have been put there since the work began.
        _replace(folder, target)
        _flush(target.parent)


def recover(target: Path) -> None:
    """Put back the earlier version, if a writer died just after moving it aside."""
    if target.name and not target.exists() and _previous(target).is_dir():
        _previous(target).rename(target)


def _partial_prefix(target: Path) -> str:
    return f".{target.name}.partial-"


def _previous(target: Path) -> Path:
    return target.with_name(f".{target.name}.previous")


@contextlib.contextmanager
def _workspace(target: Path) -> Iterator[Path]:
    """A hidden folder beside `target`. Those that killed writers left behind are removed."""
    prefix = _partial_prefix(target)
    for sibling in target.parent.iterdir():
        if sibling.name.startswith(prefix):
            # A live writer holds its lock; the kernel has released a dead one's.
            with contextlib.suppress(OSError), (sibling / "lock").open("r+") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                _discard(sibling)
    workspace = Path(tempfile.mkdtemp(prefix=prefix, dir=target.parent))
    try:
        with (workspace / "unlocked").open("w") as lock:
            with contextlib.suppress(OSError):  # Some network file systems have no locks.
                fcntl.flock(lock, fcntl.LOCK_EX)
            (workspace / "unlocked").rename(workspace / "lock")
            yield workspace
    finally:
        _discard(workspace)


def _discard(workspace: Path) -> None:
    # The lock goes last, so that the next writer can finish an interrupted removal.
    shutil.rmtree(workspace / "new", ignore_errors=True)
    shutil.rmtree(workspace, ignore_errors=True)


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
        _previous(target).rename(folder)
