"""Reads and publishes a folder, whether it is local or at a URL."""

import atexit
import contextlib
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from trainer.store import local
from trainer.store.manifest import PathLike, describe
from trainer.store.remote import Store


def kind_of(path: PathLike) -> str | None:
    """`counts`, `checkpoint` or `model`, or `None` for anything else."""
    if _is_remote(path):
        store = Store(path)
        return store.describe(store.readable_root())[0]
    return describe(fetch(path))[0]


def fetch(path: PathLike) -> Path:
    """A local path as it is; for a URL, a local copy of the folder that lasts until exit."""
    if not _is_remote(path):
        folder = local.as_path(path)
        local.recover(folder)
        return folder
    folder = Path(tempfile.mkdtemp(prefix="lambert-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    Store(path).download(folder)
    return folder


def check_output(path: PathLike, kind: str) -> None:
    """Refuse a path that cannot be written, or where publishing would delete a user's files."""
    if _is_remote(path):
        Store(path).check(kind)
    else:
        local.check(path, kind)


@contextlib.contextmanager
def publishing(path: PathLike, kind: str) -> Iterator[Path]:
    """Give an empty local folder to fill, ending with `write_manifest`; then move it to `path`.

    Whenever the process dies, `path` holds the earlier version or the new one, whole.
    """
    check_output(path, kind)
    if _is_remote(path):
        with tempfile.TemporaryDirectory(prefix="lambert-") as scratch:
            yield Path(scratch)
            check_output(path, kind)
            Store(path).publish(Path(scratch), kind)
    else:
        with local.publishing(path, kind) as folder:
            yield folder


def _is_remote(path: PathLike) -> bool:
    return "://" in str(path) and not str(path).startswith("file://")
