"""Turns a column of cells into numbers, such as `1.2e3`, `1.200,5`, `(US$1,200.50)` or `3.5%`.

A cell has its digits, and a frame around them that holds any sign and unit: `(US$0)`.
"""

import contextlib
import functools
import logging
import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import regex

from trainer.errors import InputError
from trainer.reading.cells.fields import (
    Place,
    is_text,
    map_distinct,
    matches,
    refuse_first,
    to_numpy,
)
from trainer.reading.cells.missing import FORMULA_ERRORS, without_gaps

LARGEST_VALUE = 1e30
"""Of a table's cell. Training is in float32, which ends at 3e38, and it sums many cells."""

MISSING = "a missing count"
NEGATIVE = "a negative count"
REAL_ADVICE = "If the values are measurements, not counts, use --model real."

_DIGITS = r"[.,]?\d(.*\d)?([.,][-–]*)?"  # 12,- is a whole amount
_FRAME = r"^(\D*\pL\.)?[^\d.,]*|\D+$"  # the point of Rs.500 is the unit's
# By the frame without its unit. Ledgers write -5 as (5) or as 5-, and 0 as a dash.
_SIGNS = {"0": 1, "+0": 1, "-0": -1, "0-": -1, "(0)": -1, "-": 0}
_MAX_CHARACTERS = 400  # the largest float has 309 digits

logger = logging.getLogger(__name__)


class NumberReader:
    """Parses one file's numbers, batch by batch, holding them to one decimal mark and one unit.

    Args:
        decimal: `point` or `comma`. By default the first numbers that prove either settle it.
        delimiter: the file's, if it has one. It hints at the convention for numbers.
        advice: ends the message about a cell that holds a word.
        bad_marks: the marks that are refused, and not taken for gaps.

    Attributes:
        doubts_point: whether 1.234 may be a thousand, as it may where spreadsheets write
            semicolons, beside whole numbers, in money, and in counts.
    """

    def __init__(
        self,
        decimal: str | None,
        delimiter: str | None,
        advice: str = "",
        bad_marks: tuple[str, ...] = FORMULA_ERRORS,
    ) -> None:
        self.doubts_point = delimiter == ";"
        self._bad_marks = pa.array(bad_marks, pa.string())
        self._decimal = {"point": ".", "comma": ","}.get(decimal or "")
        self._advice = advice
        self._unit: str | None = None  # "" while the numbers have none
        self._question = ""  # about the first number that either mark would fit

    def read(self, cells: pa.Array, place: Place) -> np.ndarray:
        """Returns `[cells]` float64, with NaN for a missing value. Refuses any other non-number."""
        values, unreadable = self.parse(cells, place)
        if unreadable.any():
            advice = self._advice
            if is_number(cells[int(unreadable.argmax())].as_py()):
                advice = "Write all the numbers in one unit, and with one decimal mark (--decimal)."
            refuse_first(unreadable, cells, place, f"is not a number. {advice}")
        return values

    def parse(self, cells: pa.Array, place: Place) -> tuple[np.ndarray, np.ndarray]:
        """As `read`, but returns the values, and the mask of non-numbers, whose value is NaN."""
        all_readable = np.zeros(len(cells), bool)
        if not is_text(cells):
            if pa.types.is_temporal(cells.type) or pa.types.is_nested(cells.type):
                raise InputError(f"{place(0)}: a {cells.type} is not a number. {self._advice}")
            return to_numpy(cells.cast(pa.float64(), safe=False)), all_readable

        if self._unit != "%":
            with contextlib.suppress(pa.ArrowInvalid):  # the fast path, for what programs write
                values = _cast(cells, self._decimal or ".")
                self._unit = self._unit or ""
                if not self._decimal and self._may_tell_more(cells):
                    self._decimal = self._find_decimal(cells, place)
                return values, all_readable

        text = without_gaps(cells)
        frames = pc.replace_substring_regex(text, _DIGITS, "0").fill_null("")
        signs = map_distinct(self._sign_of, frames)
        digits = pc.if_else(np.isnan(signs), None, pc.replace_substring_regex(text, _FRAME, ""))
        self._decimal = self._decimal or self._find_decimal(digits, place)
        values = np.where(signs == 0, 0, signs * _magnitudes(digits, self._decimal or "."))
        is_filled = pc.or_(text.is_valid(), pc.is_in(cells, self._bad_marks))
        return values, np.isnan(values) & to_numpy(is_filled)

    def _sign_of(self, frame: str) -> float:
        """NaN if its unit is not the column's. Beside 3.5%, a bare 0.04 could be 4% or 0.04%."""
        sign, unit = _read_frame(frame)
        is_money = unit not in ("", "%")
        if not np.isnan(sign) and (self._unit is None or (is_money and not self._unit)):
            self._unit = unit
            self.doubts_point |= is_money
            if unit:
                logger.info("The numbers are read without their %s.", unit)
        return sign if unit == self._unit or (not unit and self._unit != "%") else np.nan

    def _may_tell_more(self, plain_cells: pa.Array) -> bool:
        """Spares the search of whole numbers, and of further ones with three decimals."""
        has_point = pc.match_substring(plain_cells, ".")
        self.doubts_point |= has_point.false_count > 0
        return bool(has_point.false_count if self._question else has_point.true_count)

    def _find_decimal(self, digits: pa.Array, place: Place) -> str | None:
        """Returns the mark that a batch proves, as 2,5 does. Refuses numbers that leave it open."""
        has_mark = matches(digits, "[.,]")
        self.doubts_point = self.doubts_point or any(matches(digits.filter(~has_mark), r"\d"))
        if has_mark.any():
            fits_point, fits_comma = (matches(digits, _pattern(mark)) for mark in ".,")
            if (fits_point != fits_comma).any():
                decimal = "." if fits_point.sum() >= fits_comma.sum() else ","
                if decimal == "." or not self._question:
                    return decimal
            elif not self._question and (has_mark & fits_point).any():
                index = int((has_mark & fits_point).argmax())
                self._question = f"{place(index)}: the mark in {digits[index].as_py()!r}"
        if self._question and (self.doubts_point or matches(digits, ",").any()):
            raise InputError(
                f"{self._question} may stand for decimals or for thousands. "
                "Give --decimal point or --decimal comma."
            )
        return None


