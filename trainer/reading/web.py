"""Opens a file on a web server, which need not be able to send a part of it."""

import contextlib
import io
import shutil
import tempfile
from collections.abc import Iterator
from typing import BinaryIO

import aiohttp
import fsspec

# aiohttp's default is five minutes in all, which a large corpus exceeds.
_TIMEOUT = aiohttp.ClientTimeout(total=None, sock_connect=30, sock_read=120)


@contextlib.contextmanager
def streamed(url: str) -> Iterator[BinaryIO]:
    """Yields the file as it arrives. Any failure is an `OSError`."""
    system = fsspec.filesystem("http", client_kwargs={"timeout": _TIMEOUT})
    try:
        # Given a size, fsspec sends no request of its own, whose failure it would call "not found".
        with system.open(url, "rb", block_size=0, size=1) as stream:
            yield io.BufferedReader(stream, 1 << 16)
    except aiohttp.ClientError as error:
        raise OSError(str(error)) from error


@contextlib.contextmanager
def downloaded(url: str) -> Iterator[BinaryIO]:
    """Yields a temporary copy, for the formats that are not read from front to back."""
    with tempfile.TemporaryFile() as copy:
        with streamed(url) as stream:
            shutil.copyfileobj(stream, copy)
        copy.seek(0)
        yield copy
