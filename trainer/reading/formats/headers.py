"""Judges what a heading names, and whether a first row is a header at all."""

import re
from collections.abc import Sequence

from trainer.reading.cells.words import has_digit, is_word

_IDENTIFIER_HEADING = re.compile(
    r"(?i)#?\s*(.*[ _.]id|(row|col|column|user|item|source|target|from|to|src|dst|customer|product"
    r"|artist|song|track|movie|book|doc|document|word|term|context|gene|cell|sample|node|fromnode"
    r"|tonode|key|index|name|label|tag)?[ _.]?(id|name|key)?s?)"
)
# A heading that names such keys, as `userId` or `Stock Code` do, and not `user_tag`.
_KEY_HEADING = r"(?i)(.*[ _.-])?({})s?([ _.-]?(id|idx|key|no|nr|num|number|code|uuid|name|title))?"
_PERSON_HEADING = re.compile(
    _KEY_HEADING.format(
        "user|customer|cust|client|visitor|member|listener|reader|reviewer|viewer|buyer|shopper"
        "|subscriber|session|uid"
    )
)
_THING_HEADING = re.compile(
    _KEY_HEADING.format(
        "item|product|prod|stock|sku|isbn|asin|movie|film|video|book|song|track|album|artist"
        "|article|game|recipe|course|business|iid"
    )
)
_DIGITS = re.compile(r"\d+")
# A column is of one kind if this share of its first cells is. The others may be bad cells.
_MOST = 0.8
_JUDGED_CELLS = 100
_MAX_HEADING_WORDS = 2


def is_header(columns: Sequence[tuple[str, list[str]]]) -> bool | None:
    """Whether a first row is a header, by being unlike the rows below; `None` if it may be either.

    Args:
        columns: for each that is to be read, its first cell and some filled cells below that.
    """
    if not all(is_word(first) for first, _ in columns):
        return False
    if all(is_identifier_heading(first) for first, _ in columns[:2]):
        return True
    if any(first in below for first, below in columns):
        return False
    if any(are_numbers(below) and not resembles(first, below) for first, below in columns):
        return True
    if any(resembles(first, below) or not below for first, below in columns):
        return False
    if any(_are_coded(below) and not has_digit(first) for first, below in columns):
        return True
    return False if all(len(first.split()) > _MAX_HEADING_WORDS for first, _ in columns) else None


def resembles(cell: str, others: list[str]) -> bool:
    """Whether a cell is like one of the others but for its digits, as `u17` is like `u4`."""
    shape = _DIGITS.sub("0", cell)
    return any(_DIGITS.sub("0", other) == shape for other in others)


def are_numbers(cells: list[str]) -> bool:
    """Whether at least half of the first cells of a column are numbers."""
    judged = cells[:_JUDGED_CELLS]
    return bool(judged) and sum(map(is_word, judged)) <= len(judged) / 2


def is_identifier_heading(cell: str) -> bool:
    """Whether a cell reads like the heading of a column of identifiers, such as `user_id`."""
    return len(cell) > 1 and bool(_IDENTIFIER_HEADING.fullmatch(cell))


def order_of(row: str, column: str) -> int:
    """1 if these headings name people and then things, -1 for the reverse, and otherwise 0."""
    if _PERSON_HEADING.fullmatch(row) and _THING_HEADING.fullmatch(column):
        return 1
    return -1 if _THING_HEADING.fullmatch(row) and _PERSON_HEADING.fullmatch(column) else 0


def _are_coded(cells: list[str]) -> bool:
    """Whether most cells hold a digit, as dates and codes do."""
    return sum(map(has_digit, cells)) > _MOST * len(cells)
