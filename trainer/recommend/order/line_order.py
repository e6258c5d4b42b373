"""Finds what a log's lines say of the order of the events that share a moment.

An invoice's lines are usually in the order in which they were entered. But an export may list the
newest first, or be sorted by its items, and a model would then learn the wrong order with ease.
"""

import dataclasses
import re
from collections.abc import Iterator

import numpy as np

from trainer.component import SomeModel
from trainer.model.side import Side
from trainer.recommend.order.sequences import LineOrder
from trainer.recommend.order.stored import learned_by
from trainer.recommend.signals.blend import Blending

# With fewer pairs of lines, a file could be in some order by chance.
_FEWEST_PAIRS = 20
# A sorted export has this share of its pairs in order. Two invoices of one minute break a few.
_SORTED_SHARE = 0.98
# A log is newest first if this share of its later moments stand before the earlier ones.
_NEWEST_FIRST_SHARE = 0.75
# The standard errors by which the events must contradict the order of such a file.
_CONVINCING = 3.0


def find_line_order(history: np.ndarray, columns: Side, usual: LineOrder = "as read") -> LineOrder:
    """How to order the steps of one moment.

    Args:
        history: a log's, or a sample of its rows.
        columns: the model's.
        usual: the answer for a history that is too short to tell.
    """
    earlier, later = history[:-1], history[1:]
    is_pair = (earlier["row"] == later["row"]) & (earlier["position"] > 0)
    is_pair &= earlier["column"] != later["column"]
    at_once = is_pair & (earlier["time"] == later["time"])
    apart = is_pair & ~at_once
    if not history["time"].any():  # the order of a table of sequences is the user's word
        return "as read"

    in_session = at_once & (earlier["session"] == later["session"])
    pairs = np.stack([earlier["column"], later["column"]])
    if in_session.sum() < _FEWEST_PAIRS:
        if usual == "none":
            return usual
    elif _is_sorted(pairs[:, in_session], columns):
        return "none"

    if not apart.any():
        return "as read" if usual == "none" else usual
    is_backwards = later["position"][apart] < earlier["position"][apart]
    if is_backwards.mean() < _NEWEST_FIRST_SHARE:
        return "as read"
    # Sorting by date alone leaves the lines of a day as they were.
    return "as read" if _agreement(pairs[:, at_once], pairs[:, apart]) > _CONVINCING else "reversed"


def with_new_rows(model: SomeModel) -> SomeModel:
    """A model whose rows have been folded in, with the order of their table's lines."""
    assert model.history is not None
    _, blend = learned_by(model)
    line_order = find_line_order(model.history, model.columns, usual=blend.line_order)
    return model.with_state(Blending, next_blend=dataclasses.replace(blend, line_order=line_order))


def _is_sorted(pairs: np.ndarray, columns: Side) -> bool:
    """Whether nearly all `[2, n]` pairs of columns rise, or fall, by identifier or by name."""
    distinct, inverse = np.unique_inverse(pairs)
    for labels in (columns.keys, columns.names):
        if labels:
            for ranks in _ranks([labels[column] for column in distinct.tolist()]):
                first, second = ranks[inverse]
                rises, falls = (first < second).sum(), (first > second).sum()
                if max(rises, falls) >= max(_FEWEST_PAIRS, _SORTED_SHARE * (rises + falls)):
                    return True
    return False


def _ranks(labels: list[str]) -> Iterator[np.ndarray]:
    """Yields the labels' ranks under each way in which databases and spreadsheets sort."""
    folded = [label.casefold() for label in labels]
    by_number = [re.sub(r"\d+", lambda digits: digits[0].zfill(20), label) for label in folded]
    numbers_first = [label.zfill(20) if label.isdigit() else f"~{label}" for label in folded]
    without_marks = [re.sub(r"\W", "", label) for label in folded]
    for spellings in (labels, folded, by_number, numbers_first, without_marks):
        yield np.unique_inverse(np.array(spellings, object)).inverse_indices


def _agreement(pairs: np.ndarray, known: np.ndarray) -> float:
    """The z-score of a sign test: do `[2, n]` pairs of columns run the way the `known` ones do?"""
    first, second = np.unique(pairs, axis=1).astype(np.int64)
    codes = known[0].astype(np.int64) << 32 | known[1]
    votes = np.isin(first << 32 | second, codes).astype(int) - np.isin(second << 32 | first, codes)
    return votes.sum() / max(int(np.count_nonzero(votes)), 1) ** 0.5
