"""Finds how a text table is laid out, from its first lines."""

import collections
import csv
from collections.abc import Iterable, Iterator

from trainer.reading.fields import is_word
from trainer.reading.lines import LONGEST_LINE

Row = tuple[int, list[str]]
"""The number of the line on which a row starts, and its fields."""

_MOST_TITLE_ROWS = 30

# A cell may hold a whole document. The csv module has only this one limit, for the whole process.
csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))


def split_rows(
    lines: Iterable[str], delimiter: str, quoted: bool = True, trim: bool = True, start: int = 1
) -> Iterator[Row]:
    """Split lines into numbered rows. A run of spaces is one delimiter."""
    if delimiter == " ":
        lines = (line.lstrip(" ").rstrip(" \r\n") + "\n" for line in lines)
    elif len(delimiter) > 1:  # as in MovieLens's `::`; the csv module takes one character
        long, delimiter = delimiter, "\x1f"
        lines = (line.replace(long, "\x1f") for line in lines)
    reader = csv.reader(
        lines,
        delimiter=delimiter,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=trim or delimiter == " ",
    )
    line = start
    for fields in reader:
        yield line, fields
        line = start + reader.line_num


def filled(fields: list[str]) -> int:
    return sum(bool(field.strip()) for field in fields)


def usual_width(rows: list[Row]) -> tuple[int, float]:
    """The commonest number of fields, and the share of rows that have it."""
    widths = collections.Counter(len(fields) for _, fields in rows if filled(fields))
    width = max(widths, key=lambda width: (widths[width], width), default=0)
    return width, widths[width] / max(widths.total(), 1)


def find_delimiter(lines: list[str], candidates: list[str], fewest: int = 2) -> str:
    """The candidate that splits the most lines alike, into at least `fewest` fields.

    A table of one column gets the first candidate, which splits nothing.
    """
    shares: dict[str, float] = {}
    for delimiter in candidates:
        for quoted in (True, False) if delimiter == "\t" else (True,):
            try:
                width, share = usual_width(list(split_rows(lines, delimiter, quoted)))
            except csv.Error:  # a field too long to be one
                continue
            if width >= fewest and not (delimiter == " " and shares):  # names hold spaces too
                shares[delimiter] = max(share, shares.get(delimiter, 0))
    return max(shares, key=shares.__getitem__, default=candidates[0])


def count_title_rows(rows: list[Row], width: int) -> int:
    """How many rows of titles, comments and notes stand above the header or the data."""
    titles = 0
    for _, fields in rows:
        comment = bool(fields) and fields[0].startswith(("#", "%")) and len(fields) != width
        lone_word = width > 1 and filled(fields) == 1 and is_word(fields[0])
        blank = not filled(fields) and (titles or len(fields) != width)
        if not (comment or lone_word or blank):
            break
        titles += 1
    # Notes of several fields are skipped only if a row of names, fuller than any of them, follows.
    fullest = 0
    for index, (_, fields) in enumerate(rows[titles:_MOST_TITLE_ROWS], titles):
        names = len(fields) == width and all(is_word(name) for name in fields if name.strip())
        if names and filled(fields) > fullest:
            titles = index
        fullest = max(fullest, filled(fields))
    return titles
