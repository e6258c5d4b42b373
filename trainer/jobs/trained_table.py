"""Reads back the table that a model was trained on, and the events that it was tested on."""

import dataclasses
import logging

import numpy as np

from trainer.counting.joining import appended
from trainer.jobs.stand_ins import stand_ins, without_replaced
from trainer.model.carried import Carried
from trainer.model.factorization import Factorization
from trainer.model.record import Withheld
from trainer.model.side import Side
from trainer.reading.table import Table

logger = logging.getLogger(__name__)


def trained_table(model: Factorization) -> Table:
    """The cells of a model that has a record, or its events, under the model's keys."""
    record = model.record
    assert record is not None
    cells = model.filled_cells() if record.events is None else record.events
    carried = model.config[Carried]
    return Table(
        _keys_with_cells(model.rows, carried.rows),
        _keys_with_cells(model.columns, carried.columns),
        cells["row"],
        cells["column"],
        cells["value"],
        times=None if record.events is None else cells["time"],
        date_order=model.config.table.date_order,
        originals=record.originals,
        inputs=record.inputs,
    )


def with_tested(trained: Table, model: Factorization, new: Table | None = None) -> Table:
    """A log with the later events on which its model was tested; the same object if it has none.

    Args:
        trained: what `trained_table` gave.
        new: the lines that an update is about to add.
    """
    withheld = model.part(Withheld)
    later = withheld.as_table() if withheld else stand_ins(trained, model, new)
    log = trained
    if later is not None:
        logger.info("The %s events that the model was tested on join it.", f"{len(later.values):,}")
        both = appended(trained, later)
        log = dataclasses.replace(both, date_order=trained.date_order, inputs=trained.inputs)
    return log if new is None else without_replaced(log, new)


def _keys_with_cells(side: Side, carried: slice) -> list[str]:
    """Without the keys that were `carried` over or only have features, which follow all others."""
    if not side.features:
        return list(side.keys[: carried.start or None])
    return list(side.keys[: np.flatnonzero(side.frequencies)[-1] + 1])
