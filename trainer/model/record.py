"""What a model keeps of the data that it was trained on."""

import dataclasses
import itertools
from typing import Self

import numpy as np

from trainer.counting import npy, paging
from trainer.counting.cells import in_whole_rows, make_events, renumbered
from trainer.counting.counts import Keys
from trainer.counting.history import Guests, of_events
from trainer.model.parts import Part


class _Lines(Part):
    """A private part that may hold a log's lines, in these fields."""

    is_private = True

    events: np.ndarray | None
    history: np.ndarray | None
    guest_steps: np.ndarray | None
    guest_keys: list[str] | None

    def steps(self) -> np.ndarray | None:
        """Its `history`. An older release stored none, so that of its log is made now."""
        if self.history is None and self.events is not None:
            return of_events(self.events)
        return self.history

    @property
    def guests(self) -> Guests | None:
        """The anonymous lines, if there are any."""
        if self.guest_steps is None or not self.guest_keys:
            return None
        return Guests(self.guest_steps, list(self.guest_keys))


@dataclasses.dataclass(frozen=True)
class Record(_Lines):
    """The data behind a table's model, for `update` and for baselines. Version 1 has none.

    Attributes:
        values: those of the cells that `seen` lists.
        events: a log's, as `trainer.counting.cells.make_events` orders them.
        test: the cells that were held out. A column past the model's is one that it lacks.
        tested: of a random hold-out, the lists of a model without it. A value is a rank.
        originals, inputs: those of the counts that it was trained on.
        is_trained: of a split table, whether training had each cell that `seen` lists.
        history: that of its counts. See `steps`.
        guest_steps, guest_keys: the fields of its counts' `guests`.
    """

    prefix = "record"

    values: np.ndarray
    events: np.ndarray | None = None
    test: np.ndarray | None = None
    tested: np.ndarray | None = None
    originals: np.ndarray | None = None
    inputs: np.ndarray | None = None
    is_trained: np.ndarray | None = None
    history: np.ndarray | None = None
    guest_steps: np.ndarray | None = None
    guest_keys: list[str] | None = None

    @property
    def is_dated(self) -> bool:
        """Like `Counts.is_dated`."""
        return self.events is not None

    @property
    def is_sequence(self) -> bool:
        """Like `Counts.is_sequence`."""
        return self.history is not None and not self.is_dated


@dataclasses.dataclass(frozen=True)
class Withheld(_Lines):
    """The last events of a log, on which its model was tested. An update learns from them.

    Attributes:
        events: with their rows and columns as positions in `row_keys` and `column_keys`.
        names: those of the columns; empty for one that has none.
        history: the same events as steps.
        guest_steps, guest_keys: the fields of the `guests`.
    """

    prefix = "withheld"

    events: np.ndarray
    row_keys: list[str]
    column_keys: list[str]
    names: list[str]
    history: np.ndarray | None = None
    guest_steps: np.ndarray | None = None
    guest_keys: list[str] | None = None

    @classmethod
    def of(cls, history: np.ndarray, rows: Keys, columns: Keys, guests: Guests | None) -> Self:
        """The events of a history, under those of these keys that they have."""
        is_used = {"row": np.zeros(len(rows), bool), "column": np.zeros(len(columns), bool)}
        for part in npy.in_parts(history):
            for side, marks in is_used.items():
                marks[part[side]] = True
        row_ids, column_ids = (np.cumsum(marks) - 1 for marks in is_used.values())
        history = paging.transformed(lambda part: renumbered(part, row_ids, column_ids), history)
        return cls(
            paging.joined(make_events(steps, steps["time"]) for steps in in_whole_rows(history)),
            list(itertools.compress(rows.keys, is_used["row"])),
            list(itertools.compress(columns.keys, is_used["column"])),
            list(itertools.compress(columns.names or [""] * len(columns), is_used["column"])),
            history,
            guest_steps=guests.steps if guests else None,
            guest_keys=guests.column_keys if guests else None,
        )


@dataclasses.dataclass(frozen=True)
class Strongest(Part):
    """A text's largest counts.

    Attributes:
        cells: those of the lower triangle whose counts are above the floor.
        floor: `[1]`.
    """

    prefix = "strongest"

    cells: np.ndarray
    floor: np.ndarray
