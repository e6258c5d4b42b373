"""Adds a new table to an old one."""

import dataclasses
import itertools
import logging

import numpy as np

from trainer.counting.cells import codes_of, make_cells, make_events
from trainer.errors import InputError
from trainer.reading.table import Table

logger = logging.getLogger(__name__)


def joined(old: Table, new: Table) -> Table:
    """Both, under the old keys and then the new. A log's events are not counted twice."""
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
    """Exports often overlap, so a pair and moment that both have keeps its larger value."""
    late = old.only(old.times >= events["time"].min())
    assert late.times is not None
    had = make_cells(late.rows, late.columns, late.values)
    moments = [
        np.c_[codes_of(x), t.view(np.int64)]
        for x, t in ((had, late.times), (events, events["time"].copy()))
    ]
    places = np.unique(np.concatenate(moments), axis=0, return_inverse=True)[1].ravel()
    earlier = np.bincount(places[: len(had)], had["value"], len(places))[places[len(had) :]]
    events["value"] -= earlier
    if not (events["value"] > 0).any():
        raise InputError("The model has all these events already, so there is nothing to add.")
    if known := np.count_nonzero(earlier):
        message = "The model has %s of the events already. Each keeps the larger of its two values."
        logger.warning(message, f"{known:,}")
    return events[events["value"] > 0]
