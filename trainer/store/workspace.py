"""A folder for work in progress, which the next run clears away if this one is killed."""

import contextlib
import os
import shutil
import uuid
import weakref
from pathlib import Path
from typing import IO


class Workspace:
    """A temporary folder that its process holds a lock on.

    It lasts until `remove` is called, until nothing refers to it, or until the process ends.

    Args:
        parent: the folder to make it in.
        prefix: starts its name. Others in `parent` with this prefix and no live owner are removed.
        mode: its permissions.

    Attributes:
        folder: the empty folder to fill.
        remove: deletes it now.
    """

    def __init__(self, parent: Path, prefix: str, mode: int = 0o700) -> None:
        _clear_abandoned(parent, prefix)
        home = parent / f"{prefix}{uuid.uuid4().hex[:12]}"
        home.mkdir(mode)
        locks: list[IO[str]] = []
        self.remove = weakref.finalize(self, _release, home, locks, os.getpid())

        # The file gets its name only once it is locked, or another run would find it abandoned.
        lock = (home / "unlocked").open("w")
        locks.append(lock)
        if _try_lock(lock):
            with contextlib.suppress(OSError):
                (home / "unlocked").rename(home / "lock")
        self.folder = home / "new"
        self.folder.mkdir()


def _try_lock(file: IO[str]) -> bool:
    """Returns false if another process has the lock, or if the system or the disk has no locks."""
    try:
        import fcntl  # only Unix has it

        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (ImportError, OSError):
        return False
    return True


def _clear_abandoned(parent: Path, prefix: str) -> None:
    with contextlib.suppress(PermissionError):  # a shared folder may not be listed
        for home in parent.iterdir():
            if not home.name.startswith(prefix) or home.is_symlink():
                continue
            # A live owner holds its lock; the kernel has released a dead one's.
            with contextlib.suppress(OSError), (home / "lock").open("r+") as lock:
                if _try_lock(lock):
                    _release(home, [lock], os.getpid())


def _release(home: Path, locks: list[IO[str]], owner_pid: int) -> None:
    if os.getpid() != owner_pid:  # a forked child
        return
    # The lock goes last, so that the next run can finish an interrupted removal.
    for folder, _, _ in os.walk(home / "new"):
        with contextlib.suppress(OSError):
            os.chmod(folder, 0o700)  # it may have been given a read-only folder's mode
    shutil.rmtree(home / "new", ignore_errors=True)
    for lock in locks:
        lock.close()
    shutil.rmtree(home, ignore_errors=True)
