"""Opens a file, wherever it lies and however it is compressed."""

import codecs
import contextlib
import io
import lzma
import os
import sys
import zipfile
import zlib
from collections.abc import Iterator
from typing import BinaryIO, TextIO
from urllib.parse import urlsplit

import fsspec.compression
import fsspec.utils

from trainer.errors import InputError
from trainer.store import PathLike
from trainer.store.failures import as_os_errors
from trainer.store.systems import locate_file

_UNREADABLE = (OSError, EOFError, lzma.LZMAError, zlib.error, zipfile.BadZipFile)


_COMPRESSIONS = {".gz", ".bz2", ".xz", ".lzma", ".zst", ".lz4", ".zip"}
_FORMATS = {
    **dict.fromkeys((".csv", ".tsv"), "delimited"),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "json"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "sheet"),
    ".parquet": "parquet",
}
_MATRICES = (".mtx", ".npz", ".npy")
_READ_OUT_OF_ORDER = (".zip", ".parquet", ".npz", ".npy")


def is_web(path: PathLike) -> bool:
    return os.fspath(path).lower().startswith(("http://", "https://"))


def _name_of(path: PathLike) -> str:
    return (urlsplit(str(path)).path if is_web(path) else os.fspath(path)).lower().rstrip("/")


def suffix_of(path: PathLike) -> str:
    """The lower-case suffix under any compression: `.csv` for `Plays.CSV.gz`."""
    stem, suffix = os.path.splitext(_name_of(path))
    return os.path.splitext(stem)[1] if suffix in _COMPRESSIONS else suffix


def format_of(path: PathLike) -> str | None:
    """`delimited`, `json`, `sheet` or `parquet`, if the suffix is that of a file of records."""
    return _FORMATS.get(suffix_of(path))


def kind_of_input(path: PathLike) -> str:
    """`"pairs"`, `"matrix"` or `"text"`, by the file's suffix."""
    suffix = suffix_of(path)
    return "pairs" if suffix in _FORMATS else "matrix" if suffix in _MATRICES else "text"


def _open_packed(path: str) -> contextlib.AbstractContextManager[BinaryIO]:
    if not is_web(path):
        system, inner = locate_file(path)
        return system.open(inner, "rb")
    from trainer.reading import web  # aiohttp is slow to import

    in_order = not _name_of(path).endswith(_READ_OUT_OF_ORDER)
    return web.streamed(path) if in_order else web.downloaded(path)


def _refuse_archive(path: PathLike, stream: BinaryIO) -> None:
    """Of a zip file's members, only the first would be read."""
    several = suffix_of(path) in (".tar", ".tgz")
    if _name_of(path).endswith(".zip"):
        with zipfile.ZipFile(stream) as archive:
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
    try:
        codecs.lookup(encoding)
    except LookupError as error:
        raise InputError(f"--encoding {encoding} is unknown. Try cp1252 or utf-16.") from error
    try:
        if path == "-":
            yield sys.stdin.buffer
            return
        unpack = fsspec.compression.compr[fsspec.utils.infer_compression(_name_of(path))]
        with as_os_errors(), _open_packed(os.fspath(path)) as packed:
            _refuse_archive(path, packed)
            with unpack(packed, mode="rb") as stream:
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
