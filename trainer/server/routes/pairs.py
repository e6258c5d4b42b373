"""`/predict` for a factorization: the distribution of each pair's value."""

from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import Meta

from trainer.errors import InputError
from trainer.model.keys import paired
from trainer.model.probabilities import probabilistic_likelihood
from trainer.queries import Model
from trainer.server.routes import (
    MOST_ROWS,
    Key,
    Level,
    Question,
    Route,
    as_records,
    as_strings,
    unknown_among,
)
from trainer.web.warnings import catching_warnings

ManyKeys = Key | Annotated[list[Key], Meta(max_length=MOST_ROWS)]
Values = float | Annotated[list[float | None], Meta(max_length=MOST_ROWS)]


class PairsQuestion(Question):
    """The pairs. A single key is paired with all the others."""

    rows: ManyKeys
    columns: ManyKeys
    values: Annotated[Values | None, Meta(description="One for each pair, for `log_prob`.")] = None
    level: Level = 0.9
    if_nonzero: Annotated[bool, Meta(description="For counts: given that it is not 0.")] = False


class PairPredictions(msgspec.Struct):
    """A result for each pair, in order. All the numbers of a pair with an unknown key are null."""

    results: list[dict[str, str | float | None]]
    unknown_rows: list[str]
    skipped: Annotated[list[str], Meta(description="The unknown columns of the question.")]


class Pairs(Route):
    question = PairsQuestion
    result = PairPredictions

    def __init__(self, model: Model) -> None:
        self._model = model
        self._known_pair = model.rows.keys[0], model.columns.keys[0]
        self._fields = list(self._predict(*self._known_pair))
        self.description = (
            f"For each pair: `row`, `column`, `{'`, `'.join(self._fields)}`, and with `values` "
            "`log_prob`."
        )
        row = model.rows.keys[0] if model.specification.kind.symmetric else "ROW"
        self.example = {"rows": [row], "columns": [model.columns.keys[0]]}

    def answer(self, question: PairsQuestion) -> PairPredictions:
        rows, columns = paired(as_strings(question.rows), as_strings(question.columns))
        values = _as_values(question.values, len(rows))
        # Only known keys reach the model, whose error for another would suggest other people's.
        row_positions = self._model.rows.find(rows)
        column_positions = self._model.columns.resolve(columns)
        known = np.flatnonzero((row_positions >= 0) & (column_positions >= 0))

        fields = self._fields if values is None else [*self._fields, "log_prob"]
        table = {name: np.full(len(rows), np.nan) for name in fields}
        if len(known):
            predictions = self._predict(
                [rows[index] for index in known],
                [columns[index] for index in known],
                values=None if values is None else values[known],
                level=question.level,
                if_nonzero=question.if_nonzero,
            )
            for name in fields:
                table[name][known] = predictions[name]
        keys = {"row": np.array(rows, object), "column": np.array(columns, object)}
        return PairPredictions(
            results=as_records(keys | table),
            unknown_rows=unknown_among(rows, row_positions),
            skipped=unknown_among(columns, column_positions),
        )

    def _predict(self, rows: Any, columns: Any, **keywords: Any) -> dict[str, np.ndarray]:
        with catching_warnings(), np.errstate(all="ignore"):  # an absurd value just gets null
            predictions = self._model.predict(rows, columns, **keywords)
        del predictions["observed"]  # it is the row's history
        return predictions


def route_for(model: Model) -> Route:
    """The route of a model that has probabilities."""
    probabilistic_likelihood(model.specification)  # says why any other has none
    return Pairs(model)


def _as_values(values: float | list[float | None] | None, pairs: int) -> np.ndarray | None:
    """`[pairs]`, with NaN for a missing value."""
    if values is None:
        return None
    array = np.atleast_1d(np.array(values, np.float64))
    if len(array) != pairs:
        raise InputError(f"There are {len(array)} values for {pairs} pairs. Give one for each.")
    return array
