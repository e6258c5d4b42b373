"""What the training data held for a pair, as far as the model keeps that."""

from typing import Any

import numpy as np

from trainer.counting.cells import span_of
from trainer.model.factorization import Factorization
from trainer.model.record import Record, Strongest, Withheld
from trainer.predict.observations import observed_values


def observed(model: Factorization, row: int, column: int) -> dict[str, Any]:
    """What is known of the cell at these positions.

    Returns:
        One of: its `values`, of which an empty cell has none; a count that it is `below`, if a
        text's model kept only larger ones; that it was `filled`, if a table's model kept no
        values; or nothing. A log with a test also has the values that were `tested`.
    """
    answer = _in_training(model, row, column)
    if answer.get("values") == [] and model.specification.kind.absent_is_zero:
        (value,) = observed_values(model, np.array([row]), np.array([column]))
        answer = {} if np.isnan(value) else answer  # a key's counts stayed with an earlier model
    record = model.part_at_hand(Record)
    if record and record.test is not None and model.part_at_hand(Withheld):
        is_pair = (record.test["row"] == row) & (record.test["column"] == column)
        answer["tested"] = record.test["value"][is_pair].tolist()
    return answer


def spans_of(model: Factorization) -> dict[str, list[float]]:
    """The first and the last time of a log's `training` and `test`, as far as they are at hand."""
    parts = {"training": model.part_at_hand(Record), "test": model.part_at_hand(Withheld)}
    spans = {}
    for name, part in parts.items():
        if part and part.events is not None and len(part.events):
            spans[name] = list(span_of(part.events))
    return spans


def _in_training(model: Factorization, row: int, column: int) -> dict[str, Any]:
    if model.strongest is not None:
        return _in_text(model.strongest, row, column)
    if model.seen is None:
        return {}
    is_wanted = model.seen_columns(row) == column
    if record := model.part_at_hand(Record):
        return {"values": record.values[model.seen_span(row)][is_wanted].tolist()}
    return {"filled": True} if is_wanted.any() else {"values": []}


def _in_text(strongest: Strongest, row: int, column: int) -> dict[str, Any]:
    cells = strongest.cells  # of the lower triangle
    is_wanted = (cells["row"] == max(row, column)) & (cells["column"] == min(row, column))
    floor = float(strongest.floor[0])
    if floor and not is_wanted.any():
        return {"below": floor}
    return {"values": cells["value"][is_wanted].tolist()}
