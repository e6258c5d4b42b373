"""What the training data held for a pair, as far as the model keeps that."""

from typing import Any

import numpy as np

from trainer.model.factorization import Factorization
from trainer.model.record import Record, Strongest


def observed(model: Factorization, row: int, column: int) -> dict[str, Any]:
    """What is known of the cell at these positions.

    Returns:
        One of: its `values`, of which an empty cell has none; a count that it is `below`, if a
        text's model kept only larger ones; that it was `filled`, if a table's model kept no
        values; or nothing.
    """
    if model.strongest is not None:
        return _in_text(model.strongest, row, column)
    if model.seen is None:
        return {}
    starts, columns = model.seen
    start, end = starts[row], starts[row + 1]
    indices = start + np.flatnonzero(columns[start:end] == column)
    if record := model.part_at_hand(Record):
        return {"values": record.values[indices].tolist()}
    return {"filled": True} if len(indices) else {"values": []}


def _in_text(strongest: Strongest, row: int, column: int) -> dict[str, Any]:
    cells = strongest.cells  # of the lower triangle
    is_wanted = (cells["row"] == max(row, column)) & (cells["column"] == min(row, column))
    floor = float(strongest.floor[0])
    if floor and not is_wanted.any():
        return {"below": floor}
    return {"values": cells["value"][is_wanted].tolist()}
