"""Puts a history's steps in the order in which they happened, and divides them into visits."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Literal, Self

import numpy as np

LineOrder = Literal["as read", "reversed", "none"]
"""What the places of lines in their file say of the order of one moment's events."""

# Without a session, a pause of more than so many seconds ends a visit, as in web analytics.
_LONGEST_PAUSE = 1800.0
# The odd number nearest to 2⁶⁴ over the golden ratio, whose multiples are spread evenly.
_SCRAMBLER = np.uint64(0x9E3779B97F4A7C15)


@dataclasses.dataclass(frozen=True)
class Sequences:
    """Some rows' `n` events. A row's are contiguous and oldest first, and so are a visit's.

    Attributes:
        columns, times: `[n]`. The times of a table of sequences are all 0.
        opens_row, opens_visit: `[n]`, whether each event is the first of its row, or of its visit.
        opens_moment: `[n]`, false for an event that has no order with the one before it.
    """

    columns: np.ndarray
    times: np.ndarray
    opens_row: np.ndarray
    opens_visit: np.ndarray
    opens_moment: np.ndarray

    @classmethod
    def of(cls, history: np.ndarray, line_order: LineOrder) -> Self:
        """The steps of a history, each of which becomes an event."""
        return cls.of_arranged(history.take(arrangement(history, line_order)), line_order)

    @classmethod
    def of_arranged(cls, steps: np.ndarray, line_order: LineOrder) -> Self:
        """The same for steps that are in their `arrangement` already."""
        times, sessions = steps["time"].copy(), steps["session"]
        opens_row = _changes(steps["row"])
        follows_pause = np.diff(times, prepend=times[:1]) > _LONGEST_PAUSE
        opens_visit = opens_row | _changes(sessions) | (follows_pause & (sessions == 0))
        opens_moment = opens_visit | _changes(times) | _has_place(steps, line_order)
        return cls(steps["column"].copy(), times, opens_row, opens_visit, opens_moment)

    @classmethod
    def of_visit(cls, columns: np.ndarray) -> Self:
        """One row with one visit, which had these columns in this order."""
        places = np.arange(len(columns))
        return cls(columns, np.zeros(len(columns)), places == 0, places == 0, places >= 0)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """The rows of each part in turn."""
        names = [field.name for field in dataclasses.fields(cls)]
        return cls(*(np.concatenate([getattr(part, name) for part in parts]) for name in names))

    def __len__(self) -> int:
        return len(self.columns)

    @functools.cached_property
    def rows(self) -> np.ndarray:
        """`[n]`: each event's row, counted from 0 among these."""
        return np.cumsum(self.opens_row, dtype=np.int32) - 1

    @functools.cached_property
    def visits(self) -> np.ndarray:
        """`[n]`: each event's visit, counted from 0."""
        return np.cumsum(self.opens_visit, dtype=np.int32) - 1

    @functools.cached_property
    def row_starts(self) -> np.ndarray:
        """`[rows + 1]`: the offsets at which the rows begin."""
        return np.append(np.flatnonzero(self.opens_row), len(self))

    @property
    def is_dated(self) -> bool:
        """Whether the events have times."""
        return bool(self.times.any())

    def only(self, is_kept: np.ndarray) -> Self:
        """The events that an `[n]` mask keeps, in the same rows, visits and moments."""
        marks = self.opens_row, self.opens_visit, self.opens_moment
        kept_marks = (_changes(np.cumsum(opens)[is_kept]) for opens in marks)
        return type(self)(self.columns[is_kept], self.times[is_kept], *kept_marks)

    def by_visit(self) -> Self:
        """The same events, with each visit as a row of its own."""
        return dataclasses.replace(self, opens_row=self.opens_visit)

    def is_repeat(self, groups: np.ndarray) -> np.ndarray:
        """`[n]`: whether each event's column came earlier in its group, of `rows` or `visits`."""
        _, firsts = np.unique(groups.astype(np.int64) << 32 | self.columns, return_index=True)
        is_repeat = np.ones(len(self), bool)
        is_repeat[firsts] = False
        return is_repeat


def arrangement(history: np.ndarray, line_order: LineOrder) -> np.ndarray:
    """The positions that put a history's steps in the order of `Sequences`.

    Events that have no order are shuffled, so that nothing is learned from how they were stored.
    A row's sessions may interleave: each is kept together, and the one that ended last comes last.
    """
    order = np.arange(len(history))
    has_place = _has_place(history, line_order)
    if line_order != "as read" or not has_place.all():
        moments = np.cumsum(_changes(history["row"]) | _changes(history["time"]))
        places = -history["position"] if line_order == "reversed" else history["position"]
        order = np.lexsort((_scrambled(history), places * has_place, moments))

    sessions = history["session"][order]
    if sessions.any():
        _, groups = np.unique_inverse(sessions ^ history["row"][order])
        ends = np.zeros(len(order), int)
        places = np.arange(len(order))
        np.maximum.at(ends, groups, places)
        ends = np.where(sessions == 0, places, ends[groups])
        order = order[np.lexsort((ends, history["row"][order]))]
    return order


def _has_place(steps: np.ndarray, line_order: LineOrder) -> np.ndarray:
    """`[steps]`: whether each has an order among the others of its moment."""
    return (steps["position"] > 0) & (line_order != "none")


def _changes(values: np.ndarray) -> np.ndarray:
    """Whether each value differs from the one before it. The first does."""
    differs = np.ones(len(values), bool)
    differs[1:] = values[1:] != values[:-1]
    return differs


def _scrambled(steps: np.ndarray) -> np.ndarray:
    """A hash of each step's row, time and column."""
    hashes = np.zeros(len(steps), np.uint64)
    for field in ("row", "time", "column"):
        hashes = (hashes + steps[field].astype(np.int64).view(np.uint64)) * _SCRAMBLER
        hashes ^= hashes >> np.uint64(32)
    return hashes * _SCRAMBLER
