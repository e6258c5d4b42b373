"""Migrates the test of a log's model of format 2, which kept only each tested pair's sum.

Those sums become events, spread over the span that the test must have had. They are marked, so that
the real events take their place if a later update brings them.
"""

import numpy as np

from trainer.counting.cells import CELL, Array, codes_of
from trainer.counting.tables.lines import TableLines, pieces_of
from trainer.counting.tables.pieces import Space, as_lines
from trainer.model.factorization import Factorization
from trainer.model.matching import known_cells

# The mark is this fraction of a second in the time: under a microsecond, yet exact in a float64.
_MARK = 2**-21
_LABEL = "Looking for the tested events"


def tested_pairs(model: Factorization) -> Array:
    """The cells of a log's test whose keys the model knows; none for any other model."""
    record = model.record
    if record is None or not record.is_dated or record.test is None:
        return np.empty(0, CELL)
    return known_cells(model, record.test)


def stand_ins(model: Factorization, space: Space, new: TableLines | None) -> TableLines:
    """An event for each of the `tested_pairs`. A log of format 2 was trained on in memory.

    Args:
        new: the lines that an update is about to add.
    """
    record = model.record
    assert record is not None
    assert record.events is not None
    assert record.test is not None
    start = record.events["time"].max()
    end = start + _span_of(len(record.test), record.events)
    if new is not None and (start + end) / 2 < (new_start := _start_of(new)) < end:
        end = new_start  # they follow the test

    lines = as_lines(tested_pairs(model))
    lines["time"] = np.ceil(np.random.default_rng(0).uniform(start, end, len(lines))) + _MARK
    row_ids, lines["row"] = np.unique(lines["row"], return_inverse=True)
    column_ids, lines["column"] = np.unique(lines["column"], return_inverse=True)
    rows = [model.rows.keys[position] for position in row_ids.tolist()]
    columns = [model.columns.keys[position] for position in column_ids.tolist()]
    return TableLines(rows, columns, pieces_of([lines], space), is_dated=True)


def without_replaced(log: TableLines, new: TableLines) -> TableLines:
    """Takes the `new` lines of the tested span off their pairs' stand-ins."""
    marked = np.concatenate(list(log.lines.map(_LABEL, _marked)))
    if not len(marked):
        return log
    pairs, pair_of_marked = np.unique(codes_of(marked), return_inverse=True)
    new_lines = new.numbered_after(log.row_keys, log.column_keys).lines
    of_tested = np.concatenate(list(new_lines.map(_LABEL, _of_pairs, pairs)))

    # The span's end is a guess. Lines that start within it and have most of its pairs are the test.
    start, end = (
        max(log.lines.map(_LABEL, _last_before, marked["time"].min())),
        marked["time"].max(),
    )
    if _start_of(new) <= end and np.isin(codes_of(marked), codes_of(of_tested)).mean() > 0.5:
        end = np.inf
    real = of_tested[(start < of_tested["time"]) & (of_tested["time"] <= end)]
    amounts = np.maximum(real["value"], 0)
    replaced = np.bincount(np.searchsorted(pairs, codes_of(real)), amounts, len(pairs))
    marked["value"] -= replaced[pair_of_marked]
    left = pieces_of([marked[marked["value"] > 0]], log.lines.space)
    return log.with_lines(log.lines.rewritten(_LABEL, _unmarked) + left)


def _marked(lines: Array) -> Array:
    return lines[lines["time"] % 1 == _MARK]


def _unmarked(lines: Array) -> Array:
    return lines[lines["time"] % 1 != _MARK]


def _of_pairs(lines: Array, codes: Array) -> Array:
    return lines[np.isin(codes_of(lines), codes)]


def _last_before(lines: Array, moment: float) -> float:
    return lines["time"].max(initial=-np.inf, where=lines["time"] < moment)


def _start_of(log: TableLines) -> float:
    return min(lines["time"].min() for lines in log.lines.read(_LABEL))


def _span_of(pairs: int, events: Array) -> float:
    """The seconds at a log's end in which so many distinct pairs had an event."""
    times = events["time"]
    latest_first = np.argsort(-times, kind="stable")
    _, firsts = np.unique(codes_of(events)[latest_first], return_index=True)
    ages = np.sort(times.max() - times[latest_first[firsts]])
    return float(ages[min(pairs, len(ages) - 1)])
