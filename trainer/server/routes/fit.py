"""`/predict` for a saved fit: each row's median, interval and quantiles."""

import datetime
import difflib
import reprlib
from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import Meta

from tfp_lambert.export.loading import SavedFit
from trainer.errors import InputError
from trainer.server.routes import MOST_ROWS, Level, Question, Route, as_records

_MOST_QUANTILES = 100
_MOST_NUMBERS = 100_000  # rows times quantiles
# What a cell of each kind of column may be, beside null. A category's code may be a number.
_CELL_TYPES: dict[str, Any] = {
    "number": float | bool,
    "category": str | int | float | bool,
    "date": str,
}
_EXAMPLE_CELLS = {"number": 1.0, "category": "CATEGORY", "date": "2024-01-31"}

Quantiles = Annotated[list[Annotated[float, Meta(gt=0, lt=1)]], Meta(max_length=_MOST_QUANTILES)]


class FitQuestion(Question):
    """`Fit` adds the field `x`, whose description depends on the fit's columns."""

    quantiles: Quantiles = msgspec.field(default_factory=list)
    level: Level = 0.9


class FitPredictions(msgspec.Struct):
    """A result for each row, in order. All the numbers of a row without an answer are null."""

    results: list[dict[str, float | None]]
    warnings: list[str]


class Fit(Route):
    result = FitPredictions

    def __init__(self, fit: SavedFit) -> None:
        self._fit = fit
        optional = [name for name in (fit.target, fit.manifest.get("censored")) if name]
        self._kinds = dict.fromkeys(optional, "number") | fit.columns
        self.question = self._question_type()
        self.description = (
            f"For each row, the `median`, `lower` and `upper` of {fit.target}, a field such as "
            "`q0.99` for each of `quantiles`, and `log_prob` if the row has that column too."
        )
        cells = {name: [_EXAMPLE_CELLS[kind]] for name, kind in fit.columns.items()}
        self.example = {"x": cells} if cells else {}

    def warm_up(self) -> None:
        cells = {name: [None] for name in self._kinds}
        self.answer(msgspec.convert({"x": cells}, self.question))  # it runs the other signatures

    def answer(self, question: Any) -> FitPredictions:
        columns = self._read_columns(question.x)
        rows = len(next(iter(columns.values()), [None]))
        if rows * len(question.quantiles) > _MOST_NUMBERS:
            raise InputError(f"Rows times quantiles may be {_MOST_NUMBERS:,}. Send fewer of them.")
        if not rows:
            return FitPredictions([], [])
        table = self._fit.predict(columns or None, question.quantiles, question.level)

        warnings = []
        if unanswered := np.isnan(table["median"]).sum():
            warnings.append(
                f"{unanswered} of {rows} rows have no answer, as each has a gap, or a group or "
                "category that the fit has not met."
            )
        return FitPredictions(as_records(table), warnings)

    def _question_type(self) -> type[Question]:
        """A heading may be any text, and a struct's field may not, so `x` is checked by hand."""
        cells = {name: _CELL_TYPES[kind] | None for name, kind in self._kinds.items()}
        lists = {name: cell | _list_of(cell) for name, cell in cells.items()}
        by_column = Annotated[dict[str, Any], Meta(extra_json_schema=self._schema(lists))]
        row = Annotated[dict[str, Any], Meta(extra_json_schema=self._schema(cells))]
        field = "x", by_column | _list_of(row) | None, None
        description = {"__doc__": "`x` has a value or a list for each column, or lists the rows."}
        return msgspec.defstruct("Rows", [field], bases=(FitQuestion,), namespace=description)  # type: ignore[return-value]

    def _schema(self, types: dict[str, Any]) -> dict[str, Any]:
        properties = {
            name: msgspec.json.schema(types[name]) | {"description": f"A {kind}."}
            for name, kind in self._kinds.items()
        }
        required = list(self._fit.columns)
        return {"properties": properties, "required": required, "additionalProperties": False}

    def _read_columns(self, x: dict[str, Any] | list[dict[str, Any]] | None) -> dict[str, list]:
        """Lists of one length, by column. A single value stands for that of every row."""
        if isinstance(x, list):
            for row in x:
                self._check_names(row)
            names = {name for row in x for name in row} or self._kinds
            x = {name: [row.get(name) for row in x] for name in names}
        x = x or {}
        self._check_names(x)
        lengths = {len(cells) for cells in x.values() if isinstance(cells, list)}
        if len(lengths) > 1:
            raise InputError(f"The lists of `x` have from {min(lengths)} to {max(lengths)} rows.")
        rows = max(lengths, default=1)
        return {
            name: self._read_cells(name, cells if isinstance(cells, list) else [cells] * rows)
            for name, cells in x.items()
        }

    def _check_names(self, given: dict[str, Any]) -> None:
        for name in given:
            if name not in self._kinds:
                near = difflib.get_close_matches(name[:200], self._kinds, n=1)
                listed = ", ".join(map(repr, self._kinds))
                remedy = f"Did you mean {near[0]!r}?" if near else f"It has {listed}."
                raise InputError(f"The fit has no column {reprlib.repr(name)}. {remedy}")
        for name in self._fit.columns:
            if name not in given:
                raise InputError(f"`x` lacks {name!r}. Give it for each row, or null for a gap.")

    def _read_cells(self, name: str, cells: list[Any]) -> list[Any]:
        """All of one type, as an Arrow array must be."""
        kind = self._kinds[name]
        try:
            cells = msgspec.convert(cells, _list_of(_CELL_TYPES[kind] | None))
        except msgspec.ValidationError as error:
            raise InputError(f"{name!r} must hold a {kind} in each row. {error}.") from None
        convert: Any = {"number": float, "category": str, "date": _in_utc}[kind]
        return [None if cell is None else convert(cell) for cell in cells]


def route_for(fit: SavedFit) -> Route:
    """The route of any saved fit."""
    return Fit(fit)


def _in_utc(text: str) -> datetime.datetime:
    """The moment, without a zone. One that had none is taken to be in UTC."""
    try:
        moment = datetime.datetime.fromisoformat(text)
        return moment.astimezone(datetime.UTC).replace(tzinfo=None) if moment.tzinfo else moment
    except (ValueError, OverflowError):
        raise InputError(
            f"{reprlib.repr(text)} is no date. Write 2024-01-31, or 2024-01-31T18:00:00+02:00."
        ) from None


def _list_of(item: Any) -> Any:
    return Annotated[list[item], Meta(max_length=MOST_ROWS)]
