"""Tells words from numbers and blanks in single cells, while a table's layout is worked out."""

from collections.abc import Iterable

from trainer.reading.cells.missing import is_missing
from trainer.reading.cells.number_reader import is_number

PADDING = " \u00a0"
"""Dropped from around a cell: the space and the no-break space."""


def is_word(cell: str) -> bool:
    """Whether a cell is neither a number, in any convention, nor a mark for a missing one."""
    is_plain_number = cell.replace(".", "", 1).isdecimal()  # the quick way
    return not (is_plain_number or is_missing(cell) or is_number(cell))


def has_digit(cell: str) -> bool:
    """Whether a digit stands anywhere in a cell."""
    return any(map(str.isdigit, cell))


def count_filled(cells: Iterable[str]) -> int:
    """Returns how many cells hold more than spaces."""
    return sum(map(bool, map(str.strip, cells)))
