"""Compares and converts paths, which are local or URLs."""

import os
from pathlib import Path

from trainer.redaction import without_secrets

PathLike = str | os.PathLike[str]


def is_remote(path: PathLike) -> bool:
    """Whether a path is a URL, other than a `file://` one."""
    return "://" in str(path) and not str(path).startswith("file://")


def is_pattern(path: PathLike) -> bool:
    """Whether a URL has wildcards. Those of a local path are for the shell to expand."""
    return is_remote(path) and any(mark in str(path) for mark in "*?[")


def as_path(path: PathLike) -> Path:
    """Returns a local path or a `file://` URL as a `Path`."""
    return Path(os.fspath(path).removeprefix("file://")).expanduser()


def file_name(path: PathLike) -> str:
    """Returns the last part of a path or URL, without any credentials or query."""
    name = os.fspath(path)
    if is_remote(name):
        name = without_secrets(name).partition("?")[0]
    return os.path.basename(name.rstrip("/")) or name


def canonical(path: PathLike) -> str:
    """Returns the one spelling that all paths to the same place share."""
    return str(path).rstrip("/") if is_remote(path) else str(as_path(path).resolve())


def is_within(path: PathLike, folder: PathLike) -> bool:
    """Whether a path is the folder, or lies in it."""
    return f"{canonical(path)}/".startswith(f"{canonical(folder)}/")
