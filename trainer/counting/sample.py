"""Makes counts of a part of a table."""

import dataclasses
import math
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from trainer.counting.cells import CELL, cells_of
from trainer.counting.counts import Counts, Keys, shard_name
from trainer.counting.writing import creating

# A sample of a log has at most this many events for each cell that it may have.
_EVENTS_A_CELL = 4
# A sample that is taken for the sake of its events alone keeps at least so many keys.
_FEWEST_KEYS = 100


def part_of(counts: Counts, records: np.ndarray) -> Counts:
    """Temporary counts of some of `counts.records()`, in their order, with all the keys."""
    return of_parts(counts, [records])


def of_parts(counts: Counts, parts: Iterable[np.ndarray], keys: Sequence[Keys] = ()) -> Counts:
    """As `part_of`, for records that come in parts. No part divides a cell's events.

    Args:
        keys: the rows and the columns that the records index, if not those of `counts`.
    """
    rows, columns = keys or (counts.rows, counts.columns)
    frequencies = {"row": np.zeros(len(rows)), "column": np.zeros(len(columns))}

    def tallied() -> Iterator[np.ndarray]:
        for records in parts:
            cells = cells_of(records) if counts.is_dated else records
            for side, totals in frequencies.items():
                totals += np.bincount(cells[side], minlength=len(totals))
            yield records

    with creating(None) as new:
        shards = new.write_events(tallied()) if counts.is_dated else new.write_cells(tallied())
        if not shards:  # the split of a tiny table may leave a part empty
            np.save(new.folder / shard_name(0), np.empty(0, CELL))
        recounted = Keys(rows.keys, frequencies["row"]), Keys(columns.keys, frequencies["column"])
        new.finish(counts.kind, *recounted, max(1, shards), counts.config)
    return new.open()


def sample_table(counts: Counts, most_cells: int) -> Counts:
    """About `most_cells` cells: all those of every n-th key of the longer side, by frequency.

    A table that is no larger is returned as it is. A log with many repeats gets fewer cells.
    """
    events = 0 if counts.events is None else len(counts.events)
    step_for_events = math.ceil(events / (_EVENTS_A_CELL * most_cells))
    step_for_events = min(step_for_events, max(counts.shape) // _FEWEST_KEYS)
    step = max(math.ceil(counts.filled / most_cells), step_for_events)
    if step <= 1:
        return counts

    first = step // 2
    keys = {"row": counts.rows, "column": counts.columns}
    side = "column" if len(counts.columns) > len(counts.rows) else "row"
    keys[side] = dataclasses.replace(keys[side], keys=keys[side].keys[first::step])

    def sampled(records: np.ndarray) -> np.ndarray:
        kept = records[records[side] % step == first]
        kept[side] //= step
        return kept

    return of_parts(counts, map(sampled, counts.record_parts()), [keys["row"], keys["column"]])
