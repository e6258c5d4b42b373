"""Finds what separates the fields of some lines, and splits them with the csv module."""

import collections
import contextlib
import csv
import threading
from collections.abc import Callable, Sequence

from trainer.errors import InputError
from trainer.reading.sources.lines import LONGEST_LINE

Row = tuple[int, list[str]]
"""The number of the line on which a row starts, and its fields."""

DELIMITERS = ("\t", "::", ";", ",", "|", " ")
"""Of two that score the same, the earlier wins. `::` is MovieLens's."""

MAX_FIELDS = 1 << 20
# Names hold spaces too, so a space must score this many times as high as any other delimiter.
_SPACE_HANDICAP = 10
_LIMIT_LOCK = threading.Lock()


def split_rows(
    lines: list[str], delimiter: str, first_line: int = 1, **dialect: int
) -> tuple[list[Row], list[str]]:
    """Splits lines into rows. A quoted field may run over several lines.

    Args:
        lines: with their ends.
        delimiter: a space stands for any run of spaces. Beside `::`, quotes are not special.
        first_line: the number of the first.
        **dialect: `quoting`, `strict` or `skipinitialspace`, as the csv module takes them.

    Returns:
        The rows, and the lines that are left from the first row whose quotes are out of place.
    """
    if len(delimiter) > 1:
        fields_by_line = (line.rstrip("\r\n").split(delimiter) for line in lines)
        return list(enumerate(fields_by_line, first_line)), []
    dialect = {"skipinitialspace": True} | dialect
    if delimiter == " ":
        lines = [line.strip(" \r\n") + "\n" for line in lines]
        dialect["skipinitialspace"] = True
    reader = csv.reader(lines, delimiter=delimiter, **dialect)  # type: ignore[arg-type]
    rows = []
    done = 0
    with _LIMIT_LOCK:  # the csv module has one limit on a field for the whole process
        usual_limit = csv.field_size_limit(LONGEST_LINE)
        with contextlib.suppress(csv.Error):
            for fields in reader:
                rows.append((first_line + done, fields))
                done = reader.line_num
        csv.field_size_limit(usual_limit)
    return rows, lines[done:]


def split_line(line: str, delimiter: str) -> list[str]:
    """Splits a line that stands on its own, and has no end. Spaces may remain around fields."""
    rows = split_rows([line], delimiter)[0] if '"' in line else []
    return rows[0][1] if rows else line.split(delimiter)


def check_field_counts(
    lines: list[str], delimiter: str, where: Callable[[int], str], first_line: int
) -> None:
    """Refuses a line with too many fields, before it is split."""
    for number, line in enumerate(lines, first_line):
        if len(line) >= MAX_FIELDS and line.count(delimiter) >= MAX_FIELDS:
            raise InputError(
                f"{where(number)} has more than {MAX_FIELDS:,} fields, which is the limit. "
                "Write a line for each pair."
            )


def unclosed_quote(where: str) -> InputError:
    """Returns the error for a quote that is out of place, in a line such as `a.csv, line 7`."""
    return InputError(
        f"{where}: a quote is not closed at the end of its field, within the limit of "
        f'{LONGEST_LINE:,} characters. Quote the whole field, and write a quote inside it as "".'
    )


def find_delimiter(
    lines: list[str], score: Callable[[list[str], str], float], candidates: Sequence[str]
) -> str | None:
    """Returns the candidate that scores best, or `None` if none splits the lines.

    Args:
        lines: a sample.
        score: `evenness` for a table, or `presence` for lines that have all sorts of lengths.
        candidates: some of `DELIMITERS`, in their order.
    """
    lines = [line for line in lines if len(line) < MAX_FIELDS] or [
        line[:MAX_FIELDS] for line in lines[:1]
    ]
    scores = {delimiter: score(lines, delimiter) for delimiter in candidates}
    space_score = scores.pop(" ", 0)
    best = max(scores, key=scores.__getitem__)
    if space_score and space_score >= _SPACE_HANDICAP * scores[best]:
        return " "
    return best if scores[best] else None


def presence(lines: list[str], delimiter: str) -> int:
    """Returns the number of lines that hold the delimiter."""
    return sum(delimiter in line for line in lines)


def evenness(lines: list[str], delimiter: str, min_fields: int = 2) -> float:
    """Returns the share of rows of the commonest width; 0 if that is below `min_fields`."""
    if not presence(lines, delimiter):
        return 0.0
    quotings = [csv.QUOTE_MINIMAL, csv.QUOTE_NONE] if delimiter == "\t" else [csv.QUOTE_MINIMAL]
    widths = [usual_width(split_rows(lines, delimiter, quoting=each)[0]) for each in quotings]
    return max(share if width >= min_fields else 0.0 for width, share in widths)


def usual_width(rows: list[Row]) -> tuple[int, float]:
    """Returns the commonest number of fields, and the share of filled rows that have it."""
    widths = collections.Counter(len(fields) for _, fields in rows if "".join(fields).strip())
    commonest = max(widths, key=lambda width: (widths[width], width), default=0)
    return commonest, widths[commonest] / max(widths.total(), 1)
