"""Turns a column of cells into numbers or identifiers."""

import contextlib
import logging
import re
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trainer.errors import InputError

Place = Callable[[int], str]
"""Says where the cell at an index stands, as in `plays.csv, line 7`."""

_MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "none", "<na>", "\\n", ".")
_TOTALS = ("total", "totals", "sum", "grand total")
_NUMBER = r"(?i)^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)$"
_SPACES = " \u00a0\u202f'’"
_UNITS = "$€£¥₹%"
_NUMBER_LIKE = re.compile(
    rf"(?ai)[+\-−]?([{_UNITS}] ?-?)?([.,]?\d[\d.,{_SPACES}]*(e[+-]?\d+)?|inf|infinity)[{_UNITS}]?"
)
_MARKS = {"point": ".", "comma": ","}

logger = logging.getLogger(__name__)


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in _MISSING


def is_word(cell: str) -> bool:
    """Whether a cell is neither a number, in any convention, nor a mark for a missing one."""
    return not is_missing(cell) and not _NUMBER_LIKE.fullmatch(cell.strip())


def is_total(cell: str) -> bool:
    return cell.lower().rstrip(":") in _TOTALS


class TotalFinder:
    """Marks the rows that are named like a total, and hold the sum of those since the last one."""

    def __init__(self) -> None:
        cases = (str.lower, str.upper, str.title, str.capitalize)
        self._names = [case(name) + end for name in _TOTALS for case in cases for end in ("", ":")]
        self._sum, self._rows = 0.0, 0

    def find(self, keys: pa.Array, values: np.ndarray) -> np.ndarray:
        found, start = np.zeros(len(values), bool), 0
        for index in pc.indices_nonzero(pc.is_in(keys, pa.array(self._names))).to_pylist():
            self._add(values[start:index])
            start = index
            if self._rows > 2 and self._sum and np.isclose(values[index], self._sum, rtol=1e-3):
                found[index], start, self._sum, self._rows = True, index + 1, 0.0, 0
        self._add(values[start:])
        return found

    def _add(self, values: np.ndarray) -> None:
        self._sum += float(values.sum(where=np.isfinite(values)))
        self._rows += len(values)


def is_text(cells: pa.Array) -> bool:
    return cells.type in (pa.string(), pa.large_string())


def first_true(mask: pa.Array) -> int | None:
    index = pc.index(mask, True).as_py()
    return None if index < 0 else index


def _grouped(decimal: str) -> str:
    """The pattern of a number with thousands separators, under this decimal mark."""
    other = "," if decimal == "." else "."
    return rf"^[+-]?[1-9]\d{{0,2}}([{other}{_SPACES}]\d{{3}})+([{decimal}]\d*)?$"


