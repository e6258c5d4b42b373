"""Reads texts one by one, each with its line: the lines of a file, or the cells of a column."""

import itertools
import logging
import os
from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal, NamedTuple, TextIO

from trainer.config.counting import TableOptions
from trainer.config.options import Help, Options, column_name, flag
from trainer.errors import InputError
from trainer.reading.files import format_of, open_text
from trainer.reading.guessing import doubt_about
from trainer.reading.text import choose_column, refuse_binary

LONGEST_TEXT = 5_000_000
"""The most characters in a line or a cell. Its words take about 30 bytes for each."""

_CHARACTERS_AT_ONCE = 2**22
_TEXTS_AT_ONCE = 2**13
_CELLS_AT_ONCE = 2**10

logger = logging.getLogger(__name__)


class TextsOptions(Options, frozen=True):
    """How the texts of `lambert embed` and `lambert search` are read."""

    title = "reading"

    text_column: Annotated[
        str | None,
        Help(
            "the texts are this column of a CSV, TSV, Parquet, Excel or JSON Lines file",
            spell=column_name,
        ),
    ] = None
    input: Annotated[
        Literal["text"] | None, Help("take whole lines, whatever the file looks like")
    ] = None
    encoding: Annotated[str, Help("the file's text encoding")] = "utf-8"
    delimiter: Annotated[
        str | None,
        Help("what separates fields: tab, space, or the character itself", metavar="CHAR"),
    ] = None
    header: Annotated[bool | None, Help("whether the first row names the columns")] = None


class Texts(NamedTuple):
    """Some texts, and the line or row from 1 at which each starts."""

    lines: Sequence[int]
    texts: list[Any]


def read_texts(source: Any, given: dict[str, Any]) -> Iterator[Texts]:
    """Reads texts in batches. An empty text keeps its place.

    Args:
        source: a path, `-` for standard input, a frame, or an iterable of texts.
        given: the user's keywords, which are fields of `TextsOptions`.
    """
    options = TextsOptions.parse(given)
    is_path = isinstance(source, str | os.PathLike)
    is_frame = hasattr(source, "columns")
    if options.text_column is not None and (is_path or is_frame):
        return _cells(source, options.text_column, options)
    if is_frame:
        raise InputError("This is a frame. Name its column of text with text_column.")

    applicable = ("input", "encoding") if is_path else ()
    for name, value in given.items():
        if value is not None and name not in applicable:
            raise InputError(f"{flag(name)} applies to a table's column. Leave it out.")
    batches = _lines(os.fspath(source), options) if is_path else _batched(iter(source))
    return _numbered(batches)


def _batched(texts: Iterator[Any]) -> Iterator[list[Any]]:
    while batch := list(itertools.islice(texts, _TEXTS_AT_ONCE)):
        yield batch


def _numbered(batches: Iterator[list[Any]]) -> Iterator[Texts]:
    line = 1
    for batch in batches:
        yield Texts(range(line, line + len(batch)), batch)
        line += len(batch)


def _lines(path: str, options: TextsOptions) -> Iterator[list[str]]:
    insisted = options.input is not None
    table_format = format_of(path)
    if table_format in ("parquet", "sheet") or (table_format and not insisted):
        raise InputError(f"{path} is a table. Name the column of text with --text-column.")
    with open_text(path, options.encoding, newline=None, pipe=True) as stream:
        count = 0
        for block in _blocks(stream):
            refuse_binary(path, block)
            lines = block.removesuffix("\n").split("\n")
            _check_length(path, count + len(lines), lines[-1])  # the others are within a block
            if not count and not insisted:
                _warn_unless_prose(path, block)
            count += len(lines)
            yield from _batched(line.lstrip("\ufeff") for line in lines)


def _blocks(stream: TextIO) -> Iterator[str]:
    """Yields whole lines at a time. A line that is too long is cut off soon after the limit."""
    while block := stream.read(_CHARACTERS_AT_ONCE):
        if len(block) < _CHARACTERS_AT_ONCE:  # an HTTP stream warns if it is read past its end
            yield block
            return
        yield block + stream.readline(LONGEST_TEXT + 1)


def _check_length(name: str, line: int, text: str) -> None:
    if len(text) > LONGEST_TEXT:
        raise InputError(
            f"{name}, line {line}: the text has more than {LONGEST_TEXT:,} characters, which is "
            "the limit. Split it into shorter ones."
        )


def _warn_unless_prose(path: str, text: str) -> None:
    if doubt := doubt_about(text):
        logger.warning(
            "%s is read line by line, but seems to hold %s. See --text-column.", path, doubt.holds
        )


def _cells(source: Any, column: str, options: TextsOptions) -> Iterator[Texts]:
    from trainer.reading.records import open_records  # plain text need not wait for Arrow

    layout = TableOptions.parse({"delimiter": options.delimiter, "header": options.header})
    records = open_records(source, options.encoding, layout)
    positions, header = choose_column(column, records, layout)
    lines: list[int] = []
    texts: list[str] = []
    characters = 0
    for line, cells in records.with_empty_rows().rows(positions, header, _CELLS_AT_ONCE):
        lines.append(line)
        texts.append(" ".join(cells))
        _check_length(records.name, line, texts[-1])
        characters += len(texts[-1])
        if len(texts) == _TEXTS_AT_ONCE or characters >= _CHARACTERS_AT_ONCE:
            yield Texts(lines, texts)
            lines, texts, characters = [], [], 0
    if texts:
        yield Texts(lines, texts)
