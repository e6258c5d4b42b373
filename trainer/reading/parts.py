"""Opens a table that comes in many files.

Working out a layout costs as much as parsing thousands of rows, so small files that begin like
the one before them are read together.
"""

import dataclasses
import os
import re
from collections.abc import Callable, Iterator
from typing import Any

from trainer.reading.delimited import DelimitedFile
from trainer.reading.files import format_of, open_text
from trainer.reading.folders import files_in
from trainer.reading.lines import JoinedFiles
from trainer.reading.options import TableOptions
from trainer.reading.records import Records, grid_records, names_identifiers, open_records

Chooser = Callable[[Records, TableOptions], tuple[list[int], bool]]
"""Gives the positions of the columns to read, and whether there is a header."""

_SMALL_CHARACTERS = 1 << 20
_JOINED_CHARACTERS = 1 << 23
_FIRST_LINE = re.compile(r"([^\r\n]*)(?:\r\n?|\n)?")


def parts_of(sources: list[Any]) -> list[Any]:
    """The same sources, with each folder's files in its place."""
    return [
        part
        for source in sources
        for part in (files_in(source) if isinstance(source, str | os.PathLike) else [source])
    ]


def open_parts(
    parts: list[Any], encoding: str, options: TableOptions, choose: Chooser
) -> Iterator[tuple[Records, list[int], bool]]:
    """Records in the order of `parts`, each with what `choose` says of it."""
    waiting = parts[::-1]
    while waiting:
        records = open_records(waiting.pop(), encoding, options)
        positions, header = choose(records, options)
        yield records, positions, header
        if isinstance(grid := records.grid, DelimitedFile) and grid.head[0][0] == 1:
            known = dataclasses.replace(options, delimiter=grid.delimiter, header=header)
            while joined := _join(waiting, grid, header, encoding):
                alike = grid_records(DelimitedFile(joined, known), known)
                yield alike, *choose(alike, known)


def _join(
    waiting: list[Any], like: DelimitedFile, header: bool, encoding: str
) -> JoinedFiles | None:
    """Take the next files off `waiting`, for as long as they are small and begin as `like` does."""
    joined = None
    while waiting and format_of(path := waiting[-1]) in (None, "delimited"):
        with open_text(path, encoding) as stream:
            text = stream.read(_SMALL_CHARACTERS)
        first = _FIRST_LINE.match(text)
        if not first or len(text) == _SMALL_CHARACTERS or not _begins_alike(first[1], like, header):
            break
        skipped = header and joined is not None
        joined = joined or JoinedFiles(path)
        joined.add(waiting.pop(), text[first.end() :] if skipped else text, 1 + skipped)
        if joined.size > _JOINED_CHARACTERS:
            break
    return joined


def _begins_alike(line: str, like: DelimitedFile, header: bool) -> bool:
    if header:
        return line == like.first_line
    fields, theirs = (own.split(like.delimiter) for own in (line, like.first_line))
    digits = [[any(map(str.isdigit, field)) for field in own] for own in (fields, theirs)]
    is_heading = any(names_identifiers(field.strip('"')) for field in fields)
    return digits[0] == digits[1] and not is_heading and not line.startswith(("#", "%"))
