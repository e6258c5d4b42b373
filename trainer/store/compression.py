"""Compresses and decompresses a stream, by the suffix of its file."""

import contextlib
import io
import lzma
import os
import zipfile
from collections.abc import Iterator
from typing import Any, BinaryIO

import fsspec.compression
import fsspec.utils

from trainer.store.paths import PathLike, file_name
from trainer.store.suffixes import split_suffixes

# fsspec has these only with further packages, and Arrow has them built in.
_ARROW_CODECS = {".zst": "zstd", ".lz4": "lz4"}


def decompressed(stream: BinaryIO, path: PathLike) -> contextlib.AbstractContextManager[BinaryIO]:
    """The content of the file at `path`, whose bytes `stream` gives."""
    _, suffix = split_suffixes(path)
    if suffix in _ARROW_CODECS:
        import pyarrow as pa  # most files need not wait for it

        return io.BufferedReader(pa.CompressedInputStream(stream, _ARROW_CODECS[suffix]))
    return _fsspec_codec(suffix)(stream, mode="rb")


def compressed(stream: BinaryIO, path: PathLike) -> contextlib.AbstractContextManager[Any]:
    """A stream for the content of the file at `path`, whose bytes go to `stream`."""
    _, suffix = split_suffixes(path)
    if not suffix:
        return contextlib.nullcontext(stream)
    if suffix in _ARROW_CODECS:
        import pyarrow as pa

        return pa.CompressedOutputStream(stream, _ARROW_CODECS[suffix])
    if suffix == ".zip":
        return _only_member(stream, os.path.splitext(file_name(path))[0])
    if suffix == ".lzma":  # fsspec would write the format of .xz
        return lzma.LZMAFile(stream, "w", format=lzma.FORMAT_ALONE)
    return _fsspec_codec(suffix)(stream, mode="w")


def _fsspec_codec(suffix: str) -> Any:
    return fsspec.compression.compr[fsspec.utils.infer_compression(f"name{suffix}")]


@contextlib.contextmanager
def _only_member(stream: BinaryIO, name: str) -> Iterator[Any]:
    with (
        zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive,
        archive.open(name, "w", force_zip64=True) as member,
    ):
        yield member
