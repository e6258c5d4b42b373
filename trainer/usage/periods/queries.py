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
from trainer.usage.periods.timeline import Timeline
from trainer.usage.senses.mixtures import Mixtures
from trainer.usage.transcript import Calendar

M = TypeVar("M", bound=Factorization)
_WORDS: "weakref.WeakKeyDictionary[Timeline, dict[int, Side]]" = weakref.WeakKeyDictionary()


def timeline_of(model: Factorization) -> Timeline:
    timeline = model.part(Timeline)
    if timeline is None:
        raise InputError("This model has no periods. Train one with --periods.")
    return timeline


def period_names(model: Factorization) -> list[str]:
    """In their order; none for a model without periods."""
    return model.config[Calendar].period_names if model.part(Timeline) else []


def find_period(model: Factorization, period: Any) -> int:
    """By its name or, among spans, by any number or date within it."""
    timeline_of(model)
    calendar, text = model.config[Calendar], str(period).strip()
    for fold in (str, lambda name: unicodedata.normalize("NFC", name).casefold()):
        found = [at for at, name in enumerate(calendar.period_names) if fold(name) == fold(text)]
        if len(found) == 1:
            return found[0]
    if calendar.period_cuts:
        from trainer.usage.periods.reading import read_point

        with contextlib.suppress(InputError):
            point = read_point(text, bool(calendar.period_dates), None, "")
            return int(np.searchsorted(calendar.period_cuts, point, "right"))
    listed = ", ".join(map(repr, calendar.period_names))
    raise InputError(f"The model has no period {text!r}. It has {listed}.")


def words_in(model: Factorization, period: int) -> Side:
    """The words' vectors in one period. They are kept for as long as the model is."""
    timeline = timeline_of(model)
    if period not in (known := _WORDS.setdefault(timeline, {})):
        moved = timeline.move(model.rows, 0, period)
        known[period] = dataclasses.replace(moved, factors=model.rows.factors)
    return known[period]


def in_period(model: M, period: Any) -> M:
    """A model, in memory, whose vectors, factors, biases and frequencies are one period's."""
    timeline, at = timeline_of(model), find_period(model, period)
    rows, columns = (
        timeline.move(own, side, at) for side, own in enumerate((model.rows, model.columns))
    )
    return dataclasses.replace(model, rows=rows, columns=columns).without_parts(Timeline, Mixtures)
