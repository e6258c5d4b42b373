"""Turns a column of cells into numbers, such as `1.2e3`, `1.200,5`, `$1,200.50` or `3.5%`."""

import contextlib
import logging

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trainer.errors import InputError
from trainer.reading.cells import GROUPING_MARKS, UNIT_SIGNS, is_word
from trainer.reading.fields import Place, is_text, to_numpy
from trainer.reading.missing import MISSING_MARKS

LARGEST_VALUE = 1e30
"""Of a table's cell. Training is in float32, which ends at 3e38, and it sums many cells."""

_DECIMAL_MARKS = {"point": ".", "comma": ","}
_PLAIN_NUMBER = r"(?i)^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)$"
_NUMBER_WITH_ANY_UNIT = rf"^[-+\d.,{UNIT_SIGNS}{GROUPING_MARKS}]*\d[^\pL]*$"
# Ledgers write -5 as (5) or as 5-.
_AMOUNT = rf"[{UNIT_SIGNS}]?\d[\d.,{GROUPING_MARKS}]*[{UNIT_SIGNS}]?"
_ACCOUNTING_NEGATIVE = rf"^\(({_AMOUNT})\)$|^({_AMOUNT})-$"
# Put into a cell so that it fails to parse.
_UNREADABLE = "?"

logger = logging.getLogger(__name__)


class NumberReader:
    """Parses one file's numbers, batch by batch, holding them to one decimal mark and one unit.

    Args:
        decimal: `point` or `comma`. By default the first numbers that prove either settle it.
        delimiter: the file's, if it has one. It hints at the convention for numbers.
        advice: ends the message about a cell that holds a word.
    """

    def __init__(self, decimal: str | None, delimiter: str | None, advice: str = "") -> None:
        self._decimal = _DECIMAL_MARKS.get(decimal or "")
        self._delimiter = delimiter
        self._advice = advice
        self._unit: str | None = None  # "" once the numbers are known to have none

    def read(self, cells: pa.Array, place: Place) -> np.ndarray:
        """Returns `[cells]` float64, with NaN for a missing value. Refuses any other non-number."""
        values, unreadable = self.parse(cells, place)
        if not unreadable.any():
            return values
        index = int(unreadable.argmax())
        cell = cells[index].as_py()
        message = f"{place(index)}: {cell[:40]!r} is not a number. {self._advice_on(cell)}"
        raise InputError(message.strip())

    def parse(self, cells: pa.Array, place: Place) -> tuple[np.ndarray, np.ndarray]:
        """As `read`, but a cell that is not a number gives NaN.

        Returns:
            The `[cells]` values, and the `[cells]` mask of those that could not be read.
        """
        all_readable = np.zeros(len(cells), bool)
        if not is_text(cells):
            if pa.types.is_temporal(cells.type) or pa.types.is_nested(cells.type):
                raise InputError(f"{place(0)}: a {cells.type} is not a number. {self._advice}")
            return to_numpy(cells.cast(pa.float64(), safe=False)), all_readable

        values = self._parse_plain(cells)
        if values is not None:
            self._unit = self._unit or ""
            if not self._decimal and _any(pc.match_substring(cells, ".")):
                # The points may yet turn out to group thousands, which is an error.
                self._decimal = self._find_decimal(pc.utf8_trim_whitespace(cells), place)
            return values, all_readable

        text = pc.utf8_trim_whitespace(cells)
        is_missing = pc.is_in(pc.utf8_lower(text), pa.array(MISSING_MARKS))
        text = pc.if_else(is_missing, None, text)
        text = pc.replace_substring_regex(text, _ACCOUNTING_NEGATIVE, r"-\1\2")
        text = self._without_unit(pc.replace_substring(text, "−", "-"))
        self._decimal = self._decimal or self._find_decimal(text, place)
        return _parse_formatted(text, self._decimal or ".")

    def _advice_on(self, cell: str) -> str:
        if is_word(cell):
            return self._advice
        if set(cell) & set(UNIT_SIGNS) != set(self._unit or ""):
            return "Write all the numbers in one unit."
        return f"The decimal mark is {self._decimal or '.'!r} (--decimal)."

    def _parse_plain(self, cells: pa.Array) -> np.ndarray | None:
        """The fast path, for cells that are all written as a program would write them."""
        if self._decimal != "," and self._unit != "%":
            with contextlib.suppress(pa.ArrowInvalid):
                return to_numpy(cells.cast(pa.float64()))
        return None

    def _without_unit(self, text: pa.Array) -> pa.Array:
        """The first number's currency or percent sign is the unit. Another sign stays, to fail."""
        if self._unit is None:
            index = _first_match(text, _NUMBER_WITH_ANY_UNIT)
            if index is None:
                return text
            first = text[index].as_py()
            self._unit = next((sign for sign in first if sign in UNIT_SIGNS), "")
            if self._unit:
                logger.info("Numbers such as %r are read without their %s.", first, self._unit)
        if not self._unit:
            return text
        leading_unit = rf"^([-+]?)[{self._unit}][{GROUPING_MARKS}]?"
        trailing_unit = rf"[{GROUPING_MARKS}]?[{self._unit}]$"
        bare = pc.replace_substring_regex(text, f"{leading_unit}|{trailing_unit}", r"\1")
        if self._unit == "%":  # beside 3.5%, a bare 0.04 may be a share or a percentage
            return pc.if_else(pc.equal(bare, text), _UNREADABLE, bare)
        return bare

    def _find_decimal(self, text: pa.Array, place: Place) -> str | None:
        """Returns the decimal mark that a batch shows, if any. Refuses one that is ambiguous."""
        has_mark = {mark: pc.match_substring(text, mark) for mark in ".,"}
        for mark in ".,":
            if _proves_decimal(text.filter(has_mark[mark]), mark):
                return mark

        # Where spreadsheets write semicolons, or beside whole numbers, 1.234 may be a thousand.
        has_whole_numbers = has_mark["."].false_count > 0
        point_is_doubtful = self._delimiter == ";" or (
            self._delimiter == "\t" and has_whole_numbers
        )
        doubtful_marks = [",", "."] if point_is_doubtful else [","]
        for mark in doubtful_marks:
            if not _any(has_mark[mark]):
                continue
            index = _first_match(text, rf"^[+-]?\d+([{mark}]\d{{3}})+$")
            if index is not None:
                raise InputError(
                    f"{place(index)}: the {mark!r} in {text[index].as_py()!r} may mark "
                    "decimals or thousands. Give --decimal point or --decimal comma."
                )
        return "." if _any(has_mark["."]) else None


