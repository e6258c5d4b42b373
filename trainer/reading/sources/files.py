"""Opens a file, wherever it lies and however it is compressed."""

import codecs
import contextlib
import io
import lzma
import os
import shutil
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from typing import BinaryIO, TextIO
from urllib.parse import urlsplit

import fsspec

from trainer.errors import InputError
from trainer.store import PathLike
from trainer.store.compression import decompressed
from trainer.store.failures import as_os_errors
from trainer.store.paths import is_pattern
from trainer.store.suffixes import COMPRESSED
from trainer.store.systems import locate_file

_READ_ERRORS = (OSError, EOFError, lzma.LZMAError, zlib.error, zipfile.BadZipFile)
_FORMAT_BY_SUFFIX = {
    **dict.fromkeys((".csv", ".tsv"), "delimited"),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "json"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "sheet"),
    ".parquet": "parquet",
}
_MATRIX_SUFFIXES = (".mtx", ".npz", ".npy")
# These are not read from front to back, so they cannot be streamed.
_SEEKING_SUFFIXES = (".zip", ".parquet", ".npz", ".npy")


def is_web(path: PathLike) -> bool:
    """Whether a path is an HTTP or HTTPS URL."""
    return os.fspath(path).lower().startswith(("http://", "https://"))


def _name_of(path: PathLike) -> str:
    """The path in lower case, without a URL's query."""
    name = urlsplit(str(path)).path if is_web(path) else os.fspath(path)
    return name.lower().rstrip("/")


def suffix_of(path: PathLike) -> str:
    """Returns the lower-case suffix under any compression: `.csv` for `Plays.CSV.gz`."""
    stem, suffix = os.path.splitext(_name_of(path))
    return os.path.splitext(stem)[1] if suffix in COMPRESSED else suffix


def is_compressed(path: PathLike) -> bool:
    """Whether the suffix says that a file is unpacked as it is read."""
    return os.path.splitext(_name_of(path))[1] in COMPRESSED


def format_of(path: PathLike) -> str | None:
    """Returns `delimited`, `json`, `sheet` or `parquet` by the suffix, or `None` for any other."""
    return _FORMAT_BY_SUFFIX.get(suffix_of(path))


def kind_of_input(path: PathLike) -> str:
    """Returns `pairs`, `matrix` or `text`, by the file's suffix."""
    suffix = suffix_of(path)
    if suffix in _FORMAT_BY_SUFFIX:
        return "pairs"
    return "matrix" if suffix in _MATRIX_SUFFIXES else "text"


@contextlib.contextmanager
def _open_raw(path: str) -> Iterator[BinaryIO]:
    if not is_web(path):
        system, inner = locate_file(path)
        with system.open(inner, "rb") as stream:
            yield stream
        return
    import aiohttp  # it is slow to import

    # aiohttp's default is five minutes in all, which a large corpus exceeds.
    timeout = aiohttp.ClientTimeout(total=None, sock_connect=30, sock_read=120)
    system = fsspec.filesystem("http", client_kwargs={"timeout": timeout})
    try:
        # Given a size, fsspec sends no request of its own, whose failure it would call "not found".
        with system.open(path, "rb", block_size=0, size=1) as stream:
            if not _name_of(path).endswith(_SEEKING_SUFFIXES):
                yield io.BufferedReader(stream, 1 << 16)
                return
            with tempfile.TemporaryFile() as copy:  # a server need not be able to send a part
                shutil.copyfileobj(io.BufferedReader(stream, 1 << 16), copy)
                copy.seek(0)
                yield copy
    except aiohttp.ClientError as error:
        raise OSError(str(error)) from error


def _refuse_archive(path: PathLike, stream: BinaryIO) -> None:
    """Of a zip file's members, only the first would be read."""
    has_several_files = suffix_of(path) in (".tar", ".tgz")
    if _name_of(path).endswith(".zip"):
        with zipfile.ZipFile(stream) as archive:
            first, *others = archive.namelist() or ["/"]
        # macOS adds a folder of its own to every archive.
        others = [name for name in others if not name.startswith("__MACOSX/")]
        has_several_files = first.endswith("/") or bool(others)
    if has_several_files:
        raise InputError(f"{path} is an archive of files. Unpack it, and give the folder.")


@contextlib.contextmanager
def open_bytes(path: PathLike, encoding: str = "utf-8", pipe: bool = False) -> Iterator[BinaryIO]:
    """Opens and decompresses a file. A failure to read or decode it becomes an `InputError`.

    Args:
        path: a local path or a URL.
        encoding: the one that the caller will decode it with, for messages.
        pipe: the caller reads once, so a pipe will do, and `-` for standard input.
    """
    is_special = os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))
    if (path == "-" or is_special) and not pipe:
        raise InputError(f"A table cannot be read from a pipe ({path}). Save it to a file first.")
    try:
        codecs.lookup(encoding)
    except LookupError as error:
        raise InputError(f"--encoding {encoding} is unknown. Try cp1252 or utf-16.") from error
    try:
        if path == "-":
            yield sys.stdin.buffer
            return
        with as_os_errors(), _open_raw(os.fspath(path)) as raw:
            _refuse_archive(path, raw)
            with decompressed(raw, _name_of(path)) as stream:
                yield stream
    except FileNotFoundError as error:
        if is_pattern(path) and not is_web(path):
            raise InputError(f"{path} is a pattern, and one file is needed here.") from error
        raise InputError(f"{path} does not exist. Check the path.") from error
    except _READ_ERRORS as error:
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
    """As `open_bytes`, but decoded, and without UTF-8's byte-order mark.

    Args:
        newline: as for `open`. By default line ends stay as they are, which the csv module needs.
    """
    with open_bytes(path, encoding, pipe) as stream:
        codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
        text = io.TextIOWrapper(stream, codec, newline=newline)
        yield text
        text.detach()  # or it would close standard input
