"""The order of a table's lines: what each row did, oldest first.

A log and a table of sequences have a history, which is an array of `STEP` in the order of
`oldest_first`. The lines of a log that have a session but no row are its `Guests`.
"""

import dataclasses
import itertools

import numpy as np

from trainer.counting import paging
from trainer.counting.cells import EVENT, Array, in_whole_rows

STEP = np.dtype([*EVENT.descr, ("session", "<i8"), ("position", "<i8")])
"""One line of a table. Unlike an event, it is not merged with its repeats.

The `time` of a sequence is 0. The `session` is a hash of its identifier, or 0 for none, and several
rows may share it. The `position` is the line's place among all that were read, from 1. It is 0 for
the events of an older release, which have no order within a moment.
"""

# An identifier may be used again, so a guest's session ends at a pause of so many seconds.
_LONGEST_PAUSE = 86400.0


@dataclasses.dataclass(frozen=True)
class Guests:
    """The anonymous lines of a log. They have their own keys, as they are in none of its cells.

    Attributes:
        steps: a history, whose rows are the low bits of the sessions.
        column_keys: the identifiers in which the steps' columns are positions.
    """

    steps: Array
    column_keys: list[str]

    def only(self, is_kept: Array) -> "Guests":
        """The steps that a `[steps]` mask keeps, without the keys that only the others have."""
        steps = paging.joined(part[is_kept[run]] for run, part in paging.in_slices(self.steps))
        is_used = paging.bincount(steps["column"], len(self.column_keys)) > 0
        new_ids = np.cumsum(is_used) - 1
        for _, part in paging.in_slices(steps):
            part["column"] = new_ids[part["column"]]
        return Guests(steps, list(itertools.compress(self.column_keys, is_used)))

    def visits(self, column_ids: Array) -> Array:
        """A history whose rows are the visits, numbered from 0.

        Args:
            column_ids: `[column_keys]` positions among other keys; -1 leaves a column out.
        """
        builder = paging.ArrayBuilder()
        builder.append(np.empty(0, STEP))
        count = 0
        for part in in_whole_rows(self.steps):
            steps = part.compress(column_ids[part["column"]] >= 0)
            is_first = np.diff(steps["session"], prepend=0) != 0
            is_first |= np.diff(steps["time"], prepend=-np.inf) > _LONGEST_PAUSE
            steps["row"] = count + np.cumsum(is_first) - 1
            steps["column"] = column_ids[steps["column"]]
            count += int(is_first.sum())
            builder.append(steps)
        return builder.build()


def oldest_first(lines: Array) -> Array:
    """The positions that sort steps by row, by time, and then as they were read."""
    # Steps without a position go by their columns, so that no result depends on how they came.
    ranks = np.where(lines["position"] > 0, lines["position"], lines["column"] - np.int64(2**31))
    order = np.argsort(ranks, kind="stable")
    order = order[np.argsort(lines["time"][order], kind="stable")]
    by_row = np.sort(lines["row"][order].astype(np.int64) << 32 | np.arange(len(order)))
    return order[by_row & 0xFFFFFFFF]


def as_history(records: Array) -> Array:
    """Sorts events, or records with more fields, into an array of `STEP`."""
    steps = np.zeros(len(records), STEP)
    for field in set(STEP.names or ()) & set(records.dtype.names or ()):
        steps[field] = records[field]
    return steps.take(oldest_first(steps))


def of_events(events: Array) -> Array:
    """The history of a log that was stored without one. It has no order within a moment."""
    return paging.joined(map(as_history, in_whole_rows(events)))


def of_lines(
    rows: Array,
    columns: Array,
    values: Array,
    times: Array | None = None,
    sessions: Array | None = None,
) -> Array:
    """The history of some `[lines]` arrays, which are in the order of their file."""
    steps = np.zeros(len(rows), STEP)
    steps["row"], steps["column"], steps["value"] = rows, columns, values
    steps["time"] = 0 if times is None else times
    steps["session"] = 0 if sessions is None else sessions
    steps["position"] = np.arange(1, len(steps) + 1)
    return steps.take(oldest_first(steps))
