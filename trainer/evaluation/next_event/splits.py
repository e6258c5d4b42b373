"""The events on which the ranking of the next event is tested, and what may know of them."""

import dataclasses
import logging
from collections.abc import Sequence
from typing import Any

import numpy as np

from trainer.counting import history as histories
from trainer.counting.cells import in_whole_rows
from trainer.errors import InputError
from trainer.evaluation.overlap import without_overlap
from trainer.model.factorization import Factorization
from trainer.model.matching import positions_in, read_like
from trainer.model.record import Withheld
from trainer.reading.table import DAY, Table
from trainer.recommend.order import training
from trainer.recommend.order.learning import Material, find_blend
from trainer.recommend.order.line_order import find_line_order
from trainer.recommend.order.sequences import Sequences, arrangement
from trainer.recommend.order.stored import Transitions, learned_by
from trainer.recommend.order.visitors import steps_of
from trainer.recommend.signals.blend import NextBlend, blend_of

# Of more later events, those of every n-th row are tested.
_MOST_LATER_EVENTS = 2**18
# A table is taken to restate the training if it has the last events of this share of its rows.
_RESTATED_SHARE = 0.9

logger = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class NextTest:
    """Some events to predict, and a ranking that has seen none of them.

    Attributes:
        sequences: hold the tested events, each after those from which it is predicted.
        events: `[n]` positions in those. None is the first of its row. It is -1 for an event that
            no method could predict, as the model lacks its column or those of all before it.
        rows: `[n]`, each event's row.
        material: what may be learned from.
        transitions, blend: what has been learned from it.
    """

    sequences: Sequences
    events: np.ndarray
    rows: np.ndarray
    material: Material
    transitions: Transitions
    blend: NextBlend


def last_events(model: Factorization) -> NextTest:
    """Each row's last event. The model has seen those, so its ranking is learned again."""
    whole, history_length = training.material_of(model, training.line_order_of(model))
    sequences = whole.sequences
    lasts = sequences.row_starts[1:] - 1
    lasts = lasts[(lasts < history_length) & ~sequences.opens_row[lasts]]
    if not len(lasts):
        raise InputError("No row has two events, so there is no next event to test on.")
    logger.info("Learning the order again, without the last event of %s rows.", f"{len(lasts):,}")
    is_kept = np.ones(len(sequences), bool)
    is_kept[lasts] = False
    material = whole.only(is_kept)
    rows = sequences.rows[lasts]
    return NextTest(sequences, lasts, rows, material, material.transitions(), find_blend(material))


def withheld_events(model: Factorization, withheld: Withheld) -> NextTest:
    """The later events of a log, which `--test-after` or `--holdout` kept out of training."""
    history = withheld.steps()
    assert history is not None
    later = np.concatenate(list(training.sampled_rows(history, _MOST_LATER_EVENTS)))
    later["row"] = positions_in(model.rows, withheld.row_keys)[later["row"]]
    later["column"] = positions_in(model.columns, withheld.column_keys)[later["column"]]
    return _after_training(model, later[np.argsort(later["row"], kind="stable")])


def events_of_table(
    model: Factorization, source: Any, options: dict[str, Any], rivals: Sequence[Factorization]
) -> NextTest:
    """All the later events of a log, or the last event of each of a table's sequences."""
    table = read_like(model, source, options)
    if (model.columns.find(table.column_keys) < 0).all():
        raise InputError(
            "The test table has no column of the model. Are its columns in the same order? "
            "--columns picks them."
        )
    now = blend_of(model).now
    if now is not None and table.times is not None:
        later = _steps(model, without_overlap(table, [model, *rivals], repeats=True))
        return _after_training(model, later)

    is_new = np.all([_is_new(each, table) for each in (model, *rivals)], axis=0)
    if not is_new.any():
        raise InputError(
            "Nothing is left to test on: the model was trained on the test's sequences. Give "
            "later events, or no table."
        )
    later = _steps(model, table.only(is_new))
    later["time"] = 0 if now is None else now + DAY
    later["position"] = np.arange(1, len(later) + 1)
    test = _after_training(model, later)
    is_last = np.diff(test.rows, append=-1) != 0
    return dataclasses.replace(test, events=test.events[is_last], rows=test.rows[is_last])


def _steps(model: Factorization, table: Table) -> np.ndarray:
    """A table's history. A key that the model lacks has a position past those of its keys."""
    rows = positions_in(model.rows, table.row_keys)[table.rows]
    columns = positions_in(model.columns, table.column_keys)[table.columns]
    return histories.of_lines(rows, columns, table.values, table.times, table.sessions)


def _is_new(model: Factorization, table: Table) -> np.ndarray:
    """`[lines]`: whether each goes on from its row's stored events, and does not restate them."""
    assert model.history is not None
    steps = _steps(model, table)
    is_new = np.ones(len(steps), bool)
    restates_end = []
    for of_row in np.split(steps, np.flatnonzero(np.diff(steps["row"])) + 1):
        stored, given = steps_of(model.history, of_row["row"][0])["column"], of_row["column"]
        shared = min(len(stored), len(given))
        if not shared:
            continue
        restates_end.append(np.array_equal(stored[-len(given) :], given))
        # One event alone that equals the row's first is more likely a repeat.
        if len(given) > 1 and np.array_equal(stored[:shared], given[:shared]):
            is_new[of_row["position"][:shared] - 1] = False
    if restates_end and np.mean(restates_end) >= _RESTATED_SHARE:
        is_new[steps["position"][steps["row"] < len(model.rows)] - 1] = False
    return is_new


def _after_training(model: Factorization, later: np.ndarray) -> NextTest:
    """The test of each step of a `later` history that follows any event of its row."""
    assert model.history is not None
    line_order = training.line_order_of(model)
    material, _ = training.material_of(model, line_order)
    if model.part(Transitions):
        transitions, blend = learned_by(model)
    else:  # an older release's
        transitions, blend = material.transitions(), find_blend(material)

    parts = in_whole_rows(model.history)
    past = np.concatenate([part[np.isin(part["row"], later["row"])] for part in parts])
    past = past[arrangement(past, line_order)]
    is_known = later["column"] < len(model.columns)
    later_order = find_line_order(later[is_known], model.columns, usual=line_order)
    steps = np.concatenate([past, later[arrangement(later, later_order)]])
    by_row = np.argsort(steps["row"], kind="stable")
    whole = Sequences.of_arranged(steps[by_row], later_order)
    tested = np.flatnonzero((by_row >= len(past)) & ~whole.opens_row)
    if not len(tested):
        raise InputError("No event of the test follows another of its row, so none can be tested.")

    is_known = whole.columns < len(model.columns)
    sequences = whole.only(is_known)
    events = np.cumsum(is_known)[tested] - 1
    events[~is_known[tested] | sequences.opens_row[events]] = -1
    return NextTest(sequences, events, whole.rows[tested], material, transitions, blend)
