"""Opens a benchmark or vector file, whose reader decodes the bytes itself."""

import contextlib
from collections.abc import Iterator
from typing import BinaryIO

from trainer.errors import InputError
from trainer.inputs.files import open_bytes


@contextlib.contextmanager
def opened(path: str, encoding: str) -> Iterator[BinaryIO]:
    """The file's bytes. Faults in reading or decoding them become an `InputError`."""
    try:
        with open_bytes(path) as stream:
            yield stream
    except UnicodeError as error:
        raise InputError(
            f"{path} is not {encoding} text. Name its encoding with --encoding, such as cp1252."
        ) from error
