"""The marks that stand for a missing value, and the keys among which they are real identifiers."""

import collections

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trainer.reading.fields import is_text, to_numpy

# These may be tokens or names too. Statistical offices and their programs write the dots.
_WORDS = ("NA", "na", "nan", "null", "None", "none")
_PUNCTUATION = (".", "..", "...", ":", "?", "-", "--", "–", "—")
_LABELS = ("", "NULL", "NaN", "NaT", "N/A", "n/a", "n.a.", "#N/A", "<NA>", "\\N", "(not set)")
FORMULA_ERRORS = ("#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!")
"""Gaps in a sample, but bad cells among a table's values."""

MISSING_MARKS = frozenset(map(str.lower, _WORDS + _PUNCTUATION + _LABELS + FORMULA_ERRORS))
# Keys share a form if this part of a sample of them has it.
_MIN_FORM_SHARE = 0.75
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


class MissingKeys:
    """Finds the empty keys of one column, and the marks that are unlike its other keys.

    `NA` is missing among customer numbers, and is Namibia among country codes. The first batch
    with other keys shows their form, so that a mark means the same throughout a file.
    """

    def __init__(self) -> None:
        self._forms: collections.Counter[str] = collections.Counter()

    def find(self, keys: pa.Array) -> np.ndarray:
        """Returns the `[keys]` mask of the missing ones."""
        if not self._forms:
            sample = pc.unique(keys[:: 1 + len(keys) // _SAMPLED_KEYS]).to_pylist()
            self._forms.update(_form(key) for key in sample if not is_missing(key))
        marks = [*_LABELS, *FORMULA_ERRORS]
        for form, count in self._forms.items():
            if count >= _MIN_FORM_SHARE * self._forms.total():
                marks += [word for word in _WORDS if _form(word) != form]
                marks += _PUNCTUATION if form == "code" else ()
        return to_numpy(pc.is_in(keys, pa.array(marks)))


def _form(key: str) -> str:
    if "@" in key or any(map(str.isdigit, key)):
        return "code"
    return "upper" if key.isupper() else "lower" if key.islower() else "name"
