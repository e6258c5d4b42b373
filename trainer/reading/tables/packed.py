"""Splits a second field that holds all of a row's columns, as in `ann<TAB>milk jam`."""

import collections
import itertools
import re
from collections.abc import Callable, Iterable, Iterator

from trainer.errors import InputError
from trainer.reading.cells.list_cells import split_list
from trainer.reading.cells.words import has_digit
from trainer.reading.formats import splitting
from trainer.reading.formats.splitting import Row
from trainer.reading.report import shown

HEAD_ROWS = 1000
"""The layout is worked out from this many rows."""

_ONE_FIELD = re.compile(r'"[^"]*"|\[[^\[\]]*\]$')
# Fields mostly differ if more than this share of them are distinct. It is fitted to no file.
_MOSTLY = 0.6


def find_delimiter(lines: list[str]) -> str:
    """The mark that stands in most lines. Many a basket has one item, and so none at all."""
    unquoted = [_ONE_FIELD.sub("x", line.strip()) for line in lines]
    return splitting.find_delimiter(unquoted, splitting.presence, splitting.DELIMITERS) or " "


def unpacked_lists(rows: Iterator[Row]) -> Iterator[Row]:
    """Splits most second fields once more, if each row stands once and has no third."""
    head = list(itertools.islice(rows, HEAD_ROWS))
    rows = itertools.chain(head, rows)
    has_distinct_rows = len({tuple(fields[:1]) for _, fields in head}) == len(head) > 1
    mark, packed = _packed_fields(head)
    is_packed = len(packed) > sum(len(fields) > 1 for _, fields in head) / 2
    return _split_again(rows, mark) if has_distinct_rows and is_packed else rows


def unpacked_sequences(rows: Iterator[Row], where: Callable[[int], str]) -> Iterator[Row]:
    """The same where a row may stand again. `ann<TAB>green tea` may then be one of its events."""
    head = list(itertools.islice(rows, HEAD_ROWS))
    rows = itertools.chain(head, rows)
    mark, packed = _packed_fields(head)
    if packed and all(has_digit(key) for field in packed for key in field.split(mark) if key):
        return _split_again(rows, mark)
    pairs = [fields for _, fields in head if len(fields) > 1]
    if len(packed) <= len(pairs) / 2:
        return rows
    if mark != " " or _share_distinct(fields[0] for fields in pairs) > _MOSTLY:
        return _split_again(rows, mark)
    if _share_distinct(packed) <= _MOSTLY:
        return rows
    line = next(line for line, fields in head if packed[0] in fields)
    raise InputError(
        f"{where(line)}: {shown(packed[0])} may be one column or several. If it is one, name the "
        "mark before it with --delimiter. If not, put that mark between the columns too."
    )


def _packed_fields(head: list[Row]) -> tuple[str, list[str]]:
    """The commonest mark in the second fields, and those that have it; none beside a third."""
    if any(any(fields[2:]) for _, fields in head):
        return " ", []
    seconds = [fields[1] for _, fields in head if len(fields) > 1]
    mark = find_delimiter(seconds)
    return mark, [field for field in seconds if mark in field and split_list(field) is None]


def _share_distinct(fields: Iterable[str]) -> float:
    counts = collections.Counter(fields)
    return len(counts) / counts.total()


def _split_again(rows: Iterator[Row], mark: str) -> Iterator[Row]:
    return (
        (line, [*fields[:1], *(key.strip() for field in fields[1:] for key in field.split(mark))])
        for line, fields in rows
    )
