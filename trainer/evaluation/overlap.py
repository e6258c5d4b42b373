"""Leaves out of a test table what a model has already learned from."""

import dataclasses
import logging
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from trainer.counting import npy, paging
from trainer.counting.cells import codes_of, make_cells
from trainer.errors import InputError
from trainer.model import ops
from trainer.model.factorization import Factorization
from trainer.model.record import Record
from trainer.reading.cells.times import show_time
from trainer.reading.table import Table
from trainer.recommend.signals.blend import blend_of

# Without times, a table is taken to restate the training if this share of at least so many cells
# says so. Neither is tuned: an export agrees in all of them, and repeats agree in far fewer.
_RESTATED_SHARE = 0.9
_MIN_TELLING_CELLS = 20

logger = logging.getLogger(__name__)


class _Overlap(NamedTuple):
    """The `[lines]` share of each line's value that a model has seen, and how a message says so."""

    shares: np.ndarray
    reason: str
    remedy: str


def without_overlap(table: Table, models: Sequence[Factorization], repeats: bool) -> Table:
    """The part of a test table that none of the models has seen.

    Args:
        models: those that are compared, and so must all get the same test.
        repeats: whether a pair that training had may have happened again.
    """
    overlaps = [_overlap(table, model, repeats) for model in models]
    shares = np.max([overlap.shares for overlap in overlaps], axis=0)
    _, reason, remedy = max(overlaps, key=lambda overlap: overlap.shares.sum())
    is_kept = shares < 1
    if not is_kept.any():
        raise InputError(f"Nothing is left to test on: all the test's lines {reason}. {remedy}")
    if shares.any():
        sizes = f"{np.count_nonzero(shares):,}", f"{len(shares):,}"
        logger.warning("Left out the overlap: %s of the test's %s lines %s.", *sizes, reason)
    return dataclasses.replace(table, values=table.values * (1 - shares)).only(is_kept)


def _overlap(table: Table, model: Factorization, repeats: bool) -> _Overlap:
    rows = model.rows.find(table.row_keys)[table.rows]
    columns = model.columns.find(table.column_keys)[table.columns]
    lines = make_cells(rows, columns, table.values)  # an unknown key is -1, and matches no cell
    now = blend_of(model).now
    if now is not None and table.times is not None:
        is_old = (table.times <= now) | _is_trained_stray(model, lines, table.times, now)
        reason = f"are no later than the end of training, at {show_time(now)}"
        return _Overlap(is_old * 1.0, reason, "Give later events, or train with --test-after.")
    remedy = "Give other cells, or train with --holdout."
    if repeats:
        return _Overlap(_restated_shares(model, lines), "restate the training's values", remedy)
    assert model.seen is not None
    starts, seen_columns = model.seen
    tested_rows = _known_rows(lines)
    owners, places = ops.spans(starts, tested_rows)
    trained = tested_rows[owners] << 32 | paging.take(seen_columns, places)
    record = model.part_at_hand(Record)
    if record is not None and record.is_trained is not None:  # `seen` lists held-out cells too
        trained = trained[paging.take(record.is_trained, places)]
    is_trained = np.isin(codes_of(lines), trained)
    remedy += " If these pairs happened again, give --repeats."
    return _Overlap(is_trained * 1.0, "are pairs that training had", remedy)


def _known_rows(lines: np.ndarray) -> np.ndarray:
    """The distinct rows of these lines that the model has."""
    return np.unique(lines["row"][lines["row"] >= 0]).astype(np.int64)


def _is_trained_stray(
    model: Factorization, lines: np.ndarray, times: np.ndarray, now: float
) -> np.ndarray:
    """Whether each line is one of the training's events whose date lies beyond the log's end."""
    is_stray = np.zeros(len(lines), bool)
    record = model.part_at_hand(Record)
    if record is None or record.events is None:
        return is_stray
    strays = np.concatenate([part[part["time"] > now] for part in npy.in_parts(record.events)])
    trained = set(zip(codes_of(strays).tolist(), strays["time"].tolist(), strict=True))
    suspects = np.flatnonzero(np.isin(times, strays["time"]))
    events = zip(codes_of(lines[suspects]).tolist(), times[suspects].tolist(), strict=True)
    is_stray[suspects] = [event in trained for event in events]
    return is_stray


def _restated_shares(model: Factorization, lines: np.ndarray) -> np.ndarray:
    """The `[lines]` share of each value that is the training's, in a test that may hold repeats.

    A pair in both tables is a repeat, unless the test copies the training's values, or holds
    running totals that include them.
    """
    codes, pairs = np.unique_inverse(codes_of(lines))
    totals = np.bincount(pairs, lines["value"])
    are_counts = model.specification.kind.absent_is_zero
    values = totals if are_counts else totals / np.bincount(pairs)
    training = model.filled_cells(_known_rows(lines))
    _, in_test, in_training = np.intersect1d(codes, codes_of(training), return_indices=True)
    if not len(in_test):
        return np.zeros(len(lines))

    tested, trained = values[in_test], training["value"][in_training]
    is_equal = np.isclose(tested, trained, rtol=1e-6, atol=0)
    distinct, sizes = np.unique_counts(trained)
    is_telling = trained != distinct[sizes.argmax()]  # the usual value also recurs by chance
    is_copy = _nearly_all(is_equal[is_telling].sum(), is_telling.sum())
    has_totals = are_counts and _nearly_all((is_equal | (tested > trained)).sum(), len(training))

    shares = np.zeros(len(codes))
    if is_copy or has_totals:
        shares[in_test] = 1
    if has_totals:
        shares[in_test] = np.where(is_equal, 1, np.minimum(trained / tested, 1))
    return shares[pairs]


def _nearly_all(count: int, total: int) -> bool:
    return total >= _MIN_TELLING_CELLS and count >= _RESTATED_SHARE * total
