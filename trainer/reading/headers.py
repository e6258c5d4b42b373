"""Judges whether the first row of a text table or a sheet names its columns.

It is asked only when the user has not said so, by `--header` or by picking a column by its name. A
reader describes the columns that it is about to read, and `has_header` weighs them. A matrix has
no such columns, and may have names on either edge, which `matrix_edges` judges together.
"""

import dataclasses
import enum
import re
from collections.abc import Collection, Sequence

from trainer.errors import InputError
from trainer.reading.cells import has_digit, is_word

_IDENTIFIER_HEADING = re.compile(
    r"(?i)#?\s*(.*[ _.]id|(row|col|column|user|item|source|target|from|to|src|dst|customer|product"
    r"|artist|song|track|movie|book|doc|document|word|term|context|gene|cell|sample|node|fromnode"
    r"|tonode|key|index|name|label|tag)?[ _.]?(id|name|key)?s?)"
)
_NUMBERED_HEADING = re.compile(r"(?i)(item|product|column|col|v)[ _.]?\d+|item\(s\)")
_ONE_OR_TWO_WORDS = re.compile(r"[^\W\d]\w*( \w+)?")
_DIGITS = re.compile(r"\d+")
# Fewer whole numbers than this may well rise by chance.
_MIN_RISING_NUMBERS = 5


class Role(enum.Enum):
    """What a reader expects to find in a column."""

    IDENTIFIER = enum.auto()
    NUMBER = enum.auto()
    TIME = enum.auto()
    TEXT = enum.auto()
    CATEGORY = enum.auto()
    ITEM = enum.auto()  # one place in a basket or a list


@dataclasses.dataclass(frozen=True)
class Column:
    """The evidence from one column.

    Attributes:
        role: what its data should be.
        first: its cell in the first row.
        below: values from the following rows, to compare `first` with.
    """

    role: Role
    first: str
    below: Collection[str] = ()

    @property
    def recurs(self) -> bool:
        """Whether the first cell stands again further down, as data does and a heading does not."""
        return self.first in self.below


def has_header(columns: Sequence[Column]) -> bool | None:
    """Whether the first row is a header; `None` if it could be either.

    The rules go from the columns that tell most to those that tell least, and the first rule that
    applies decides.
    """
    by_role = {role: [column for column in columns if column.role is role] for role in Role}
    identifiers = by_role[Role.IDENTIFIER]

    # A time has a digit, and a text is longer than a heading.
    if by_role[Role.TIME]:
        return not any(has_digit(column.first) for column in by_role[Role.TIME])
    if by_role[Role.TEXT]:
        return all(_ONE_OR_TWO_WORDS.fullmatch(column.first) for column in by_role[Role.TEXT])
    # Any word may be an item, so only the usual headings count.
    if by_role[Role.ITEM]:
        return all(_heads_items(column) for column in by_role[Role.ITEM])

    # A number among numbers is data.
    if not all(is_word(column.first) for column in by_role[Role.NUMBER]):
        return False
    # Headings such as `user_id` speak for themselves.
    if all(is_identifier_heading(column.first) for column in identifiers):
        return True
    if any(column.recurs for column in columns):
        return False
    # A word above numbers is a heading, unless it is a bad count beside numeric identifiers.
    if by_role[Role.NUMBER]:
        return any(is_word(column.first) for column in identifiers)
    # A new product may well stand first, but then it would share a category with some other.
    if by_role[Role.CATEGORY]:
        return not any(has_digit(column.first) for column in identifiers)
    return _differ_from_identifiers_below(identifiers)


def is_identifier_heading(cell: str) -> bool:
    """Whether a cell reads like the heading of a column of identifiers, such as `user_id`."""
    name = cell.strip()
    return len(name) > 1 and bool(_IDENTIFIER_HEADING.fullmatch(name))


def is_numbered_heading(cell: str) -> bool:
    """Whether a cell reads like the heading of a place in a basket, such as `Item 2`."""
    return bool(_NUMBERED_HEADING.fullmatch(cell))


def matrix_edges(
    name: str, top: list[str], down: list[str], header: bool | None, row_names: bool | None
) -> tuple[bool, bool]:
    """Judges which edges of a matrix hold names.

    Args:
        name: the file, for messages.
        top: the first row, starting with the corner.
        down: the first column's cells below the corner.
        header: what the user said of the first row, if anything.
        row_names: the same of the first column.

    Returns:
        Whether the first row names the columns, and whether the first column names the rows.
    """
    corner = top[0]
    across = [cell for cell in top[1:] if cell]
    corner_is_heading = not corner or is_identifier_heading(corner)
    # A pivot table's names may be numbers. Its corner gives it away, being empty or a word.
    is_pivot = (not corner or is_word(corner)) and _may_be_names(across) and _may_be_names(down)

    if header is None:
        corner_names_a_row = _mostly_words(down) and not corner_is_heading
        header = _mostly_words(across or top) or (is_pivot and not corner_names_a_row)
        if is_pivot and not header and _are_rising_integers(across):
            raise InputError(
                f"{name}: the first row may be names or values. Give --header or --no-header."
            )

    if row_names is None and not header:
        row_names = _mostly_words([corner, *down])
    elif row_names is None:
        heads_names = corner_is_heading or not _mostly_words(across)
        row_names = _mostly_words(down) or not corner or (is_pivot and heads_names)
        if is_pivot and not row_names and _are_rising_integers(down):
            raise InputError(
                f"{name}: the column {corner!r} may be names or values. "
                "Give --row-names or --no-row-names."
            )
    return header, row_names


def _heads_items(column: Column) -> bool:
    is_heading = is_identifier_heading(column.first) or is_numbered_heading(column.first)
    return is_heading and not column.recurs


def _differ_from_identifiers_below(columns: Sequence[Column]) -> bool | None:
    """With only identifiers to go by, a header is a row that looks unlike the others."""
    if not all(is_word(column.first) and column.below for column in columns):
        return False
    if any(not any(map(is_word, column.below)) for column in columns):  # a word above numbers
        return True
    if any(_shape(column.first) in map(_shape, column.below) for column in columns):
        return False
    return None


def _shape(cell: str) -> str:
    """`u17` has the same shape as `u4`."""
    return _DIGITS.sub("0", cell)


def _may_be_names(cells: list[str]) -> bool:
    return _mostly_words(cells) or _are_distinct_integers(cells)


def _mostly_words(cells: list[str]) -> bool:
    return sum(map(is_word, cells)) > len(cells) / 2


def _are_distinct_integers(cells: list[str]) -> bool:
    return bool(cells) and all(map(str.isdecimal, cells)) and len(set(cells)) == len(cells)


def _are_rising_integers(cells: list[str]) -> bool:
    if len(cells) < _MIN_RISING_NUMBERS or not _are_distinct_integers(cells):
        return False
    return cells == sorted(cells, key=int)
