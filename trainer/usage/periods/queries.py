"""Finds a model's periods by name, and gives the model as it is in one of them."""

import contextlib
import dataclasses
import unicodedata
import weakref
from typing import Any, TypeVar

import numpy as np

from trainer.errors import InputError
from trainer.model.factorization import Factorization
from trainer.model.side import Side
from trainer.usage.periods.comparison import Comparisons
from trainer.usage.periods.timeline import Timeline
from trainer.usage.senses.mixtures import Mixtures
from trainer.usage.transcript import Calendar

Model = TypeVar("Model", bound=Factorization)

# The words of each period that was asked for. They are kept for as long as the model is.
_WORDS: weakref.WeakKeyDictionary[Timeline, dict[int, Side]] = weakref.WeakKeyDictionary()


def timeline_of(model: Factorization) -> Timeline:
    """The model's periods. Raises `InputError` if it has none."""
    timeline = model.part(Timeline)
    if timeline is None:
        raise InputError("This model has no periods. Train one with --periods.")
    return timeline


def period_names(model: Factorization) -> list[str]:
    """The names of the periods, in their order. A model without periods has none."""
    return model.config[Calendar].period_names if model.part(Timeline) else []


def find_period(model: Factorization, period: Any) -> int:
    """The index of a period, given its name or, among spans, any number or date within it."""
    timeline_of(model)
    calendar = model.config[Calendar]
    names = calendar.period_names
    text = str(period).strip()
    if text in names:
        return names.index(text)
    folded_names = [_fold(name) for name in names]
    if folded_names.count(_fold(text)) == 1:
        return folded_names.index(_fold(text))
    if calendar.period_cuts:
        from trainer.usage.periods.reading import read_point

        with contextlib.suppress(InputError):
            point = read_point(text, bool(calendar.period_dates), None, "")
            return int(np.searchsorted(calendar.period_cuts, point, "right"))
    listed = ", ".join(map(repr, names))
    raise InputError(f"The model has no period {text!r}. It has {listed}.")


def words_in(model: Factorization, period: int) -> Side:
    """The words with their vectors in the period of this index. The factors stay as they are."""
    timeline = timeline_of(model)
    cache = _WORDS.setdefault(timeline, {})
    if period not in cache:
        moved = timeline.move(model.rows, 0, period)
        cache[period] = dataclasses.replace(moved, factors=model.rows.factors)
    return cache[period]


def in_period(model: Model, period: Any) -> Model:
    """A model, in memory, whose vectors, factors, biases and frequencies are one period's.

    Args:
        period: its name or, among spans, any number or date within it.
    """
    timeline = timeline_of(model)
    index = find_period(model, period)
    rows = timeline.move(model.rows, 0, index)
    columns = timeline.move(model.columns, 1, index)
    moved = dataclasses.replace(model, rows=rows, columns=columns)
    return moved.without_parts(Timeline, Comparisons, Mixtures)


def _fold(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
