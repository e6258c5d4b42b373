"""Where temporary files go: `--scratch`, or else the system's temporary folder."""

import contextlib
import platform
import tempfile
import uuid
from collections.abc import Iterator
from pathlib import Path

from trainer.errors import InputError
from trainer.store.failures import StoreError, as_os_errors, explaining, is_full_disk, reason
from trainer.store.paths import as_path, is_remote
from trainer.store.workspace import Workspace

_PRIVATE = 0o700
# The `--scratch` folders in force, innermost last. They hold for the whole process, as the choice
# of `tempfile` does, since a job's threads must see them too.
_chosen: list[Path] = []


@contextlib.contextmanager
def using(folder: str | None) -> Iterator[None]:
    """Sends temporary files to `folder` within the block. A URL serves only `shared_folder`."""
    if not folder or is_remote(folder):
        yield
        return
    path = as_path(folder).absolute()
    try:
        path.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path).close()
    except OSError as error:
        raise InputError(
            f"Cannot write --scratch {folder}: {reason(error)}. Name another folder."
        ) from error
    _chosen.append(path)
    try:
        yield
    finally:
        _chosen.remove(path)


def location() -> Path:
    """Returns the folder that temporary files go to now."""
    return _chosen[-1] if _chosen else Path(tempfile.gettempdir())


def prefix() -> str:
    """Returns what the names of this machine's temporary folders start with."""
    # Where locks do not reach across machines, another's live run would look dead.
    return f"lambert-temporary-{platform.node()}+"


def workspace(mode: int = _PRIVATE) -> Workspace:
    """Makes a temporary folder at `location`, which lasts as long as the result is referred to."""
    with explaining_full_disk():
        return Workspace(location(), prefix(), mode)


@contextlib.contextmanager
def folder(mode: int = _PRIVATE) -> Iterator[Path]:
    """Yields an empty local folder with these permissions, and removes it afterwards."""
    temporary = workspace(mode)
    try:
        with explaining_full_disk(temporary.folder):
            yield temporary.folder
    finally:
        temporary.remove()


@contextlib.contextmanager
def shared_folder(parent: str | None, scheduler: str | None) -> Iterator[str]:
    """Yields the URL of an empty folder under `--scratch`, which may be in an object store.

    Args:
        parent: the value of `--scratch`.
        scheduler: that of `--scheduler`. Its workers may be other users, so with both options
            only the umask limits the folder's permissions.
    """
    from trainer.store.systems import locate_file

    if not (parent and is_remote(parent)):
        with using(parent), folder(0o777 if parent and scheduler else _PRIVATE) as path:
            yield f"file://{path}"
        return
    system, inner = locate_file(f"{parent.rstrip('/')}/lambert-{uuid.uuid4().hex}")
    with explaining("use --scratch", parent):
        system.makedirs(inner)
        try:
            yield system.unstrip_protocol(inner)
        finally:
            with contextlib.suppress(OSError), as_os_errors():  # a store has no empty folders
                system.rm(inner, recursive=True)


@contextlib.contextmanager
def explaining_full_disk(within: Path | None = None) -> Iterator[None]:
    """Adds the scratch location and the remedy to an error about a full disk.

    Args:
        within: if given, an error that names a file outside this folder is left as it is.
    """
    try:
        yield
    except OSError as error:
        file = error.filename2 or error.filename
        elsewhere = within and file and not Path(str(file)).is_relative_to(within)
        if elsewhere or not is_full_disk(error):
            raise
        raise StoreError(
            f"Cannot write temporary files in {location()}: {reason(error)}. "
            "Make room there, or name another folder with --scratch or TMPDIR."
        ) from error
