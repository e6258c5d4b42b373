"""Opens a file, wherever it lies and however it is compressed."""

import codecs
import contextlib
import io
import lzma
import os
import re
import sys
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import BinaryIO, TextIO
from urllib.parse import urlsplit

from trainer.errors import InputError
from trainer.store import PathLike
from trainer.store.failures import as_os_errors, explaining
from trainer.store.systems import files_at, locate_file, type_of

_UNREADABLE = (OSError, EOFError, lzma.LZMAError, zlib.error, zipfile.BadZipFile)


_COMPRESSIONS = {".gz", ".bz2", ".xz", ".lzma", ".zst", ".lz4", ".zip"}
_KINDS = {
    ".csv": "pairs",
    ".tsv": "pairs",
    ".parquet": "pairs",
    ".mtx": "matrix",
    ".npz": "matrix",
    ".npy": "matrix",
}


def suffix_of(path: PathLike) -> str:
    """The lower-case suffix under any compression: `.csv` for `Plays.CSV.gz`."""
    text = os.fspath(path).lower()
    name = PurePosixPath(urlsplit(text).path if text.startswith(("http:", "https:")) else text)
    return (name.with_suffix("") if name.suffix in _COMPRESSIONS else name).suffix


def kind_of_input(path: PathLike) -> str:
    """`"pairs"`, `"matrix"` or `"text"`, by the file's suffix."""
    return _KINDS.get(suffix_of(path), "text")


def files_in(path: PathLike, skipped: str = r"[._]") -> list[str]:
    """The file itself or a folder's files, but for those with a part that starts as `skipped`.

    By default those are hidden files and folders, and markers such as Spark's `_SUCCESS`.
    """
    path = os.fspath(path)
    system, inner = locate_file(path)
    with explaining("read", path):
        if path.startswith(("http:", "https:")) or type_of(system, inner) != "directory":
            return [path]
        if "file" in system.protocol:
            inside = [name[len(inner) :] for name in sorted(system.find(inner))]
        else:
            inside = [f"/{name}" for name in files_at(system, inner.rstrip("/"))]
    names = [path.rstrip("/") + name for name in inside if not re.search(f"/(?:{skipped})", name)]
    if not names:
        raise InputError(f"The folder {path} holds no files to read.")
    return names


def kinds_in(path: PathLike) -> set[str]:
    """What the suffixes say that a file holds, or a folder's files."""
    named = path == "-" or kind_of_input(path) != "text"
    return set(map(kind_of_input, [path] if named else files_in(path)))


def refuse_archive(path: PathLike) -> None:
    """Of a zip file's members, only the first would be read."""
    several = suffix_of(path) in (".tar", ".tgz")
    if os.fspath(path).lower().endswith(".zip"):
        system, inner = locate_file(os.fspath(path))
        with as_os_errors(), system.open(inner, "rb") as stream, zipfile.ZipFile(stream) as archive:
            first, *others = archive.namelist() or ["/"]
        # macOS adds a folder of its own to every archive.
        several = first.endswith("/") or any(not n.startswith("__MACOSX/") for n in others)
    if several:
        raise InputError(f"{path} is an archive of files. Unpack it, and give the folder.")


@contextlib.contextmanager
def open_bytes(path: PathLike, encoding: str = "utf-8", pipe: bool = False) -> Iterator[BinaryIO]:
    """Open a path or URL. A failure to read it, or to decode it, becomes an `InputError`.

    Args:
        pipe: the caller reads once, so a pipe will do, and `-` for standard input.
    """
    special = os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))
    if (path == "-" or special) and not pipe:
        raise InputError(f"A table cannot be read from a pipe ({path}). Save it to a file first.")
    system, inner = locate_file(os.fspath(path))
    try:
        codecs.lookup(encoding)
    except LookupError as error:
        raise InputError(f"--encoding {encoding} is unknown. Try cp1252 or utf-16.") from error
    try:
        refuse_archive(path)
        if path == "-":
            yield sys.stdin.buffer
            return
        with as_os_errors(), system.open(inner, "rb", compression="infer") as stream:
            yield stream
    except FileNotFoundError as error:
        raise InputError(f"{path} does not exist. Check the path.") from error
    except _UNREADABLE as error:
        raise InputError(f"Cannot read {path}: {error}") from error
    except UnicodeError as error:
        raise InputError(
            f"{path} is not {encoding} text. Name its encoding with --encoding, "
            "such as cp1252 or utf-16."
        ) from error


@contextlib.contextmanager
def open_text(
    path: PathLike, encoding: str, newline: str | None = "", pipe: bool = False
) -> Iterator[TextIO]:
    """Like `open_bytes`, decoded. By default line ends stay, as the csv module needs."""
    with open_bytes(path, encoding, pipe) as stream:
        codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
        text = io.TextIOWrapper(stream, codec, newline=newline)
        yield text
        text.detach()  # or it would close standard input
