"""A folder for work in progress, which the next run clears away if this one is killed."""

import contextlib
import fcntl
import os
import shutil
import uuid
import weakref
from pathlib import Path
from typing import IO


class Workspace:
    """It lasts until `remove`, until nothing refers to it, or until the process ends.

    Args:
        prefix: starts its name. Others in `parent` with this prefix and no live owner are removed.

    Attributes:
        folder: the empty folder to fill.
    """

    def __init__(self, parent: Path, prefix: str, mode: int = 0o700) -> None:
        _clear_abandoned(parent, prefix)
        home = parent / f"{prefix}{uuid.uuid4().hex[:12]}"
        home.mkdir(mode)
        locks: list[IO[str]] = []
        self.remove = weakref.finalize(self, _release, home, locks, os.getpid())
        locks.append((home / "unlocked").open("w"))
        with contextlib.suppress(OSError):  # Some network file systems have no locks.
            fcntl.flock(locks[0], fcntl.LOCK_EX)
            (home / "unlocked").rename(home / "lock")
        self.folder = home / "new"
        self.folder.mkdir()


def _clear_abandoned(parent: Path, prefix: str) -> None:
    with contextlib.suppress(PermissionError):  # a shared folder may not be listed
        for home in parent.iterdir():
            if home.name.startswith(prefix) and not home.is_symlink():
                # A live owner holds its lock; the kernel has released a dead one's.
                with contextlib.suppress(OSError), (home / "lock").open("r+") as lock:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    _release(home, [lock], os.getpid())


def _release(home: Path, locks: list[IO[str]], owner: int) -> None:
    if os.getpid() != owner:  # a forked child
        return
    # The lock goes last, so that the next run can finish an interrupted removal.
    shutil.rmtree(home / "new", ignore_errors=True)
    for lock in locks:
        lock.close()
    shutil.rmtree(home, ignore_errors=True)
