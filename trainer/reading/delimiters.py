"""Finds what separates the fields of a text file, from a sample of its lines."""

import collections
from collections.abc import Callable, Sequence

from trainer.reading.cells import count_filled
from trainer.reading.splitting import Dialect, Row, SplitError, split_rows

# Of two that score the same, the earlier wins. `::` is MovieLens's.
DELIMITERS = ("\t", "::", ";", ",", "|", " ")
# Names hold spaces too, so a space must score this many times as high as any other delimiter.
_SPACE_HANDICAP = 10

Score = Callable[[list[str], str], float]
"""Says how well a delimiter suits some lines; 0 if not at all."""


def find_delimiter(
    lines: list[str], score: Score, candidates: Sequence[str] = DELIMITERS
) -> str | None:
    """Returns the candidate that scores best, or `None` if none splits the lines.

    Args:
        lines: the sample.
        score: `evenness` for a table, or `presence` for lines that have all sorts of lengths.
        candidates: some of `DELIMITERS`, in their order.
    """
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
    dialects = [Dialect(delimiter)]
    if delimiter == "\t":  # often written with no quoting at all
        dialects.append(Dialect(delimiter, quoted=False))
    best_share = 0.0
    for dialect in dialects:
        try:
            width, share = usual_width(split_rows(lines, dialect))
        except SplitError:  # a field too long to be one
            continue
        if width >= min_fields:
            best_share = max(best_share, share)
    return best_share


def usual_width(rows: list[Row]) -> tuple[int, float]:
    """Returns the commonest number of fields, and the share of filled rows that have it."""
    widths = collections.Counter(len(fields) for _, fields in rows if count_filled(fields))
    if not widths:
        return 0, 0.0
    commonest = max(widths, key=lambda width: (widths[width], width))
    return commonest, widths[commonest] / widths.total()
