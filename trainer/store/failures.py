"""Turns whatever a disk or a store raises into an `OSError` that names the place."""

import contextlib
import errno
import traceback
from collections.abc import Iterator
from typing import Any

from trainer.errors import InputError
from trainer.redaction import RedactedError

_DISK_FULL_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class StoreError(RedactedError, OSError):
    """A failure whose message already names the place and the cause."""


@contextlib.contextmanager
def as_os_errors() -> Iterator[None]:
    """Turns the errors of botocore, aiohttp and their like, which fsspec lets by, into OSError."""
    try:
        yield
    except (OSError, InputError, MemoryError):
        raise
    except Exception as error:
        if not _came_through_fsspec(error):
            raise
        raise OSError(reason(error)) from error


@contextlib.contextmanager
def explaining(action: str, place: object) -> Iterator[None]:
    """Turns a failure into a `StoreError` that reads "Cannot ACTION PLACE: the reason"."""
    try:
        with as_os_errors():
            yield
    except (StoreError, BrokenPipeError):
        raise
    except OSError as error:
        raise StoreError(f"Cannot {action} {place}: {reason(error)}") from error


def reason(error: BaseException) -> str:
    """Returns an error's cause on one line, without its number or a full stop."""
    if is_short_write(error):
        return "No space left on device"
    text = getattr(error, "strerror", None) or str(error) or type(error).__name__
    return " ".join(text.split()).rstrip(".")


def tensorflow_reason(error: Any) -> str:
    """Returns the system's reason, from the middle of a TensorFlow file operation's message."""
    after_path = error.message.rpartition("; ")[2]
    before_operation = after_path.partition(" [Op:")[0]
    return before_operation.strip().partition("\n")[0]


def is_full_disk(error: OSError) -> bool:
    """Whether a disk, a quota or the limit on a file's size had no room."""
    return error.errno in _DISK_FULL_ERRORS or is_short_write(error)


def is_short_write(error: BaseException) -> bool:
    """Whether this is NumPy's error for a full disk, which gives a byte count and no cause."""
    return isinstance(error, OSError) and " requested and " in str(error)


def _came_through_fsspec(error: Exception) -> bool:
    frames = traceback.walk_tb(error.__traceback__)
    return any(frame.f_globals.get("__package__") == "fsspec" for frame, _ in frames)
