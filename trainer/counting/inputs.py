"""Finds out what a command's INPUT is, without counting it."""

import enum
import os
from collections.abc import Iterable, Mapping
from typing import Any

from trainer import store
from trainer.config import Config
from trainer.config.counting import CountOptions, TableOptions
from trainer.counting.counts import Counts
from trainer.errors import InputError
from trainer.reading.sources.files import is_web, open_text
from trainer.reading.sources.folders import kinds_in
from trainer.store import PathLike
from trainer.store.paths import file_name

# A model records the names of no more inputs than this.
_MOST_NAMES = 20
# How much of a file is read to see whether it has headings.
_HEAD_CHARACTERS = 2**16


class InputKind(enum.StrEnum):
    """What an input is, and so which reader takes it."""

    STORED = "stored"
    TEXT = "text"
    GLOVE = "glove"
    TABLE = "table"

    @classmethod
    def of_format(cls, name: str) -> "InputKind":
        """From a value of `--input`, or from what a suffix says."""
        return cls(name) if name in (cls.TEXT, cls.GLOVE) else cls.TABLE


def input_kind(source: Any, config: Config) -> InputKind:
    """What a source is, by the options, or else by its type or its files' suffixes.

    Args:
        source: a path or several, `Counts`, lists of tokens, or a table in memory.
    """
    options = config.counting
    declared = InputKind.TEXT if options.text_column is not None else options.input
    if not declared and are_tokens(source):
        return InputKind.TEXT
    paths = as_paths(source)
    if not paths:
        if isinstance(source, Counts):
            return InputKind.STORED
        return InputKind.TEXT if declared == InputKind.TEXT else InputKind.TABLE
    if _are_stored_counts(paths):
        return InputKind.STORED
    if declared:
        return InputKind.of_format(declared)
    if any(config.given(TableOptions).values()):
        return InputKind.TABLE

    formats = {name for path in paths for name in kinds_in(path)}
    if len(formats) > 1:
        raise InputError("The inputs are of different kinds. Say what they all are with --input.")
    return InputKind.of_format(formats.pop())


def as_paths(source: Any) -> list[PathLike]:
    """The paths that a source consists of; none if it is something else."""
    items = source if isinstance(source, list | tuple) else [source]
    return list(items) if all(isinstance(item, str | os.PathLike) for item in items) else []


def are_tokens(source: Any) -> bool:
    """Whether it is a list of lists, or a stream, which cannot be looked into and is no table."""
    if isinstance(source, list | tuple):
        return bool(source) and isinstance(source[0], list | tuple)
    if isinstance(source, str | bytes):
        return False
    is_matrix = getattr(source, "ndim", 0) > 1
    is_frame = isinstance(source, Mapping) or hasattr(source, "columns")
    return isinstance(source, Iterable) and not (is_matrix or is_frame)


def is_headed_pairs(source: Any, options: CountOptions) -> bool:
    """Whether one file is no prose, and says what it is by headings such as `user item count`."""
    if options.input or options.text_column is not None:
        return False
    paths = as_paths(source)
    if len(paths) != 1 or not os.path.isfile(paths[0]):
        return False
    from trainer.reading.tables.headings import are_headed_pairs

    with open_text(paths[0], options.encoding, newline=None) as stream:
        return are_headed_pairs(stream.read(_HEAD_CHARACTERS))


def check_exists(source: Any) -> None:
    """Raises `InputError` for a local path that is not there."""
    for item in as_paths(source):
        path = os.fspath(item)
        if path == "-" or "://" in path:
            continue
        # `fetch` puts back stored counts whose replacement was cut short.
        if not path or not store.fetch(path).exists():
            raise InputError(f"{path} does not exist.")


def names_of(source: Any) -> list[str]:
    """The first few files' names, for a model to record. Folders and addresses may be private."""
    return [file_name(path) for path in as_paths(source)[:_MOST_NAMES]]


def _are_stored_counts(paths: list[PathLike]) -> bool:
    """Raises `InputError` for anything else that was stored, such as a model."""
    for path in paths:
        # Asking a web server for a manifest under a file's address would only fail slowly.
        if path == "-" or is_web(path):
            continue
        stored = store.kind_of(path)
        if stored == "counts" and len(paths) == 1:
            return True
        if stored:
            raise InputError(f"{path} is no input: give text, tables, or one folder of counts.")
    return False
