"""The marks that stand for a missing value, and the keys among which they are real identifiers."""

import collections

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trainer.reading.fields import is_text, to_numpy

# In lower case. `\N` is what databases write, and `.`, `..` and `:` what statisticians do.
MISSING_MARKS = (
    *("", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "nat", "none", "null", "(null)", "\\n"),
    *("(not set)", "(blank)", ".", "..", "...", ":", "?", "-", "--", "–", "—"),
)
FORMULA_ERRORS = ("#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!")
"""Gaps in a sample, but bad cells among a table's values."""

_ALL_MARKS = MISSING_MARKS + FORMULA_ERRORS
# Keys share a form if this part of a sample of them has it.
_MIN_FORM_SHARE = 0.75
_SAMPLED_KEYS = 1000


def is_missing(cell: str) -> bool:
    """Whether a cell among numbers or dates stands for no value."""
    return cell.strip().lower() in _ALL_MARKS


def is_missing_category(cell: str) -> bool:
    """The same among words, where "none" and "-" are more often answers than gaps."""
    return is_missing(cell) and cell.strip().lower() not in ("none", "-")


def without_gaps(cells: pa.Array, marks: tuple[str, ...] = _ALL_MARKS) -> pa.Array:
    """Returns a column of any type with its texts trimmed, and null in place of these marks."""
    if not is_text(cells):
        return cells
    text = pc.utf8_trim_whitespace(cells)
    return pc.if_else(pc.is_in(pc.ascii_lower(text), pa.array(marks)), None, text)


class MissingKeys:
    """Finds the empty keys of one column, and the marks that are unlike its other keys.

    `NA` is missing among customer numbers, and is Namibia among country codes. The first batch
    with other keys shows their form, so that a mark means the same throughout a file.
    """

    def __init__(self) -> None:
        self._marks: pa.Array | None = None

    def find(self, keys: pa.Array) -> np.ndarray:
        """Returns the `[keys]` mask of the missing ones."""
        marks = self._marks
        if marks is None:
            distinct = pc.unique(keys)
            sample = distinct[:: 1 + len(distinct) // _SAMPLED_KEYS].to_pylist()
            forms = collections.Counter(_form(key) for key in sample if not is_missing(key))
            usual = [form for form in forms if forms[form] >= _MIN_FORM_SHARE * forms.total()]
            marks = pa.array(_marks_unlike(usual[0] if usual else None))
            self._marks = marks if forms else None
        return to_numpy(pc.is_in(keys, marks))


def _marks_unlike(form: str | None) -> list[str]:
    """The spellings that cannot be keys of this form. Words and punctuation may be tokens."""
    marks = ["", "NULL", "NaN", "NaT"]
    for mark in _ALL_MARKS:
        for spelling in (mark, mark.upper(), mark.title()):
            if mark.isalpha():
                is_unlike = form not in (None, _form(spelling))
            else:
                is_unlike = form == "code" or any(map(str.isalpha, mark))
            if is_unlike:
                marks.append(spelling)
    return marks


def _form(key: str) -> str:
    if any(map(str.isdigit, key)):
        return "code"
    return "upper" if key.isupper() else "lower" if key.islower() else "name"
