"""Sends the warnings of a query to whoever asked, and not to the server's terminal."""

import contextlib
import contextvars
import logging
from collections.abc import Iterator

_caught: contextvars.ContextVar[list[str] | None] = contextvars.ContextVar("caught", default=None)


@contextlib.contextmanager
def catching_warnings() -> Iterator[list[str]]:
    """Yields a list, which gets each distinct warning that this thread or task logs meanwhile."""
    for handler in logging.getLogger("trainer").handlers:
        handler.addFilter(_is_for_the_log)  # a handler takes a filter only once
    caught: list[str] = []
    token = _caught.set(caught)
    try:
        yield caught
    finally:
        _caught.reset(token)


def _is_for_the_log(record: logging.LogRecord) -> bool:
    caught = _caught.get()
    if caught is None:
        return True
    if record.levelno >= logging.WARNING and record.getMessage() not in caught:
        caught.append(record.getMessage())
    return False
