"""The marks that stand for a missing value, and the keys among which they are real identifiers."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trainer.reading.cells.fields import is_empty, is_text, matches, to_numpy

# These may be tokens or names too. Statistical offices and their programs write the dots.
_WORDS = ("NA", "na", "nan", "NAN", "null", "Null", "None", "none", "undefined")
_PUNCTUATION = (".", "..", "...", ":", "?", "-", "--", "–", "—")
_LABELS = ("", "NULL", "NaN", "NaT", "N/A", "n/a", "n.a.", "#N/A", "<NA>", "\\N", "(not set)")
_BRACKETED = ("(null)", "(NULL)", "[NULL]", "<null>", "(blank)")
FORMULA_ERRORS = ("#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!")
"""Gaps in a sample, but bad cells among a table's values."""

MISSING_MARKS = frozenset(
    map(str.lower, _WORDS + _PUNCTUATION + _LABELS + _BRACKETED + FORMULA_ERRORS)
)
_ROUNDED = r"^[1-9](?:[.,][0-9]{1,5})?E\+[1-3][0-9]$"
# Fewer keys share a form by chance.
_MIN_SAMPLE = 4
_SAMPLED_KEYS = 1000


def is_missing(cell: str) -> bool:
    """Whether a cell among numbers or dates stands for no value."""
    return cell.strip().lower() in MISSING_MARKS


def is_missing_category(cell: str) -> bool:
    """The same among words, where "none" and "-" are more often answers than gaps."""
    return is_missing(cell) and cell.strip().lower() not in ("none", "-")


def without_gaps(cells: pa.Array) -> pa.Array:
    """Returns a column of any type with its texts trimmed, and null in place of the marks."""
    if not is_text(cells):
        return cells
    text = pc.utf8_trim_whitespace(cells)
    return pc.if_else(pc.is_in(pc.ascii_lower(text), pa.array(MISSING_MARKS)), None, text)


def is_rounded(keys: pa.Array) -> np.ndarray:
    """Returns the `[keys]` mask of those that a spreadsheet has lost, as in `4.00638E+12`."""
    has_exponent = to_numpy(pc.match_substring(keys, "E+"))  # far quicker than the pattern
    return matches(keys, _ROUNDED) if has_exponent.any() else has_exponent


class MissingKeys:
    """Finds the empty keys of one column, and the marks that are unlike its other keys.

    `NA` is missing among customer numbers, and is Namibia among country codes. The first keys
    show their form, so that a mark means the same throughout a file.
    """

    def __init__(self) -> None:
        self._first_keys: pa.Array | None = None
        self._sample: set[str] = set()

    def find(self, keys: pa.Array, stored_type: pa.DataType | None = None) -> np.ndarray:
        """Returns the `[keys]` mask of the missing ones, given the type that they had, if any."""
        if stored_type in (pa.int32(), pa.int64(), pa.float64()):  # numbers spell no mark
            return is_empty(keys)
        self._first_keys = self._first_keys or keys
        marks = [*_LABELS, *_BRACKETED, *FORMULA_ERRORS]
        is_mark = pc.is_in(keys, pa.array([*marks, *_WORDS, *_PUNCTUATION]))
        if set(pc.unique(keys.filter(is_mark)).to_pylist()) <= set(marks):  # no form is needed
            return to_numpy(is_mark)
        for batch in (self._first_keys, keys):
            if len(self._sample) < _MIN_SAMPLE:
                distinct = pc.unique(batch)
                spread = distinct[:: 1 + len(distinct) // _SAMPLED_KEYS].to_pylist()
                self._sample.update(key for key in spread if not is_missing(key))
        forms = set(map(_form, self._sample))
        if len(forms) == 1 and len(self._sample) >= _MIN_SAMPLE:  # else any text may be a key
            marks += [word for word in _WORDS if _form(word) not in forms]
            marks += _PUNCTUATION if "code" in forms else ()
        return to_numpy(pc.is_in(keys, pa.array(marks)))


def _form(key: str) -> str:
    if "@" in key or any(map(str.isdigit, key)):
        return "code"
    return "upper" if key.isupper() else "lower" if key.islower() else "name"
