"""Finds a corpus's periods: the values of a column, the spans between cuts, or the inputs."""

import itertools
import logging
import os
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from trainer.errors import InputError
from trainer.reading.cells import times
from trainer.reading.cells.missing import is_missing
from trainer.reading.report import shown
from trainer.reading.sources.files import suffix_of
from trainer.reading.sources.folders import files_in
from trainer.redaction import without_secrets
from trainer.store.paths import file_name
from trainer.usage.transcript import Calendar

# Each has a table as large as the model's own.
MAX_PERIODS = 100

_NUMBER = re.compile(r"[-+]?\d+(\.\d*)?")
_YEAR = re.compile(r"\d{4}")

logger = logging.getLogger(__name__)


def inputs_by_period(sources: Sequence[Any]) -> dict[str, Any]:
    """Returns each file or folder by its period's name. A folder alone stands for its content."""
    if not all(isinstance(source, str | os.PathLike) for source in sources):
        raise InputError("--periods files needs files. For a frame, name a column.")
    paths = [os.fspath(source).rstrip("/") for source in sources]
    if len(paths) == 1:
        paths = _entries(paths[0])
    if len(paths) < 2:
        raise InputError(
            "There is one input, and so only one period. Give a file or a folder for each."
        )
    _refuse_too_many(len(paths), "inputs", "Put each period's files in a folder.")
    for name_of in (_stem, file_name, without_secrets):  # the shortest names that differ
        paths_by_name = {name_of(path): path for path in paths}
        if len(paths_by_name) == len(paths):
            return paths_by_name
    raise InputError("An input is given twice. Give each period once.")


def of_values(values: list[str], column: str, order: str | None) -> tuple[Calendar, np.ndarray]:
    """Makes a period of each value of a column. Numbers and dates are put in order.

    Args:
        values: the column's distinct values, none of them empty.
        column: its name, for messages.
        order: the `--date-order`, if one was given.

    Returns:
        The periods, and the `[values]` position of each value's period.
    """
    _refuse_single(values, column)
    _refuse_too_many(
        len(values), f"values of {column!r}", "Group numbers or dates with --cuts A,B."
    )
    missing = [value for value in values if is_missing(value)]
    if missing and all(value[0].isdecimal() for value in values if value not in missing):
        raise InputError(
            f"The column {column!r} holds {shown(missing[0])} among its numbers or dates. "
            "Fill those cells in, or empty them and give --skip-bad-rows."
        )
    if all(map(_is_number, values)):
        return _in_order(values, np.array(values, float), column)
    readings = _read_dates(values)
    if _is_date(readings).all():
        seconds, _ = _settle_dates(readings, order, column)
        return _in_order(values, seconds, column)
    if all(value[0].isdecimal() for value in values):  # 1990s, or 2020-Q1
        ranked = sorted(range(len(values)), key=lambda index: _natural_key(values[index]))
        return _in_order(values, np.argsort(ranked), column)
    logger.info("The values of %r are neither numbers nor dates, and so have no order.", column)
    return Calendar(values, False), np.arange(len(values))


def of_spans(
    values: list[str], cuts: list[str], column: str, order: str | None, where: Callable[[int], str]
) -> tuple[Calendar, np.ndarray]:
    """As `of_values`, but the periods are the spans before, between and after some cuts.

    Args:
        cuts: rising numbers or dates, as the user typed them. Each belongs to the later span.
        where: says where the value at an index first stands.
    """
    cut_is_date = _is_date(_read_dates(cuts))
    has_date_cut = any(
        is_date and not _is_number(cut) for cut, is_date in zip(cuts, cut_is_date, strict=True)
    )
    has_dates = has_date_cut or not all(map(_is_number, values))
    if has_dates:
        readings = _read_dates(values)
        _refuse_non_dates(values, readings, column, where)
        points, order = _settle_dates(readings, order, column)
    else:
        points = np.array(values, float)

    edges = [read_point(cut, has_dates, order, "--cuts") for cut in cuts]
    if any(later <= earlier for earlier, later in itertools.pairwise(edges)):
        raise InputError(f"--cuts must rise, and are {','.join(cuts)}. Give each once, in order.")
    names = [f"{start}..{end}" for start, end in itertools.pairwise(["", *cuts, ""])]
    periods = np.searchsorted(edges, points, "right")
    sizes = np.bincount(periods, minlength=len(names))
    if not sizes.all():
        raise InputError(
            f"The period {names[sizes.argmin()]} has no text: {column!r} runs from "
            f"{values[points.argmin()]} to {values[points.argmax()]}. Move or drop a cut."
        )
    return Calendar(names, True, period_cuts=edges, period_dates=has_dates), periods


