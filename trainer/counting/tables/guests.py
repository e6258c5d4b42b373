"""A log's lines that have a session but no row, while they are counted.

They are kept apart, so that they change none of the log's cells, keys or dates.
"""

import dataclasses
import itertools
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np

from trainer import store
from trainer.counting import npy
from trainer.counting.cells import Array
from trainer.counting.counts import GUEST_KEYS, GUESTS
from trainer.counting.history import STEP, Guests, as_history
from trainer.counting.tables.pieces import Pieces, Space, as_lines, moved, rows_of


@dataclasses.dataclass(frozen=True)
class GuestLines:
    """`Guests`, in pieces and in any order."""

    column_keys: list[str]
    lines: Pieces

    @classmethod
    def of(cls, guests: Guests | None, space: Space) -> "GuestLines | None":
        """Those that have been stored, if there are any."""
        if guests is None or not len(guests.steps):
            return None
        lines = Pieces.of(map(as_lines, npy.in_parts(guests.steps)), space)
        return cls(list(guests.column_keys), lines)

    def respelled(self, column_keys: Sequence[str]) -> "GuestLines":
        """With these keys in place of its own. Equal ones become one."""
        return self._under(sorted(set(column_keys)), column_keys)

    def moved(self, exports: int, positions: int) -> "GuestLines":
        """See `pieces.moved`."""
        lines = self.lines.changed(moved, exports=exports, positions=positions)
        return GuestLines(self.column_keys, lines)

    def __add__(self, later: "GuestLines") -> "GuestLines":
        keys = sorted(set(itertools.chain(self.column_keys, later.column_keys)))
        first, second = (each._under(keys, each.column_keys) for each in (self, later))
        return GuestLines(keys, first.lines + second.lines)

    def without(self, sessions: Collection[int], columns: Collection[str]) -> "GuestLines | None":
        """Those of other sessions and other columns, under the keys that they have, if any."""
        lines = self.lines.rewritten(
            "Forgetting",
            _of_others,
            sessions=np.fromiter(sessions, np.int64),
            is_column_kept=np.array([key not in columns for key in self.column_keys]),
        )
        is_used = np.zeros(len(self.column_keys), bool)
        for piece in lines.read("Forgetting"):
            is_used[piece["column"]] = True
        keys = list(itertools.compress(self.column_keys, is_used))
        lines = lines.changed(_with_columns, ids=np.cumsum(is_used) - 1)
        return GuestLines(keys, lines) if keys else None

    def write(self, folder: Path) -> None:
        """Stores them in a folder of counts, without returns and what an earlier export has."""
        ordered = self.lines.in_order("Sorting the visits", _as_steps, rows_of)
        with npy.appending(folder / GUESTS, STEP) as append:
            for steps in ordered.read("Writing the visits"):
                append(steps)
        store.write_keys(folder / GUEST_KEYS, self.column_keys)

    def _under(self, keys: list[str], own_keys: Sequence[str]) -> "GuestLines":
        positions = {key: position for position, key in enumerate(keys)}
        ids = np.array([positions[key] for key in own_keys], np.int32)
        return GuestLines(keys, self.lines.changed(_with_columns, ids=ids))


def of_both(first: GuestLines | None, second: GuestLines | None) -> GuestLines | None:
    """The guests of two logs, of which either may have none."""
    return first + second if first and second else first or second


def _with_columns(lines: Array, ids: Array) -> Array:
    lines = lines.copy()
    lines["column"] = ids[lines["column"]]
    return lines


def _of_others(lines: Array, sessions: Array, is_column_kept: Array) -> Array:
    return lines.compress(is_column_kept[lines["column"]] & ~np.isin(lines["session"], sessions))


def _as_steps(lines: Array) -> Array:
    """A session's lines of one column and moment are taken from the first export that has any."""
    lines = lines.compress(lines["value"] > 0)
    if len(lines) and np.ptp(lines["export"]):
        lines = lines.take(np.argsort(lines["export"], kind="stable"))
        _, firsts, events, _ = np.unique_all(lines[["session", "column", "time"]])
        lines = lines.compress(lines["export"] == lines["export"][firsts][events])
    return as_history(lines)
