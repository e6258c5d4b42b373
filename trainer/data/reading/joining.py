"""Adds a new table to an old one."""

import dataclasses
import itertools
import logging

import numpy as np

from trainer.data.cells import EVENT, make_cells, make_events
from trainer.data.reading.table import Table
from trainer.errors import InputError

logger = logging.getLogger(__name__)


def joined(old: Table, new: Table) -> Table:
    """Both, under the old keys and then the new. A log's events that `old` has are left out.

    `old` is in the order of `make_events`, if it has times.
    """
    (row_keys, rows), (column_keys, columns) = (
        _extended(*keys)
        for keys in ((old.row_keys, new.row_keys), (old.column_keys, new.column_keys))
    )
    added, times = make_cells(rows[new.rows], columns[new.columns], new.values), None
    if old.times is not None and new.times is not None:
        added = _unseen(make_events(added, new.times), old)
        times = np.concatenate([old.times, added["time"]])
    return dataclasses.replace(
        new,
        row_keys=row_keys,
        column_keys=column_keys,
        rows=np.concatenate([old.rows, added["row"]]),
        columns=np.concatenate([old.columns, added["column"]]),
        values=np.concatenate([old.values, added["value"]]),
        times=times,
    )


def _extended(old: list[str], new: list[str]) -> tuple[list[str], np.ndarray]:
    """All the keys, and the position of each new one."""
    positions = dict(zip(dict.fromkeys([*old, *new]), itertools.count()))
    return list(positions), np.array([positions[key] for key in new], np.int32)


def _unseen(events: np.ndarray, old: Table) -> np.ndarray:
    """Exports of a log often overlap. The same pair, moment and value is the same event."""
    late = old.only(old.times >= events["time"].min())
    assert late.times is not None
    known = np.rec.fromarrays([late.rows, late.columns, late.values, late.times], dtype=EVENT)
    whole = np.dtype((np.void, EVENT.itemsize))
    is_known = np.isin(events.view(whole), np.asarray(known).view(whole))
    if is_known.all():
        raise InputError("The model has all these events already, so there is nothing to add.")
    if is_known.any():
        logger.warning(
            "%s events are left out, as the model has them already.", f"{is_known.sum():,}"
        )
    return events[~is_known]
