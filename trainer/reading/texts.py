"""Reads texts one by one, each with its line: the lines of a file, or the cells of a column."""

import itertools
import logging
import os
from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal, NamedTuple

from trainer.config.counting import TableOptions
from trainer.config.options import Help, Options, column_name, flag
from trainer.errors import InputError
from trainer.reading.files import format_of, open_text
from trainer.reading.guessing import doubt_about
from trainer.reading.text import choose_column, refuse_binary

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
    """In batches, from a path, a frame or an iterable of texts. An empty text keeps its place."""
    options = TextsOptions.parse(given)
    is_path = isinstance(source, str | os.PathLike)
    if options.text_column is not None and (is_path or hasattr(source, "columns")):
        batches = _cells(source, options)
    elif hasattr(source, "columns"):
        raise InputError("This is a frame. Name its column of text with text_column.")
    else:
        for name in given.keys() - ({"input", "encoding"} if is_path else set()):
            if given[name] is not None:
                raise InputError(f"{flag(name)} applies to a table's column. Leave it out.")
        batches = _numbered(_lines(source, options) if is_path else _listed(iter(source)))
    return batches


def _listed(texts: Iterator[Any]) -> Iterator[list[Any]]:
    while batch := list(itertools.islice(texts, _TEXTS_AT_ONCE)):
        yield batch


def _numbered(batches: Iterator[list[Any]]) -> Iterator[Texts]:
    line = 1
    for batch in batches:
        yield Texts(range(line, line + len(batch)), batch)
        line += len(batch)


def _lines(path: Any, options: TextsOptions) -> Iterator[list[str]]:
    name, is_judged = os.fspath(path), options.input is None
    if format_of(name) in ("parquet", "sheet") or (format_of(name) and is_judged):
        raise InputError(f"{name} is a table. Name the column of text with --text-column.")
    with open_text(name, options.encoding, newline=None, pipe=True) as stream:
        while lines := stream.readlines(_CHARACTERS_AT_ONCE):
            refuse_binary(name, text := "".join(lines))
            if is_judged and (doubt := doubt_about(text)):
                message = "%s is read line by line, but seems to hold %s. See --text-column."
                logger.warning(message, name, doubt.holds)
            is_judged = False
            yield from _listed(line.removesuffix("\n").lstrip("\ufeff") for line in lines)


def _cells(source: Any, options: TextsOptions) -> Iterator[Texts]:
    from trainer.reading.records import open_records

    layout = TableOptions.parse({"delimiter": options.delimiter, "header": options.header})
    records = open_records(source, options.encoding, layout)
    rows = records.rows(*choose_column(options.text_column or "", records, layout), 2**10)
    for batch in _listed(rows):
        yield Texts([line for line, _ in batch], [" ".join(cells) for _, cells in batch])
