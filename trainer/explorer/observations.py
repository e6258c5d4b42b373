"""What the training data held for a pair, as far as the model keeps that."""

from typing import Any

import numpy as np

from trainer.model.factorization import Factorization


def observed(model: Factorization, row: int, column: int) -> dict[str, Any]:
    """Its `values`, none if it was empty; or that it was `filled`, or `below` some; or nothing."""
    if model.strongest is not None:
        cells = model.strongest.cells
        values = cells["value"][
            (cells["row"] == max(row, column)) & (cells["column"] == min(row, column))
        ]
        floor = float(model.strongest.floor[0])
        return {"values": values.tolist()} if len(values) or not floor else {"below": floor}
    if model.seen is None:
        return {}
    start, end = model.seen[0][row : row + 2]
    places = start + np.flatnonzero(model.seen[1][start:end] == column)
    if model.record:
        return {"values": model.record.values[places].tolist()}
    return {"filled": True} if len(places) else {"values": []}
