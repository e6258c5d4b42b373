"""Compares and converts paths, which are local or URLs."""

import os
from pathlib import Path

PathLike = str | os.PathLike[str]


def is_remote(path: PathLike) -> bool:
    """Whether a path is a URL, other than a `file://` one."""
    return "://" in str(path) and not str(path).startswith("file://")


def as_path(path: PathLike) -> Path:
    """Returns a local path or a `file://` URL as a `Path`."""
    return Path(os.fspath(path).removeprefix("file://")).expanduser()


def canonical(path: PathLike) -> str:
    """Returns the one spelling that all paths to the same place share."""
    return str(path).rstrip("/") if is_remote(path) else str(as_path(path).resolve())


def is_within(path: PathLike, folder: PathLike) -> bool:
    """Whether a path is the folder, or lies in it."""
    return f"{canonical(path)}/".startswith(f"{canonical(folder)}/")
