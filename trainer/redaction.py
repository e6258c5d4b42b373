"""Keeps the passwords and signatures of URLs out of messages, which end up in shared logs."""

import logging
import re

# `Path` leaves one of a scheme's two slashes. A password may hold slashes, and is not a port.
_CREDENTIALS = re.compile(
    r"""
    (?P<scheme> [a-z0-9]{2} ://? )
    (?: [^\s/:@?\#]* : (?! \d+ (?:[/?\#\s]|$) ) [^\s@]* @ )?
    (?: [^\s/?\#]* @ )?
    """,
    re.IGNORECASE | re.VERBOSE,
)
# Off the web, `?` may be a wildcard, so only NAME=VALUE counts. A sentence's punctuation stays.
_QUERY = re.compile(
    r"""
    (?P<address> https?:/ [^\s?\#]* | :// [^?\n]{0,2000} (?= \? [^\s=]+ = ) )
    [?\#] \S* [^\s.,:;)\]>'"]
    """,
    re.IGNORECASE | re.VERBOSE,
)


def without_secrets(text: str) -> str:
    """The text without the user, the password and the query of any URL in it."""
    if ":/" not in text:
        return text
    return _QUERY.sub(r"\g<address>", _CREDENTIALS.sub(r"\g<scheme>", text))


class RedactedError(Exception):
    """An error whose message has passed through `without_secrets`."""

    def __init__(self, *args: object) -> None:
        super().__init__(*(without_secrets(arg) if isinstance(arg, str) else arg for arg in args))


class RedactingHandler(logging.Handler):
    """Redacts the records of a logger and of those below it, before any later handler sees them.

    A filter could not, as a logger's filters do not see the records of those below it.
    """

    def emit(self, record: logging.LogRecord) -> None:
        message = record.getMessage()
        if (redacted := without_secrets(message)) != message:
            record.msg, record.args = redacted, ()
        # Python prints warnings where logging is not set up, but would take this for a set-up.
        fallback = logging.lastResort
        if fallback and record.levelno >= fallback.level and not _has_other_handlers(record.name):
            fallback.handle(record)


def _has_other_handlers(name: str) -> bool:
    logger: logging.Logger | None = logging.getLogger(name)
    while logger:
        if not all(isinstance(handler, RedactingHandler) for handler in logger.handlers):
            return True
        logger = logger.parent if logger.propagate else None
    return False
