"""Tells words from numbers and blanks in single cells, while a table's layout is worked out."""

import re
from collections.abc import Iterable

from trainer.reading.missing import is_missing

# Dropped from around a cell: the space and the no-break space.
PADDING = " \u00a0"
# What may group a number's thousands, beside the point and the comma.
GROUPING_MARKS = " \u00a0\u202f'’"
UNIT_SIGNS = "$€£¥₹%"

_NUMBER_LIKE = re.compile(
    rf"(?ai)[+\-−]?([{UNIT_SIGNS}] ?-?)?"
    rf"([.,]?\d[\d.,{GROUPING_MARKS}]*(e[+-]?\d+)?|inf|infinity)"
    rf"[{UNIT_SIGNS}]?"
)


def is_word(cell: str) -> bool:
    """Whether a cell is neither a number, in any convention, nor a mark for a missing one."""
    return not is_missing(cell) and not _NUMBER_LIKE.fullmatch(cell.strip())


def has_digit(cell: str) -> bool:
    """Whether a digit stands anywhere in a cell."""
    return any(map(str.isdigit, cell))


def count_filled(cells: Iterable[str]) -> int:
    """Returns how many cells hold more than spaces."""
    return sum(bool(cell.strip()) for cell in cells)