def is_number(cell: str) -> bool:
    """Whether a cell is a number in any convention. `Pt 1` is a name, though Pt is a currency."""
    text = cell.strip()
    if len(text) > _MAX_CHARACTERS or re.fullmatch(r"\D*|[^\W\d]+ ?\d+", text):
        return text.lstrip("+-").lower() in ("inf", "infinity")
    digits = regex.sub(_FRAME, "", text)
    fits = any(re.fullmatch(_pattern(mark), digits, re.ASCII) for mark in ".,")
    return fits and not np.isnan(_read_frame(re.sub(_DIGITS, "0", text))[0])


def value_faults(
    values: np.ndarray, real: bool, largest: float = LARGEST_VALUE
) -> dict[str, np.ndarray]:
    """Returns the `[values]` mask of each cause that makes a `real` value or a count bad."""
    is_infinite = np.isinf(values)
    is_beyond = ~is_infinite & (abs(values) > largest)
    faults = {"an infinite value": is_infinite, f"a value beyond {largest:g}": is_beyond}
    return faults if real else faults | {MISSING: np.isnan(values), NEGATIVE: values < 0}


def check_values(
    values: np.ndarray, real: bool, place: Place, largest: float = LARGEST_VALUE
) -> None:
    """Refuses a value that has one of the `value_faults`."""
    for cause, is_bad in value_faults(values, real, largest).items():
        if is_bad.any():
            advice = REAL_ADVICE if cause in (MISSING, NEGATIVE) else ""
            raise InputError(
                f"{place(int(is_bad.argmax()))}: {cause}. Correct it. {advice}".strip()
            )


def _read_frame(frame: str) -> tuple[float, str]:
    """The sign and the unit. The sign is NaN for a unit such as `k`, which changes the number."""
    frame = re.sub("[−–]", "-", frame)
    sign = _SIGNS.get(re.sub(r"[^-+()0]", "", frame), np.nan)
    unit = re.sub(r"[-+()0\s]", "", frame)
    if np.isnan(sign) or (sign and unit in ("", "%")):
        return sign, unit
    from price_parser import Price

    currency = Price.fromstring(f"1 {unit}.").currency or ""
    is_currency = currency and currency.rstrip(".") == unit.rstrip(".")
    return (sign if is_currency else np.nan), unit


@functools.cache
def _pattern(decimal: str) -> str:
    """A number under this decimal mark, whose thousands may be grouped, also as in 1,23,456."""
    wholes = [r"\d+"]
    for mark in ("," if decimal == "." else r"\.", "[ \u00a0\u202f'’]"):
        wholes += [rf"[1-9]\d?\d?({mark}\d{{3}})+", rf"[1-9]\d?({mark}\d\d)+{mark}\d{{3}}"]
    return rf"^[+-]?(({'|'.join(wholes)})([{decimal}]\d*)?|[{decimal}]\d+)([eE][+-]?\d+)?$"


def _magnitudes(digits: pa.Array, decimal: str) -> np.ndarray:
    digits = pc.if_else(matches(digits, _pattern(decimal)), digits, None)
    return _cast(pc.replace_substring_regex(digits, rf"[^-+\deE{decimal}]", ""), decimal)


def _cast(text: pa.Array, decimal: str) -> np.ndarray:
    if decimal == ",":  # a point must fail, and not pass for the decimal mark
        text = pc.replace_substring(pc.replace_substring(text, ".", "?"), ",", ".")
    return to_numpy(text.cast(pa.float64()))
