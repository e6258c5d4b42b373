"""Counts that are a part of some others."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from trainer.counting.cells import summed
from trainer.counting.counts import EVENTS, Counts, Keys, creating, shard_name


def records_of(counts: Counts) -> np.ndarray:
    """A log's events, or another table's filled cells."""
    return counts.all_cells() if counts.events is None else counts.events


def part_of(counts: Counts, records: np.ndarray, keys: Sequence[Keys] = ()) -> Counts:
    """Some of `records_of`, in order, under the same keys unless others are given."""
    is_log = counts.events is not None
    cells = summed(records) if is_log else records
    rows, columns = (
        Keys(own.keys, np.bincount(cells[side], minlength=len(own)).astype(np.float64))
        for own, side in zip(keys or (counts.rows, counts.columns), ("row", "column"), strict=True)
    )
    with creating(None) as new:
        np.save(new.folder / shard_name(0), cells)
        if is_log:
            np.save(new.folder / EVENTS, records)
        new.finish(counts.kind, rows, columns, 1, counts.config)
    return new.open()


def sample_table(counts: Counts, most_cells: int) -> Counts:
    """Every n-th key of the longer side, by frequency, with all its cells."""
    step, side = -(-counts.filled // most_cells), int(counts.shape[1] > counts.shape[0])
    name, keys = ("row", "column")[side], [counts.rows, counts.columns]
    kept = slice(step // 2, None, step)
    keys[side] = dataclasses.replace(keys[side], keys=keys[side].keys[kept])
    parts = counts.parts() if counts.events is None else [counts.events]
    records = np.concatenate([own[own[name] % step == kept.start] for own in parts])
    records[name] //= step
    return part_of(counts, records, keys)
