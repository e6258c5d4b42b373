"""Folders that take long to make, and that all the processes of one `make test` share."""

import atexit
import functools
import os
import shutil
import tempfile
from pathlib import Path

from filelock import FileLock


def scratch():
    """A new folder that lasts as long as the process."""
    folder = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder)
    return folder


@functools.cache
def _root():
    return Path(os.environ.get("LAMBERT_TEST_FOLDER") or scratch())


def made_once(name, fill):
    """The folder of this name. The first process to ask for it calls `fill(folder)`."""
    folder, finished = _root() / name, _root() / f"{name}.finished"
    with FileLock(_root() / f"{name}.lock"):
        if not finished.exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            fill(folder)
            finished.touch()
    return folder
