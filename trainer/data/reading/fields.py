"""Turns a column of cells into numbers or identifiers."""

import contextlib
import re
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trainer.errors import InputError

Place = Callable[[int], str]
"""Says where the cell at an index stands, as in `plays.csv, line 7`."""

_MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "none", "<na>", "\\n")
_NUMBER = r"(?i)^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)$"
_SPACES = " \u00a0\u202f'’"
_NUMBER_LIKE = re.compile(rf"(?ai)[+\-−]?([.,]?\d[\d.,{_SPACES}]*(e[+-]?\d+)?|inf|infinity)")
_MARKS = {"point": ".", "comma": ","}


def is_word(cell: str) -> bool:
    """Whether a cell is neither a number, in any convention, nor a mark for a missing one."""
    cell = cell.strip()
    return cell.lower() not in _MISSING and not _NUMBER_LIKE.fullmatch(cell)


def is_total(cell: str) -> bool:
    return cell.lower().rstrip(":") in ("total", "totals", "sum", "grand total")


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
    """Parses one file's numbers, batch by batch, holding them all to one decimal mark."""

    def __init__(self, decimal: str | None, delimiter: str | None, advice: str = "") -> None:
        self._decimal = _MARKS.get(decimal or "")
        self._delimiter = delimiter
        self._advice = advice

    def read(self, cells: pa.Array, place: Place) -> np.ndarray:
        """`[cells]` float64, with NaN where a value is missing."""
        if not is_text(cells):
            if pa.types.is_temporal(cells.type) or pa.types.is_nested(cells.type):
                raise InputError(f"{place(0)}: a {cells.type} is not a number. {self._advice}")
            return cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
        self._decimal = self._decimal or self._find_decimal(pc.utf8_trim_whitespace(cells), place)
        if self._decimal != ",":
            with contextlib.suppress(pa.ArrowInvalid):
                return cells.cast(pa.float64()).to_numpy(zero_copy_only=False)
        return self._read_formatted(cells, self._decimal or ".", place)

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

    def _read_formatted(self, cells: pa.Array, decimal: str, place: Place) -> np.ndarray:
        text = pc.replace_substring(pc.utf8_trim_whitespace(cells), "−", "-")
        grouped = pc.match_substring_regex(text, _grouped(decimal))
        if pc.any(grouped).as_py():
            bare = pc.replace_substring_regex(text, rf"[^\d+\-{decimal}]", "")
            text = pc.if_else(grouped, bare, text)
        if decimal == ",":  # a point that is left over must fail, not pass as a decimal mark
            text = pc.replace_substring(pc.replace_substring(text, ".", "?"), ",", ".")
        text = pc.if_else(pc.is_in(pc.utf8_lower(text), pa.array(_MISSING)), None, text)
        if (index := first_true(pc.invert(pc.match_substring_regex(text, _NUMBER)))) is not None:
            cell = cells[index].as_py()
            advice = (
                self._advice if is_word(cell) else f"The decimal mark is {decimal!r} (--decimal)."
            )
            raise InputError(f"{place(index)}: {cell[:40]!r} is not a number. {advice}".strip())
        return text.cast(pa.float64()).to_numpy(zero_copy_only=False)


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
