"""The marks that stand for a missing value. An identifier is never one: `NA` may be Namibia."""

# In lower case. `\N` is what databases write, and `.` what SAS and Stata do.
MISSING_MARKS = ("", "na", "n/a", "#n/a", "nan", "null", "none", "<na>", "\\n", ".")
_MISSING_DATE_MARKS = ("nat", "?", "-")


def is_missing(cell: str) -> bool:
    """Whether a cell among numbers stands for no value."""
    return cell.strip().lower() in MISSING_MARKS


def is_missing_category(cell: str) -> bool:
    """The same among words, where "none" is far more often an answer than a gap."""
    return is_missing(cell) and cell.strip().lower() != "none"


def is_missing_date(cell: str) -> bool:
    """The same among dates or years, which have a few marks of their own."""
    return is_missing(cell) or cell.strip().lower() in _MISSING_DATE_MARKS
