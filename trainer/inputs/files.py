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

from trainer.errors import InputError
from trainer.inputs.kinds import kind_of_input, suffix_of
from trainer.storage import PathLike
from trainer.storage.systems import locate_file

_UNREADABLE = (OSError, EOFError, lzma.LZMAError, zlib.error, zipfile.BadZipFile)


def files_in(path: PathLike) -> list[str]:
    """The file itself or, for a folder, its files, less markers such as Spark's `_SUCCESS`."""
    system, inner = locate_file(os.fspath(path))
    if os.fspath(path).startswith(("http:", "https:")) or not system.isdir(inner):
        return [os.fspath(path)]
    names = [name for name in system.find(inner) if posixpath.basename(name)[0] not in "._"]
    if not names:
        raise InputError(f"The folder {path} holds no files.")
    return [system.unstrip_protocol(name).removeprefix("file://") for name in sorted(names)]


def kinds_in(path: PathLike) -> set[str]:
    """What the suffixes say that a file holds, or a folder's files."""
    named = path == "-" or kind_of_input(path) != "text"
    return set(map(kind_of_input, [path] if named else files_in(path)))


def refuse_archive(path: PathLike) -> None:
    """Of a zip file's members, only the first would be read."""
    several = suffix_of(path) in (".tar", ".tgz")
    if os.fspath(path).lower().endswith(".zip"):
        system, inner = locate_file(os.fspath(path))
        with system.open(inner, "rb") as stream, zipfile.ZipFile(stream) as archive:
            first, *others = archive.namelist() or ["/"]
        # macOS adds a folder of its own to every archive.
        several = first.endswith("/") or any(not n.startswith("__MACOSX/") for n in others)
    if several:
        raise InputError(f"{path} is an archive of files. Unpack it, and give the folder.")


@contextlib.contextmanager
def open_bytes(path: PathLike) -> Iterator[BinaryIO]:
    """Open a path or URL. A failure, at once or while reading, becomes an `InputError`."""
    if path == "-" or (os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))):
        raise InputError(f"A table cannot be read from a pipe ({path}). Save it to a file first.")
    system, inner = locate_file(os.fspath(path))
    try:
        refuse_archive(path)
        with system.open(inner, "rb", compression="infer") as stream:
            yield stream
    except FileNotFoundError as error:
        raise InputError(f"{path} does not exist. Check the path.") from error
    except _UNREADABLE as error:
        raise InputError(f"Cannot read {path}: {error}") from error


@contextlib.contextmanager
def open_text(path: PathLike, encoding: str) -> Iterator[TextIO]:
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
