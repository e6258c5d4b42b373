"""Counts once the events that several exports of a log have."""

import dataclasses
import logging
from typing import NamedTuple

import numpy as np

from trainer.errors import InputError
from trainer.reading.table import DAY, Table
from trainer.reading.times import show_time

# Of the events that two exports could have in common on their common days, a repeat has nearly all
# alike. Two parts of a day have few alike: only what a row took twice, in the same quantity.
_ALIKE_IN_A_REPEAT = 0.8
_ALIKE_BY_CHANCE = 0.1
# Fewer events of one day may all be alike by chance.
_FEWEST_ALIKE = 3

logger = logging.getLogger(__name__)


class _Comparison(NamedTuple):
    """An export's events beside those of the exports before it, at the moments that both have.

    Attributes:
        earlier, later: `[events]` sizes of its events in each; 0 where the earlier lack one.
        earlier_events: how many events the earlier exports have at those moments.
        comparable: the most events that both could have, by their numbers at each moment.
    """

    earlier: np.ndarray
    later: np.ndarray
    earlier_events: int
    comparable: int


def without_repeats(log: Table, overlap: bool | None) -> Table:
    """A pair and moment that several of `log.files` have keeps the largest of their values.

    Purchases and returns are compared apart. Dates without a clock time do not identify an event,
    so there the exports must show that one repeats the other. If they do not, their values add up.

    Args:
        overlap: the user's word on whether the exports repeat each other, if any.
    """
    times, files = log.times, log.files
    if times is None or files is None or overlap is False or not len(times) or not np.ptp(files):
        return log
    times = _at_the_coarsest_clock(times, files)
    moments, moment_of_line = np.unique_inverse(times)
    lines = np.flatnonzero(_is_in_several_files(moment_of_line, files))
    if not len(lines):
        return log
    is_return = log.values[lines] < 0
    identities = np.column_stack([moment_of_line[lines], log.pair_codes()[lines], is_return])
    events, event_of_line = np.unique(identities, axis=0, return_inverse=True)
    event_of_line = event_of_line.ravel()  # NumPy 2.0.0 gives a column

    values = log.values.copy()
    known = np.zeros(len(events))  # the size of each event in the exports so far
    known_at_moment = np.zeros(len(moments), np.int64)
    repeats = 0
    export_starts = np.flatnonzero(np.diff(files[lines])) + 1
    for export, line_events in zip(
        np.split(lines, export_starts), np.split(event_of_line, export_starts), strict=True
    ):
        ids, firsts, inverse, _ = np.unique_all(line_events)
        sizes = np.bincount(inverse, abs(values[export]))
        earlier = known[ids]
        is_known = earlier > 0
        at = events[ids, 0]
        is_repeat = bool(is_known.any())
        if is_repeat and overlap is None and _lack_clock(moments[at[is_known]], moments):
            export_times = times[files == files[export[0]]]
            is_repeat = _repeats(_compare(earlier, sizes, at, known_at_moment), export_times)
        if is_repeat:
            # The first line of a known event takes what is new in it, and its others are dropped.
            sizes = np.maximum(sizes - earlier, 0) * ~np.isclose(sizes, earlier, 1e-9, 0)
            first_lines = export[firsts[is_known]]
            additions = np.copysign(sizes[is_known], values[first_lines])
            values[export[is_known[inverse]]] = 0
            values[first_lines] = additions
            repeats += int(is_known.sum())
        known[ids] += sizes
        np.add.at(known_at_moment, at[~is_known], 1)
    if repeats:
        logger.info("%s events are in an earlier export too, and count once.", f"{repeats:,}")
    return dataclasses.replace(log, values=values).only(values != 0)


def _at_the_coarsest_clock(times: np.ndarray, files: np.ndarray) -> np.ndarray:
    """The times in whole days, minutes or seconds, if some export has them only so."""
    starts = np.flatnonzero(np.diff(files, prepend=files[0] - 1))
    for unit in (DAY, 60, 1):
        if np.logical_and.reduceat(times % unit == 0, starts).any():
            return times // unit * unit
    return times


def _is_in_several_files(moment_of_line: np.ndarray, files: np.ndarray) -> np.ndarray:
    """`[lines]`: whether another file has a line of the same moment."""
    last_file = np.zeros(moment_of_line.max() + 1, files.dtype)
    np.maximum.at(last_file, moment_of_line, files)
    return np.isin(moment_of_line, moment_of_line[files < last_file[moment_of_line]])


def _lack_clock(shared: np.ndarray, moments: np.ndarray) -> bool:
    """Whether the `shared` moments are dates alone. In a time zone, those are not at 00:00 UTC."""
    if not (shared % DAY).any():
        return True
    times_of_day = np.unique(moments % DAY)
    return len(moments) > 7 and len(times_of_day) <= 2  # summer time makes the second


def _compare(
    earlier: np.ndarray, later: np.ndarray, at: np.ndarray, known_at_moment: np.ndarray
) -> _Comparison:
    moments, later_at_moment = np.unique_counts(at)
    earlier_at_moment = known_at_moment[moments]
    comparable = np.minimum(earlier_at_moment, later_at_moment).sum()
    return _Comparison(earlier, later, int(earlier_at_moment.sum()), int(comparable))


def _repeats(comparison: _Comparison, export_times: np.ndarray) -> bool:
    """Whether an export repeats the earlier ones' lines of their common days, or adds to them."""
    earlier, later, earlier_events, comparable = comparison
    alike = np.count_nonzero(np.isclose(earlier, later, 1e-9, 0))
    grown = np.count_nonzero((earlier > 0) & (later > earlier))
    could_hold_earlier = alike + grown >= _ALIKE_IN_A_REPEAT * earlier_events
    is_enough = alike >= _FEWEST_ALIKE or (alike > 0 and np.ptp(export_times) > 0)
    if is_enough and (could_hold_earlier or alike >= _ALIKE_IN_A_REPEAT * comparable):
        return True
    if alike <= _ALIKE_BY_CHANCE * comparable and not could_hold_earlier:
        return False
    raise InputError(
        f"Two exports have {np.count_nonzero(earlier):,} pairs on the same date, from "
        f"{show_time(export_times.min())} on, and no clock time tells whether those are the same "
        "events. Give --overlap to count them once, or --no-overlap to add them up."
    )
