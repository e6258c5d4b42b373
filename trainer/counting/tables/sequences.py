"""Tells new sequences that go on from a model's own from those that are exported whole again."""

import logging
from typing import NamedTuple

import numpy as np

from trainer.counting.cells import Array
from trainer.counting.history import oldest_first
from trainer.counting.tables.lines import TableLines
from trainer.counting.tables.pieces import rows_of
from trainer.errors import InputError

# A shorter sequence may well happen again. Neither number is fitted to a table.
_FEWEST_TELLING_STEPS = 3
_FEWEST_STEPS_IN_ALL = 20
_LABEL = "Comparing the sequences"

logger = logging.getLogger(__name__)


class _Rows(NamedTuple):
    """The rows of a piece that have old lines and new ones.

    Attributes:
        lengths: `[rows]` numbers of old lines.
        is_restated: `[rows]`, whether the new lines begin with the old ones.
        repeats: the positions in the piece of the new lines that do so.
    """

    lengths: Array
    is_restated: Array
    repeats: Array


def without_restated(both: TableLines, old_columns: int, overlap: bool | None) -> TableLines:
    """Leaves out the start of a new sequence that is the row's old one again, if that is the rule.

    Args:
        both: the old lines, which are of export 0, and the new ones.
        old_columns: how many of the first columns the old lines may have. `--min-count` may have
            taken any other out of them.
        overlap: the user's word on whether the new sequences repeat the old, if any.
    """
    if overlap is False:
        return both
    lines = both.lines.by_key(_LABEL, rows_of)
    if overlap is None:
        rows, restated, steps = np.sum(list(lines.map(_LABEL, _tally, old_columns)), axis=0)
        if restated <= rows / 2:
            return both
        if restated < rows or steps < _FEWEST_STEPS_IN_ALL:
            raise InputError(
                f"{restated:,} of {rows:,} new sequences begin with all that the model has of "
                "their rows. Give --overlap to count that once, or --no-overlap to add it again."
            )
    rest = lines.rewritten(_LABEL, _without_repeats, old_columns=old_columns)
    repeats = f"{len(lines) - len(rest):,}"
    logger.info("%s events restate the model's sequences, and count once.", repeats)
    return both.with_lines(rest.by_pair())


def _tally(lines: Array, old_columns: int) -> tuple[int, int, int]:
    """The numbers of rows that are long enough to tell, of those restated, and of their steps."""
    lengths, is_restated, _ = _compare(lines, old_columns)
    is_telling = lengths >= _FEWEST_TELLING_STEPS
    is_proof = is_telling & is_restated
    return int(is_telling.sum()), int(is_proof.sum()), int(lengths[is_proof].sum())


def _without_repeats(lines: Array, old_columns: int) -> Array:
    return np.delete(lines, _compare(lines, old_columns).repeats)


def _compare(lines: Array, old_columns: int) -> _Rows:
    order = oldest_first(lines)
    order = order[lines["column"][order] < old_columns]
    steps = lines.take(order)
    _, starts, row_of_step, sizes = np.unique_all(steps["row"])
    lengths = np.bincount(row_of_step, steps["export"] == 0).astype(int)

    # A row's old steps come first, so a repeat stands one old length after its original.
    ranks, lags = np.arange(len(steps)) - starts[row_of_step], lengths[row_of_step]
    suspects = np.flatnonzero((lags <= ranks) & (ranks < 2 * lags))
    is_alike = steps["column"][suspects] == steps["column"][suspects - lags[suspects]]
    is_restated = np.bincount(row_of_step[suspects], is_alike, len(lengths)) == lengths
    repeats = order[suspects[is_restated[row_of_step[suspects]]]]
    has_both = (lengths > 0) & (sizes > lengths)
    return _Rows(lengths[has_both], is_restated[has_both], repeats)
