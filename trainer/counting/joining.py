"""Adds a new table to an old one."""

import dataclasses
import logging

import numpy as np

from trainer.counting.cells import codes_of, make_cells, make_events
from trainer.errors import InputError
from trainer.reading.table import Table

logger = logging.getLogger(__name__)


def joined(old: Table, new: Table) -> Table:
    """Both tables, under the old keys and then the new. A log's events are not counted twice."""
    row_keys, row_ids = _extended(old.row_keys, new.row_keys)
    column_keys, column_ids = _extended(old.column_keys, new.column_keys)
    added = make_cells(row_ids[new.rows], column_ids[new.columns], new.values)
    times = None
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
    keys = list(dict.fromkeys([*old, *new]))
    positions = {key: position for position, key in enumerate(keys)}
    return keys, np.array([positions[key] for key in new], np.int32)


def _unseen(events: np.ndarray, old: Table) -> np.ndarray:
    """Exports often overlap, so a pair and moment that both have keeps its larger value."""
    old_values = _values_in(old, events)
    events["value"] -= old_values
    is_unseen = events["value"] > 0
    if not is_unseen.any():
        raise InputError("The model has all these events already, so there is nothing to add.")
    repeated = np.count_nonzero(old_values)
    if repeated:
        message = "The model has %s of the events already. Each keeps the larger of its two values."
        logger.warning(message, f"{repeated:,}")
    return events[is_unseen]


def _values_in(log: Table, events: np.ndarray) -> np.ndarray:
    """`[events]`: the value that a log has for each event's pair and moment, or 0."""
    overlap = log.only(log.times >= events["time"].min())
    assert overlap.times is not None
    lines = make_cells(overlap.rows, overlap.columns, overlap.values)
    identities = np.concatenate(
        [_identities(lines, overlap.times), _identities(events, events["time"].copy())]
    )
    ids = np.unique(identities, axis=0, return_inverse=True)[1].ravel()
    line_ids, event_ids = ids[: len(lines)], ids[len(lines) :]
    return np.bincount(line_ids, lines["value"], minlength=len(ids))[event_ids]


def _identities(cells: np.ndarray, times: np.ndarray) -> np.ndarray:
    """`[cells, 2]` int64, equal for the same pair at the same moment."""
    return np.column_stack([codes_of(cells), times.view(np.int64)])
