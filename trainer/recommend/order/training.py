"""Gives the model of a log, or of sequences, what it needs to rank the next event."""

import dataclasses
import math
from collections.abc import Iterator

import numpy as np

from trainer.counting import paging
from trainer.counting.cells import in_whole_rows
from trainer.model.factorization import Factorization
from trainer.recommend.catalogue.features import unit_rows
from trainer.recommend.order.context import LONGEST
from trainer.recommend.order.learning import Material, find_blend
from trainer.recommend.order.line_order import find_line_order
from trainer.recommend.order.sequences import LineOrder, Sequences
from trainer.recommend.order.stored import LatestColumns, is_of_sequences
from trainer.recommend.signals.blend import Blending
from trainer.recommend.signals.links import kinship

# Of a longer history, every n-th row is learned from. This bounds the time and the memory.
_MOST_EVENTS = 2**20
# The order of lines is judged on about so many.
_JUDGED_LINES = 2**18


def with_order(model: Factorization) -> Factorization:
    """The model with the transitions and the blend of its history."""
    line_order = line_order_of(model)
    material, _ = material_of(model, line_order)
    blend = dataclasses.replace(find_blend(material), line_order=line_order)
    model = model.with_parts(material.transitions()).with_state(Blending, next_blend=blend)
    return model.with_parts(_latest_columns(model)) if is_of_sequences(model) else model


def _latest_columns(model: Factorization) -> LatestColumns:
    assert model.history is not None
    sizes = np.zeros(len(model.rows), np.int64)
    columns = paging.ArrayBuilder()
    for steps in in_whole_rows(model.history):
        rows, places, lengths = np.unique(steps["row"], return_inverse=True, return_counts=True)
        ages = np.cumsum(lengths)[places] - 1 - np.arange(len(steps))
        columns.append(steps["column"][ages < LONGEST])
        sizes[rows] = np.minimum(lengths, LONGEST)
    return LatestColumns(np.append(0, np.cumsum(sizes)), columns.build())


def line_order_of(model: Factorization) -> LineOrder:
    """What the lines of a model's history say of the order within a moment."""
    assert model.history is not None
    sample = np.concatenate(list(sampled_rows(model.history, _JUDGED_LINES)))
    return find_line_order(sample, model.columns)


def material_of(model: Factorization, line_order: LineOrder) -> tuple[Material, int]:
    """A model's history and then its guests' visits, and how many events the history gave."""
    assert model.history is not None
    of_rows = [Sequences.of(part, line_order) for part in sampled_rows(model.history, _MOST_EVENTS)]
    of_guests = [
        Sequences.of(part, line_order) for part in sampled_rows(model.visits, _MOST_EVENTS // 2)
    ]
    sequences = Sequences.joined(of_rows + of_guests)

    columns, kin = model.columns, None
    if columns.features:
        kin = kinship(unit_rows(columns.features), columns.frequencies > 0)
    has_sessions = any(part["session"].any() for part in in_whole_rows(model.history))
    return Material(sequences, len(columns), has_sessions, kin), sum(map(len, of_rows))


def sampled_rows(history: np.ndarray, most: int) -> Iterator[np.ndarray]:
    """Yields the steps of every n-th row in parts, about `most` in all.

    A row that has too many by itself gives its latest.
    """
    step = math.ceil(len(history) / most)
    for part in in_whole_rows(history):
        if step > 1:
            part = part[part["row"] % step == history["row"][0] % step]
        yield part[-most:]