def read_point(text: str, is_date: bool, order: str | None, flag: str) -> float:
    """Reads a number, or a date as seconds. A year or a month stands for its first day.

    Args:
        text: what the user typed.
        is_date: whether the periods are cut at dates.
        order: that of the corpus's dates, if it has one.
        flag: the option that it was typed after, for messages.
    """
    if is_date:
        return times.read_moment(_first_day(text), order, flag)
    if not _is_number(text):
        raise InputError(f"{flag} {text!r} is not a number.")
    return float(text)


def _entries(path: str) -> list[str]:
    """The files and folders directly in a folder, or else the path alone."""
    files = files_in(path)
    if files == [path] or not files[0].startswith(f"{path}/"):  # a file, or a pattern
        return files
    names = {file.removeprefix(f"{path}/").partition("/")[0] for file in files}
    return [f"{path}/{name}" for name in sorted(names, key=_natural_key)]


def _in_order(values: list[str], points: np.ndarray, column: str) -> tuple[Calendar, np.ndarray]:
    """Two spellings of one point, such as 1990 and 1990.0, are one period."""
    _, first_indices, periods = np.unique(points, return_index=True, return_inverse=True)
    names = [values[index] for index in first_indices]
    _refuse_single(names, column)
    return Calendar(names, True), periods


def _is_number(text: str) -> bool:
    return _NUMBER.fullmatch(text) is not None


def _read_dates(values: list[str]) -> np.ndarray:
    return times.read_times(pa.array(map(_first_day, values), pa.string()))


def _is_date(readings: np.ndarray) -> np.ndarray:
    """The `[values]` mask of those that are a date in some order."""
    return ~np.isnan(readings).all(axis=1)


def _settle_dates(
    readings: np.ndarray, order: str | None, column: str
) -> tuple[np.ndarray, str | None]:
    seconds, order = times.settle_order([readings], order, f"the column {column!r}")
    first = times.show_time(seconds.min())
    last = times.show_time(seconds.max())
    logger.info("The dates of %r run from %s to %s.", column, first, last)
    return seconds, order


def _first_day(text: str) -> str:
    """Completes a year to a date. Other text stays as it is."""
    return f"{text}-01-01" if _YEAR.fullmatch(text) else text


def _refuse_non_dates(
    values: list[str], readings: np.ndarray, column: str, where: Callable[[int], str]
) -> None:
    non_dates = np.flatnonzero(~_is_date(readings)).tolist()
    if not non_dates:
        return
    # Among numbers, blame a word: it is why they were taken for dates.
    words = [index for index in non_dates if not _is_number(values[index])]
    index = (words or non_dates)[0]
    expected = "a date or a number" if words else "a date"
    raise InputError(
        f"{where(index)}: {shown(values[index])} in the column {column!r} is not {expected}. "
        "Write it as 2024-01-31 or 2024."
    )


def _refuse_single(values: list[str], column: str) -> None:
    if len(values) < 2:
        raise InputError(
            f"The column {column!r} holds only {shown(values[0])}, so there is only one period. "
            "Name another column."
        )


def _refuse_too_many(count: int, noun: str, remedy: str) -> None:
    if count > MAX_PERIODS:
        raise InputError(f"There are {count:,} {noun}, and {MAX_PERIODS} periods at most. {remedy}")


def _stem(path: str) -> str:
    """A folder's name, or a file's without its suffix and any compression."""
    name = file_name(path)
    suffix = suffix_of(name) or os.path.splitext(name)[1]
    if not suffix or os.path.isdir(path):
        return name
    return name[: name.lower().rindex(suffix.lower())]


def _natural_key(name: str) -> list[Any]:
    """A sort key by which 9 comes before 10."""
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", name)]
