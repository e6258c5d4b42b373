"""Reads back the table that a model was trained on, and the events that it was tested on."""

import numpy as np

from trainer.counting.fingerprints import Inputs
from trainer.counting.npy import in_parts
from trainer.counting.tables.guests import GuestLines
from trainer.counting.tables.lines import TableLines, pieces_of
from trainer.counting.tables.pieces import Space
from trainer.jobs.updating.stand_ins import stand_ins, tested_pairs
from trainer.model.carried import Carried
from trainer.model.factorization import Factorization
from trainer.model.record import Withheld
from trainer.model.side import Side


def trained_table(model: Factorization, space: Space) -> TableLines:
    """The cells or the events of a model that has a record."""
    record = model.record
    assert record is not None
    parts = model.cell_parts() if model.history is None else in_parts(model.history)
    return TableLines(
        *trained_keys(model),
        pieces_of(parts, space),
        is_dated=record.is_dated,
        is_sequence=record.is_sequence,
        is_real=not model.specification.kind.absent_is_zero,
        date_order=model.config.table.date_order,
        originals=record.originals,
        inputs=Inputs.from_array(record.inputs),
        guests=GuestLines.of(record.guests, space),
    )


def tested_table(model: Factorization, space: Space, new: TableLines | None) -> TableLines | None:
    """The events that a log's model was tested on and has yet to learn, if there are any.

    Args:
        new: the lines that an update is about to add.
    """
    if withheld := model.part(Withheld):
        return _as_lines(withheld, space)
    return stand_ins(model, space, new) if len(tested_pairs(model)) else None


def trained_keys(model: Factorization) -> tuple[list[str], list[str]]:
    """The rows and the columns of the table that a model was trained on."""
    carried = model.config[Carried]
    rows = _keys_with_cells(model.rows, carried.rows)
    return rows, _keys_with_cells(model.columns, carried.columns)


def _as_lines(withheld: Withheld, space: Space) -> TableLines:
    rows, columns = list(withheld.row_keys), list(withheld.column_keys)
    names = {key: name for key, name in zip(columns, withheld.names, strict=True) if name}
    steps = withheld.events if withheld.history is None else withheld.history
    lines, guests = pieces_of(in_parts(steps), space), GuestLines.of(withheld.guests, space)
    return TableLines(rows, columns, lines, is_dated=True, names=names, guests=guests)


def _keys_with_cells(side: Side, carried: slice) -> list[str]:
    """Without the keys that were `carried` over or only have features, which follow all others."""
    if not side.features:
        return list(side.keys[: carried.start or None])
    return list(side.keys[: np.flatnonzero(side.frequencies)[-1] + 1])
