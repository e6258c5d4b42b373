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
from trainer.reading import times
from trainer.reading.files import suffix_of
from trainer.reading.folders import files_in
from trainer.reading.report import shown
from trainer.usage.transcript import Calendar

# Each has a table as large as the model's own.
MOST_PERIODS = 100

_NUMBER = re.compile(r"[-+]?\d+(\.\d*)?")
_YEAR_OR_MONTH = re.compile(r"(\d{4})(?:[-/](\d\d?))?")
_MONTH_FIRST = re.compile(r"(?:(\d\d?)[-/.]|([A-Za-z]{3,9})\.?[- ])(\d{4})")
_MISSING = {"na", "n/a", "#n/a", "nan", "nat", "null", "none", "?", "-"}

logger = logging.getLogger(__name__)


def inputs_by_period(sources: Sequence[Any]) -> dict[str, Any]:
    """Each file or folder by its name. One folder alone stands for what is in it."""
    if not all(isinstance(source, str | os.PathLike) for source in sources):
        raise InputError("--periods files needs files. For a frame, name a column.")
    paths = [os.fspath(source).rstrip("/") for source in sources]
    if len(paths) == 1 and (names := files_in(paths[0])) != paths:
        inside = {name[len(paths[0]) + 1 :].partition("/")[0] for name in names}
        paths = [f"{paths[0]}/{name}" for name in sorted(inside, key=_naturally)]
    if len(paths) < 2:
        raise InputError(
            "There is one input, and so only one period. Give a file or a folder for each."
        )
    _check_few(len(paths), "inputs", "Put each period's files in a folder.")
    for naming in (_stem, os.path.basename, str):
        if len(named := {naming(path): path for path in paths}) == len(paths):
            return named
    raise InputError("An input is given twice. Give each period once.")


def of_values(values: list[str], column: str, order: str | None) -> tuple[Calendar, np.ndarray]:
    """A period for each of a column's distinct values, and each value's period."""
    _check_several(values, column)
    _check_few(len(values), f"values of {column!r}", "Group numbers or dates with --cuts A,B.")
    missing = [value for value in values if value.lower() in _MISSING]
    if missing and all(value[0].isdecimal() for value in values if value not in missing):
        raise InputError(
            f"The column {column!r} holds {shown(missing[0])} among its numbers or dates. "
            "Fill those cells in, or empty them and give --skip-bad-rows."
        )
    if all(map(_NUMBER.fullmatch, values)):
        return _in_order(values, np.array(values, float), column)
    if not np.isnan(found := _read_dates(values)).all(axis=1).any():
        return _in_order(values, _settle(found, order, column)[0], column)
    if all(value[0].isdecimal() for value in values):  # 1990s, or 2020-Q1
        places = sorted(range(len(values)), key=lambda at: _naturally(values[at]))
        return _in_order(values, np.argsort(places), column)
    logger.info("The values of %r are neither numbers nor dates, and so have no order.", column)
    return Calendar(values, False), np.arange(len(values))


def _in_order(values: list[str], points: np.ndarray, column: str) -> tuple[Calendar, np.ndarray]:
    """Two spellings of one point, such as 1990 and 1990.0, are one period."""
    _, firsts, periods = np.unique(points, return_index=True, return_inverse=True)
    _check_several([values[at] for at in firsts], column)
    return Calendar([values[at] for at in firsts], True), periods


def _check_several(values: list[str], column: str) -> None:
    if len(values) < 2:
        raise InputError(
            f"The column {column!r} holds only {shown(values[0])}, so there is only one period. "
            "Name another column."
        )


def _settle(found: np.ndarray, order: str | None, column: str) -> tuple[np.ndarray, str | None]:
    points, order = times.settle([found], order, f"the column {column!r}")
    ends = map(times.show_time, (points.min(), points.max()))
    logger.info("The dates of %r run from %s to %s.", column, *ends)
    return points, order


def of_spans(
    values: list[str], cuts: list[str], column: str, order: str | None, where: Callable[[int], str]
) -> tuple[Calendar, np.ndarray]:
    """The same for the spans between `cuts`. `where` says where a value first stands."""
    is_number = [bool(_NUMBER.fullmatch(value)) for value in values]
    is_date = ~np.isnan(_read_dates(cuts)).all(axis=1)
    has_dates = not all(is_number) or any(is_date & [not _NUMBER.fullmatch(cut) for cut in cuts])
    if has_dates:
        if (bad := np.isnan(found := _read_dates(values)).all(axis=1)).any():
            at = int(np.argmax(bad * (2 - np.array(is_number))))  # among numbers, blame a word
            raise InputError(
                f"{where(at)}: {shown(values[at])} in the column {column!r} is not a date"
                f"{'' if is_number[at] else ' or a number'}. Write it as 2024-01-31 or 2024."
            )
        points, order = _settle(found, order, column)
    else:
        points = np.array(values, float)
    edges = [read_point(cut, has_dates, order, "--cuts") for cut in cuts]
    if any(later <= earlier for earlier, later in itertools.pairwise(edges)):
        raise InputError(f"--cuts must rise, and are {','.join(cuts)}. Give each once, in order.")
    names = [f"{start}..{end}" for start, end in itertools.pairwise(["", *cuts, ""])]
    periods = np.searchsorted(edges, points, "right")
    for empty in np.flatnonzero(np.bincount(periods, minlength=len(names)) == 0):
        raise InputError(
            f"The period {names[empty]} has no text: {column!r} runs from "
            f"{values[points.argmin()]} to {values[points.argmax()]}. Move or drop a cut."
        )
    return Calendar(names, True, period_cuts=edges, period_dates=has_dates), periods


def read_point(text: str, is_date: bool, order: str | None, flag: str) -> float:
    """A number or a date that the user typed. A year or a month stands for its first day."""
    if is_date:
        return times.read_moment(_whole_date(text), order, flag)
    if not _NUMBER.fullmatch(text):
        raise InputError(f"{flag} {text!r} is not a number.")
    return float(text)


def _read_dates(values: list[str]) -> np.ndarray:
    return times.read_times(pa.array(map(_whole_date, values), pa.string()))


def _whole_date(text: str) -> str:
    if month := _MONTH_FIRST.fullmatch(text):
        return f"{month[3]}-{month[1] or month[2]}-01"
    short = _YEAR_OR_MONTH.fullmatch(text)
    return f"{short[1]}-{int(short[2] or 1):02}-01" if short else text


def _check_few(count: int, noun: str, remedy: str) -> None:
    if count > MOST_PERIODS:
        raise InputError(
            f"There are {count:,} {noun}, and {MOST_PERIODS} periods at most. {remedy}"
        )


def _stem(path: str) -> str:
    name = os.path.basename(path)
    ending = suffix_of(name) or os.path.splitext(name)[1]
    return (
        name[: name.lower().rindex(ending.lower())] if ending and not os.path.isdir(path) else name
    )


def _naturally(name: str) -> list[Any]:
    """A key by which 9 comes before 10."""
    return [int(part) if at % 2 else part for at, part in enumerate(re.split(r"(\d+)", name))]