class NumberReader:
    """Parses one file's numbers, batch by batch, holding them to one decimal mark and one unit."""

    def __init__(self, decimal: str | None, delimiter: str | None, advice: str = "") -> None:
        self._decimal = _MARKS.get(decimal or "")
        self._delimiter = delimiter
        self._advice = advice
        self._unit: str | None = None

    def read(self, cells: pa.Array, place: Place) -> np.ndarray:
        """`[cells]` float64, with NaN where a value is missing."""
        values, unreadable = self.parse(cells, place)
        if not unreadable.any():
            return values
        index = int(unreadable.argmax())
        cell = cells[index].as_py()
        if is_word(cell):
            advice = self._advice
        elif set(cell) & set(_UNITS) != set(self._unit or ""):
            advice = "Write all the numbers in one unit."
        else:
            advice = f"The decimal mark is {self._decimal or '.'!r} (--decimal)."
        raise InputError(f"{place(index)}: {cell[:40]!r} is not a number. {advice}".strip())

    def parse(self, cells: pa.Array, place: Place) -> tuple[np.ndarray, np.ndarray]:
        """As `read`, but a cell that is not a number gives NaN, and is marked in a mask."""
        none = np.zeros(len(cells), bool)
        if not is_text(cells):
            if pa.types.is_temporal(cells.type) or pa.types.is_nested(cells.type):
                raise InputError(f"{place(0)}: a {cells.type} is not a number. {self._advice}")
            return cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False), none
        plain = None
        if self._decimal != "," and self._unit != "%":
            with contextlib.suppress(pa.ArrowInvalid):
                plain = cells.cast(pa.float64()).to_numpy(zero_copy_only=False)
        if plain is not None:
            self._unit = self._unit or ""
            if self._decimal or not pc.any(pc.match_substring(cells, ".")).as_py():
                return plain, none
        text = pc.utf8_trim_whitespace(cells)
        if plain is None:
            text = pc.if_else(pc.is_in(pc.utf8_lower(text), pa.array(_MISSING)), None, text)
            text = self._without_unit(pc.replace_substring(text, "−", "-"))
        self._decimal = self._decimal or self._find_decimal(text, place)
        return self._parse_formatted(text, self._decimal or ".") if plain is None else (plain, none)

    def _without_unit(self, text: pa.Array) -> pa.Array:
        """The first number's currency or percent sign is the unit. Another sign stays, to fail."""
        if self._unit is None:
            numeric = pc.match_substring_regex(text, rf"^[-+\d.,{_UNITS}{_SPACES}]*\d[^\pL]*$")
            if (index := first_true(numeric)) is None:
                return text
            first = text[index].as_py()
            self._unit = next((sign for sign in first if sign in _UNITS), "")
            if self._unit:
                logger.info("Numbers such as %r are read without their %s.", first, self._unit)
        if not self._unit:
            return text
        sign = f"[{self._unit}]"
        pattern = rf"^([-+]?){sign}[{_SPACES}]?|[{_SPACES}]?{sign}$"
        bare = pc.replace_substring_regex(text, pattern, r"\1")
        # Beside 3.5%, a bare 0.04 may be a share or a percentage.
        return pc.if_else(pc.equal(bare, text), "?", bare) if self._unit == "%" else bare

    def _find_decimal(self, text: pa.Array, place: Place) -> str | None:
        marked = {mark: pc.match_substring(text, mark) for mark in ".,"}
        for mark, other in (".,", ",."):
            candidates = text.filter(marked[mark])
            decimals = pc.match_substring_regex(candidates, rf"\d*[{mark}]\d+([eE][+-]?\d+)?$")
            thousands = pc.match_substring_regex(candidates, _grouped(other))
            if pc.any(pc.and_not(decimals, thousands)).as_py():
                return mark
        # Where spreadsheets write semicolons, or beside whole numbers, 1.234 may be a thousand.
        abroad = self._delimiter == ";" or (self._delimiter == "\t" and marked["."].false_count)
        for mark in ",." if abroad else ",":
            if pc.any(marked[mark]).as_py():
                pattern = rf"^[+-]?\d+([{mark}]\d{{3}})+$"
                if (index := first_true(pc.match_substring_regex(text, pattern))) is not None:
                    raise InputError(
                        f"{place(index)}: the {mark!r} in {text[index].as_py()!r} may mark "
                        "decimals or thousands. Give --decimal point or --decimal comma."
                    )
        return "." if pc.any(marked["."]).as_py() else None

    def _parse_formatted(self, text: pa.Array, decimal: str) -> tuple[np.ndarray, np.ndarray]:
        grouped = pc.match_substring_regex(text, _grouped(decimal))
        if pc.any(grouped).as_py():
            bare = pc.replace_substring_regex(text, rf"[^\d+\-{decimal}]", "")
            text = pc.if_else(grouped, bare, text)
        if decimal == ",":  # a point that is left over must fail, not pass as a decimal mark
            text = pc.replace_substring(pc.replace_substring(text, ".", "?"), ",", ".")
        unreadable = pc.invert(pc.match_substring_regex(text, _NUMBER)).fill_null(False)
        values = pc.if_else(unreadable, None, text).cast(pa.float64())
        return values.to_numpy(zero_copy_only=False), unreadable.to_numpy(zero_copy_only=False)


def check_values(values: np.ndarray, real: bool, place: Place) -> None:
    """Refuse what cannot be a real value (infinity) or a count (also missing and negative)."""
    wrong = np.isinf(values) if real else ~np.isfinite(values) | (values < 0)
    if not wrong.any():
        return
    index = int(wrong.argmax())
    if np.isinf(values[index]):
        problem = "the value is infinite. Correct or remove it."
    elif np.isnan(values[index]):
        problem = "the count is missing. Write 0, or use --model real for values with gaps."
    else:
        problem = f"the count {values[index]:g} is negative. For real values, use --model real."
    raise InputError(f"{place(index)}: {problem}")


def as_keys(cells: pa.Array, place: Place) -> pa.Array:
    """Identifiers as strings; a missing one is the empty string."""
    try:
        if pa.types.is_floating(cells.type):  # pandas turns whole numbers into floats at any gap
            with contextlib.suppress(pa.ArrowInvalid):
                cells = cells.cast(pa.int64())
        return cells.cast(pa.string()).fill_null("")
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        raise InputError(
            f"{place(0)}: a {cells.type} cannot be an identifier. Convert the column to text."
        ) from error
