"""A smaller table that is like a large one."""

import numpy as np

from trainer.data.counts import Counts, Keys, creating, shard_name


def sample_table(counts: Counts, most_cells: int) -> Counts:
    """Every n-th key of the longer side, by frequency, with all its cells."""
    step, side = -(-counts.filled // most_cells), int(counts.shape[1] > counts.shape[0])
    name, keys = ("row", "column")[side], [counts.rows, counts.columns]
    kept = slice(step // 2, None, step)
    keys[side] = Keys(keys[side].keys[kept], keys[side].frequencies[kept])
    with creating(None) as new:
        cells = np.concatenate([own[own[name] % step == kept.start] for own in counts.parts()])
        cells[name] //= step
        np.save(new.folder / shard_name(0), cells)
        new.finish(counts.kind, keys[0], keys[1], 1, counts.options)
    return new.open()
