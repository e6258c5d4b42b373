"""Lets one writer at a time work on a folder."""

import contextlib
import hashlib
import logging
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import filelock

from trainer import store
from trainer.errors import InputError
from trainer.store.failures import explaining
from trainer.store.paths import PathLike, canonical, is_remote

logger = logging.getLogger(__name__)

# The manifest that each locked folder had when its lock was taken, by the lock's file.
_manifests: dict[str, dict[str, Any]] = {}


@contextlib.contextmanager
def locked(path: PathLike) -> Iterator[None]:
    """Waits for any other writer of a folder, and keeps others waiting throughout the block.

    The system frees the lock of a process that dies. A thread may take a lock that it holds.

    Raises:
        InputError: on taking the lock again, if the folder has been replaced since it was first
            taken. The lock of a URL does not reach other machines, and this check does.
    """
    lock = filelock.FileLock(_lock_file(path), is_singleton=True)
    if lock.is_locked:
        if store.manifest_of(path) != _manifests[lock.lock_file]:
            raise InputError(f"Another run has replaced {path} meanwhile. Run this one again.")
        yield
        return

    with explaining("write", path):
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout:
            logger.info("Waiting for another run that is writing %s.", path)
            lock.acquire()
    try:
        _manifests[lock.lock_file] = store.manifest_of(path)
        yield
    finally:
        _manifests.pop(lock.lock_file, None)
        with contextlib.suppress(OSError):  # a waiter notices, and locks a new file
            os.unlink(lock.lock_file)
        lock.release()


def _lock_file(path: PathLike) -> Path:
    place = canonical(path)
    if is_remote(place):
        digest = hashlib.sha256(place.encode()).hexdigest()[:12]
        return Path(tempfile.gettempdir(), f"lambert-{os.getuid()}-{digest}.lock")
    return Path(place).with_name(f".{Path(place).name}.lock")
