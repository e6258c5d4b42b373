"""Opens a table that comes in many files.

Working out a layout costs as much as parsing thousands of rows, so small files that begin like
the one before them are read together.
"""

import os
import re
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import msgspec

from trainer.config.counting import TableOptions
from trainer.reading.cells import has_digit
from trainer.reading.copies import find_copies
from trainer.reading.delimited import DelimitedFile
from trainer.reading.files import format_of, open_text
from trainer.reading.folders import files_in
from trainer.reading.headers import is_identifier_heading
from trainer.reading.lines import JoinedFiles
from trainer.reading.records import Records, grid_records, open_records

Choice = TypeVar("Choice")

# Files below the first size are joined, until together they pass the second.
_SMALL_CHARACTERS = 1 << 20
_JOINED_CHARACTERS = 1 << 23
_FIRST_LINE = re.compile(r"([^\r\n]*)(?:\r\n?|\n)?")


def parts_of(sources: list[Any]) -> list[Any]:
    """Returns the same sources, with each folder's files in its place and without copies."""
    parts: list[Any] = []
    for source in sources:
        parts += files_in(source) if isinstance(source, str | os.PathLike) else [source]
    if not all(isinstance(part, str) for part in parts):
        return parts
    copies = find_copies(parts)
    return [part for position, part in enumerate(parts) if position not in copies]


def open_parts(
    parts: list[Any],
    encoding: str,
    options: TableOptions,
    choose: Callable[[Records, TableOptions], tuple[Choice, bool]],
) -> Iterator[tuple[Records, Choice, bool]]:
    """Opens files or frames in order.

    Args:
        parts: as `parts_of` gives them.
        encoding: that of text files.
        options: the user's.
        choose: says which columns to read from some records, and whether they have a header.

    Yields:
        The records of one part or of several joined ones, and what `choose` said of them.
    """
    waiting = parts[::-1]  # the next one is last
    while waiting:
        records = open_records(waiting.pop(), encoding, options)
        columns, header = choose(records, options)
        yield records, columns, header

        grid = records.grid
        if not isinstance(grid, DelimitedFile) or grid.head[0][0] != 1:  # or it has a title
            continue
        known = msgspec.structs.replace(options, delimiter=grid.delimiter, header=header)
        while joined := _join(waiting, grid, header, encoding):
            joined_records = grid_records(DelimitedFile(joined, known), known)
            joined_columns, joined_header = choose(joined_records, known)
            yield joined_records, joined_columns, joined_header


def _join(
    waiting: list[Any], model: DelimitedFile, header: bool, encoding: str
) -> JoinedFiles | None:
    """Takes the next files off `waiting`, as long as they are small and begin as `model` does."""
    joined = None
    while waiting and format_of(waiting[-1]) in (None, "delimited"):
        path = waiting[-1]
        with open_text(path, encoding) as stream:
            text = stream.read(_SMALL_CHARACTERS)
        first_line = _FIRST_LINE.match(text)
        assert first_line is not None  # the pattern matches any text
        if len(text) == _SMALL_CHARACTERS or not _begins_alike(first_line[1], model, header):
            break

        waiting.pop()
        if joined is None:
            joined = JoinedFiles(path)
            joined.add(path, text, first_line=1)
        elif header:
            joined.add(path, text[first_line.end() :], first_line=2)
        else:
            joined.add(path, text, first_line=1)
        if joined.size > _JOINED_CHARACTERS:
            break
    return joined


def _begins_alike(line: str, model: DelimitedFile, header: bool) -> bool:
    """Whether a first line is the same header, or data with digits in the same fields."""
    if header:
        return line == model.first_line
    fields = line.split(model.delimiter)
    may_be_header = any(is_identifier_heading(field.strip('"')) for field in fields)
    if may_be_header or line.startswith(("#", "%")):
        return False
    model_fields = model.first_line.split(model.delimiter)
    return list(map(has_digit, fields)) == list(map(has_digit, model_fields))
