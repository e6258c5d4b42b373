"""Says what was read. A misreading that no check has foreseen often shows in these figures."""

import logging
from typing import NamedTuple

import numpy as np

from trainer.counting.cells import Array
from trainer.counting.tables.lines import TableLines
from trainer.reading.cells.times import show_time
from trainer.reading.report import shown

# A key is named if it has this share of the lines, this many times the mean of the other keys, and
# enough lines for that to mean something. None of these is fitted to a table.
_OUTSIZED_SHARE = 0.05
_OUTSIZED_RATIO = 5
_FEWEST_LINES = 20
# A table with more distinct values than this is on no scale of ratings.
_MOST_LINE_VALUES = 101
_FIRST_LINES = 10_000
_LABEL = "Checking the lines"

logger = logging.getLogger(__name__)


class _Summary(NamedTuple):
    """Of one piece.

    Attributes:
        values, times: `[2]`, the least and the greatest; empty for a piece without lines.
        row_lines, column_lines: `[keys]` numbers of lines.
    """

    values: Array
    times: Array
    row_lines: Array
    column_lines: Array


def say_what_was_read(table: TableLines) -> None:
    """Logs the span of time, the range of values, and any key with an outsized share of lines."""
    values, times = [], []
    row_lines, column_lines = np.zeros(table.shape[0], int), np.zeros(table.shape[1], int)
    for summary in table.lines.map(_LABEL, _summarize, table.shape):
        values += list(summary.values)
        times += list(summary.times)
        row_lines += summary.row_lines
        column_lines += summary.column_lines

    low, high = (f"{value:,.10g}" for value in (min(values), max(values)))
    said = f"All values are {low}." if low == high else f"The values run from {low} to {high}."
    if table.is_dated:
        said = f"The log runs from {show_time(min(times))} to {show_time(max(times))}. {said}"
    logger.info("%s", said)
    _name_if_outsized("row", table.row_keys, row_lines)
    _name_if_outsized("column", table.column_keys, column_lines)


def line_values(table: TableLines) -> Array:
    """See `Counts.line_values`."""
    histograms = list(table.lines.map(_LABEL, _histogram))
    if table.zeros:
        histograms.append(np.array([[0], [table.zeros]]))
    all_values, all_counts = np.hstack(histograms)
    values, inverse = np.unique(all_values, return_inverse=True)
    if np.count_nonzero(values) > _MOST_LINE_VALUES:
        return np.empty((2, 0))
    return np.array([values, np.bincount(inverse, all_counts)])


def _summarize(lines: Array, shape: tuple[int, int]) -> _Summary:
    return _Summary(
        _ends(lines["value"]),
        _ends(lines["time"]),
        np.bincount(lines["row"], minlength=shape[0]),
        np.bincount(lines["column"], minlength=shape[1]),
    )


def _ends(values: Array) -> Array:
    return np.array([values.min(), values.max()]) if len(values) else values


def _name_if_outsized(side: str, keys: list[str], lines: Array) -> None:
    most, total = lines.max(), lines.sum()
    if len(keys) == 1 or most < max(_FEWEST_LINES, _OUTSIZED_SHARE * total):
        return
    if most >= _OUTSIZED_RATIO * (total - most) / (len(keys) - 1):
        logger.info(
            "The %s %s alone has %s of the lines. If it only stands for an unknown one, empty "
            "those fields and give --skip-bad-rows.",
            side,
            shown(keys[lines.argmax()]),
            f"{most / total:.0%}",
        )


def _histogram(lines: Array) -> Array:
    """`[2, values]`: the distinct values and their numbers of lines, or else just too many."""
    for some in (lines[:_FIRST_LINES], lines):  # the first is a quick way out
        values, counts = np.unique(some["value"], return_counts=True)
        if len(values) > _MOST_LINE_VALUES:
            break
    return np.array([values, counts])[:, : _MOST_LINE_VALUES + 1]
