"""A path is local, or a URL."""

import os
from pathlib import Path

PathLike = str | os.PathLike[str]


def is_remote(path: PathLike) -> bool:
    return "://" in str(path) and not str(path).startswith("file://")


def as_path(path: PathLike) -> Path:
    """A path or a `file://` URL as a `Path`."""
    return Path(os.fspath(path).removeprefix("file://")).expanduser()


def canonical(path: PathLike) -> str:
    """One spelling for each place."""
    return str(path).rstrip("/") if is_remote(path) else str(as_path(path).resolve())


def is_within(path: PathLike, folder: PathLike) -> bool:
    """Whether it is the folder, or lies in it."""
    return f"{canonical(path)}/".startswith(f"{canonical(folder)}/")
