"""The questions that the server answers, and their limits. Nothing here knows of HTTP.

Each module has a `route_for(model)`, which gives a `Route`, or raises an `InputError` that says why
this model cannot answer. No answer and no error may say which columns a row has had, give the value
of such a cell, or name a row that the question did not name.
"""

import abc
from collections.abc import Mapping
from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import Meta

MOST_BYTES = 2**20
MOST_RESULTS = 1000
MOST_KEYS = 1000  # of a basket, or of a query for neighbours
MOST_ROWS = 10_000  # to predict
_LONGEST_KEY = 1000

Key = Annotated[str, Meta(max_length=_LONGEST_KEY)] | int
"""A word or an identifier. The number 22423 stands for "22423"."""

Keys = Key | Annotated[list[Key], Meta(max_length=MOST_KEYS)]
Top = Annotated[int, Meta(ge=1, le=MOST_RESULTS, description="The most results to give.")]
Level = Annotated[float, Meta(gt=0, le=0.999999, description="The interval's probability.")]


class Question(msgspec.Struct, forbid_unknown_fields=True):
    """A request's body. Its fields are the keywords of the Python method."""


class Route(abc.ABC):
    """One path, for one model.

    Attributes:
        question, result: the types of the request's body and of the answer's.
        description: what it does for this model.
        example: a body that it answers. It is published, so it names no row of a table.
    """

    question: type[Question]
    result: type[msgspec.Struct]
    description: str
    example: dict[str, Any]

    @abc.abstractmethod
    def answer(self, question: Any) -> msgspec.Struct:
        """A `result` for a `question`. Raises `InputError` if there is none."""

    def is_quick(self, question: Any) -> bool:
        """Whether to answer at once, as handing the question to a thread would take longer."""
        return False

    def warm_up(self) -> None:  # noqa: B027
        """Builds whatever a first request would wait for, and `example` does not touch."""


def as_strings(keys: Any) -> list[str]:
    """One key or a list of them, as the model spells keys."""
    return [str(key) for key in keys] if isinstance(keys, list) else [str(keys)]


def unknown_among(keys: list[str], positions: np.ndarray) -> list[str]:
    """The distinct keys whose `[keys]` positions are -1."""
    return list(dict.fromkeys(keys[index] for index in np.flatnonzero(positions < 0)))


def as_records(columns: Mapping[str, np.ndarray]) -> list[dict[str, Any]]:
    """A dict for each row, from `[rows]` arrays by name."""
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in rows]
