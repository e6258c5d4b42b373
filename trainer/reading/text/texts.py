"""Reads texts one by one, each with its line: the lines of a file, or the cells of a column."""

import functools
import logging
import os
from collections.abc import Iterator
from typing import Annotated, Any, Literal, NamedTuple

from trainer.config.counting import TableOptions
from trainer.config.options import Help, Options, column_name, flag
from trainer.errors import InputError
from trainer.reading.sources.files import format_of, open_text
from trainer.reading.text.guessing import doubt_about
from trainer.reading.text.streaming import CELLS_AT_ONCE, choose_column, refuse_binary

LONGEST_TEXT = 5_000_000
"""The most characters in a line or a cell. Its words take about 30 bytes for each."""

_CHARACTERS_AT_ONCE = 2**22
_TEXTS_AT_ONCE = 2**13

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
        Literal["text"] | None,
        Help("treat each line as a text, even if the file looks like a table"),
    ] = None
    encoding: Annotated[str, Help("the file's text encoding")] = "utf-8"
    delimiter: Annotated[
        str | None,
        Help("the field separator: tab, space, or the character itself", metavar="CHAR"),
    ] = None
    header: Annotated[bool | None, Help("whether the first row names the columns")] = None
    sheet: Annotated[str | None, Help("the workbook's sheet", metavar="NAME")] = None


class Texts(NamedTuple):
    """Some texts, and the line or row from 1 at which each starts."""

    lines: list[int]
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
    if is_path:
        return _lines(os.fspath(source), options)
    return _batched("The list", enumerate(source, 1))


def _batched(name: str, numbered_texts: Iterator[tuple[int, Any]]) -> Iterator[Texts]:
    batch, characters = Texts([], []), 0
    for line, text in numbered_texts:
        length = len(text) if isinstance(text, str) else 0
        if length > LONGEST_TEXT:
            raise InputError(
                f"{name}, line {line}: the text has more than {LONGEST_TEXT:,} characters, which "
                "is the limit. Split it into shorter ones."
            )
        batch.lines.append(line)
        batch.texts.append(text)
        characters += length
        if len(batch.texts) == _TEXTS_AT_ONCE or characters >= _CHARACTERS_AT_ONCE:
            yield batch
            batch, characters = Texts([], []), 0
    if batch.texts:
        yield batch


def _lines(path: str, options: TextsOptions) -> Iterator[Texts]:
    if format_of(path) in ("parquet", "sheet") or (format_of(path) and not options.input):
        raise InputError(f"{path} is a table. Name the column of text with --text-column.")
    with open_text(path, options.encoding, newline=None, pipe=True) as stream:
        lines = iter(functools.partial(stream.readline, LONGEST_TEXT + 1), "")
        texts = (line.removesuffix("\n").lstrip("\ufeff") for line in lines)
        for index, batch in enumerate(_batched(path, enumerate(texts, 1))):
            block = "\n".join(batch.texts)
            refuse_binary(path, block)
            if index == 0 and not options.input and (doubt := doubt_about(block)):
                message = "%s is read line by line, but seems to hold %s. See --text-column."
                logger.warning(message, path, doubt.holds)
            yield batch


def _cells(source: Any, column: str, options: TextsOptions) -> Iterator[Texts]:
    from trainer.reading.formats.records import open_records  # plain text need not wait for Arrow

    given = {"delimiter": options.delimiter, "header": options.header, "sheet": options.sheet}
    layout = TableOptions.parse(given)
    records = open_records(source, options.encoding, layout)
    positions, header = choose_column(column, records, layout)
    rows = records.with_empty_rows().rows(positions, header, CELLS_AT_ONCE)
    yield from _batched(records.name, ((line, " ".join(cells)) for line, cells in rows))