def check_values(
    values: np.ndarray, real: bool, place: Place, largest: float = LARGEST_VALUE
) -> None:
    """Refuses too large a value, and unless the values are `real`, a missing or negative one."""
    wrong = np.isinf(values) | (abs(values) > largest)
    if not real:
        wrong |= np.isnan(values) | (values < 0)
    if not wrong.any():
        return
    index = int(wrong.argmax())
    if np.isinf(values[index]):
        problem = "the value is infinite. Correct or remove it."
    elif abs(values[index]) > largest:
        problem = f"the value {values[index]:g} is beyond {largest:g}. Correct or remove it."
    elif np.isnan(values[index]):
        problem = "the count is missing. Write 0, or use --model real for values with gaps."
    else:
        problem = f"the count {values[index]:g} is negative. For real values, use --model real."
    raise InputError(f"{place(index)}: {problem}")


def _parse_formatted(text: pa.Array, decimal: str) -> tuple[np.ndarray, np.ndarray]:
    is_grouped = pc.match_substring_regex(text, _grouped_pattern(decimal))
    if _any(is_grouped):
        ungrouped = pc.replace_substring_regex(text, rf"[^\d+\-{decimal}]", "")
        text = pc.if_else(is_grouped, ungrouped, text)
    if decimal == ",":
        # A point that is left over must fail, not pass as a decimal mark.
        text = pc.replace_substring(text, ".", _UNREADABLE)
        text = pc.replace_substring(text, ",", ".")
    unreadable = pc.invert(pc.match_substring_regex(text, _PLAIN_NUMBER)).fill_null(False)
    values = pc.if_else(unreadable, None, text).cast(pa.float64())
    return to_numpy(values), to_numpy(unreadable)


def _proves_decimal(text: pa.Array, mark: str) -> bool:
    """Whether the mark stands in some number where it cannot group thousands, as in `2,5`."""
    may_be_decimal = pc.match_substring_regex(text, rf"\d*[{mark}]\d+([eE][+-]?\d+)?$")
    may_be_grouped = pc.match_substring_regex(text, _grouped_pattern(_other_mark(mark)))
    return _any(pc.and_not(may_be_decimal, may_be_grouped))


def _grouped_pattern(decimal: str) -> str:
    """The pattern of a number with thousands separators, under this decimal mark."""
    separators = _other_mark(decimal) + GROUPING_MARKS
    return rf"^[+-]?[1-9]\d{{0,2}}([{separators}]\d{{3}})+([{decimal}]\d*)?$"


def _other_mark(mark: str) -> str:
    return "," if mark == "." else "."


def _any(mask: pa.Array) -> bool:
    return bool(pc.any(mask).as_py())


def _first_match(text: pa.Array, pattern: str) -> int | None:
    index = pc.index(pc.match_substring_regex(text, pattern), True).as_py()
    return None if index < 0 else index
