"""Opens a table's file, wherever it lies and however it is compressed."""

import codecs
import contextlib
import io
import lzma
import os
import posixpath
import zipfile
import zlib
from collections.abc import Iterator
from typing import BinaryIO, TextIO

import fsspec

from trainer.errors import InputError
from trainer.inputs.kinds import Path

_UNREADABLE = (OSError, EOFError, lzma.LZMAError, zlib.error, zipfile.BadZipFile)


def _locate(path: Path) -> tuple[fsspec.AbstractFileSystem, str]:
    try:
        return fsspec.url_to_fs(os.fspath(path))
    except (ImportError, ValueError) as error:
        raise InputError(f"Cannot open {path}: {error}") from error


def files_in(path: Path) -> list[str]:
    """The file itself or, for a folder, its files, less markers such as Spark's `_SUCCESS`."""
    system, inner = _locate(path)
    if os.fspath(path).startswith(("http:", "https:")) or not system.isdir(inner):
        return [os.fspath(path)]
    names = [name for name in system.find(inner) if posixpath.basename(name)[0] not in "._"]
    if not names:
        raise InputError(f"The folder {path} holds no files.")
    return [system.unstrip_protocol(name).removeprefix("file://") for name in sorted(names)]


@contextlib.contextmanager
def open_bytes(path: Path) -> Iterator[BinaryIO]:
    """Open a path or URL. A failure, at once or while reading, becomes an `InputError`."""
    if path == "-" or (os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))):
        raise InputError(f"A table cannot be read from a pipe ({path}). Save it to a file first.")
    system, inner = _locate(path)
    try:
        with system.open(inner, "rb", compression="infer") as stream:
            yield stream
    except FileNotFoundError as error:
        raise InputError(f"{path} does not exist. Check the path.") from error
    except _UNREADABLE as error:
        raise InputError(f"Cannot read {path}: {error}") from error


@contextlib.contextmanager
def open_text(path: Path, encoding: str) -> Iterator[TextIO]:
    """Like `open_bytes`, decoded. Line ends are left as they are, as the csv module needs."""
    try:
        codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
    except LookupError as error:
        raise InputError(f"--encoding {encoding} is unknown. Try cp1252 or utf-16.") from error
    try:
        with open_bytes(path) as stream:
            yield io.TextIOWrapper(stream, codec, newline="")
    except UnicodeError as error:
        raise InputError(
            f"{path} is not {encoding} text. Name its encoding with --encoding, "
            "such as cp1252 or utf-16."
        ) from error
