"""Opens a benchmark or vector file: local or a URL, plain or compressed."""

import contextlib
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from typing import BinaryIO

import fsspec

from trainer.errors import InputError


@contextlib.contextmanager
def opened(path: str, encoding: str) -> Iterator[BinaryIO]:
    """The file's bytes. Faults in reading or decoding them become an `InputError`."""
    try:
        system, inner = fsspec.url_to_fs(path)
        with system.open(inner, "rb", compression="infer") as stream:
            yield stream
    except FileNotFoundError as error:
        raise InputError(f"{path} does not exist.") from error
    except UnicodeError as error:
        raise InputError(
            f"{path} is not {encoding} text. Name its encoding with --encoding, such as cp1252."
        ) from error
    except (EOFError, OSError, lzma.LZMAError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path} cannot be read: {error}") from error
