"""Makes counts of a part of a table."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from trainer.counting.cells import summed
from trainer.counting.counts import EVENTS, Counts, Keys, shard_name
from trainer.counting.writing import creating


def part_of(counts: Counts, records: np.ndarray, keys: Sequence[Keys] = ()) -> Counts:
    """Temporary counts of some of a table's records.

    Args:
        records: some of `counts.records()`, in their order.
        keys: the rows and the columns that `records` index, if not those of `counts`.
    """
    is_dated = counts.events is not None
    cells = summed(records) if is_dated else records
    rows, columns = keys or (counts.rows, counts.columns)
    rows = _recounted(rows, cells["row"])
    columns = _recounted(columns, cells["column"])
    with creating(None) as new:
        np.save(new.folder / shard_name(0), cells)
        if is_dated:
            np.save(new.folder / EVENTS, records)
        new.finish(counts.kind, rows, columns, 1, counts.config)
    return new.open()


def sample_table(counts: Counts, most_cells: int) -> Counts:
    """About `most_cells` cells: all those of every n-th key of the longer side, by frequency."""
    step = -(-counts.filled // most_cells)
    first = step // 2
    keys = {"row": counts.rows, "column": counts.columns}
    side = "column" if len(counts.columns) > len(counts.rows) else "row"
    keys[side] = dataclasses.replace(keys[side], keys=keys[side].keys[first::step])
    records = np.concatenate([part[part[side] % step == first] for part in counts.record_parts()])
    records[side] //= step
    return part_of(counts, records, [keys["row"], keys["column"]])


def _recounted(keys: Keys, ids: np.ndarray) -> Keys:
    """The same keys, with the frequencies that they have among `ids`."""
    return Keys(keys.keys, np.bincount(ids, minlength=len(keys)).astype(np.float64))
