"""Turns whatever a disk or a store raises into an `OSError` that names the place."""

import contextlib
import traceback
from collections.abc import Iterator
from typing import Any

from trainer.errors import InputError


class StoreError(OSError):
    """A failure whose message already names the place and the cause."""


@contextlib.contextmanager
def as_os_errors() -> Iterator[None]:
    """botocore, aiohttp and their like have errors of their own, which fsspec lets through."""
    try:
        yield
    except (OSError, InputError, MemoryError):
        raise
    except Exception as error:
        frames = traceback.walk_tb(error.__traceback__)
        if not any(frame.f_globals.get("__package__") == "fsspec" for frame, _ in frames):
            raise
        raise OSError(reason(error)) from error


@contextlib.contextmanager
def explaining(action: str, place: object) -> Iterator[None]:
    """A failure becomes "Cannot ACTION PLACE: the reason"."""
    try:
        with as_os_errors():
            yield
    except (StoreError, BrokenPipeError):
        raise
    except OSError as error:
        raise StoreError(f"Cannot {action} {place}: {reason(error)}") from error


def reason(error: BaseException) -> str:
    """One line, without the error's number or a full stop."""
    if is_short_write(error):
        return "No space left on device"
    text = getattr(error, "strerror", None) or str(error) or type(error).__name__
    return " ".join(text.split()).rstrip(".")


def tensorflow_reason(error: Any) -> str:
    """The system's reason, in the middle of what one of TensorFlow's file operations says."""
    return error.message.rpartition("; ")[2].partition(" [Op:")[0].strip().partition("\n")[0]


def is_short_write(error: BaseException) -> bool:
    """On a full disk NumPy gives a count of bytes, and no cause."""
    return isinstance(error, OSError) and " requested and " in str(error)
