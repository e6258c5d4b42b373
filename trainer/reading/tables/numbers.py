"""Reads one column of numbers and its predictors: in batches, whole, or split into groups."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trainer.config.counting import TableOptions
from trainer.errors import InputError
from trainer.reading.cells.fields import (
    Place,
    as_keys,
    is_empty,
    is_text,
    map_distinct,
    refuse_first,
)
from trainer.reading.cells.missing import is_missing, is_missing_category, without_gaps
from trainer.reading.cells.number_reader import NumberReader, check_values, is_number
from trainer.reading.cells.times import read_times, settle_order
from trainer.reading.formats.records import open_column, open_records
from trainer.reading.tables.totals import find_summaries

_MAX_NAMED_SUMMARIES = 5
_ADVICE = "Correct it, leave the cell empty or, if the line is no observation, delete it."
_FLAG_ADVICE = "is no flag. --censored takes 1 or true for a lower limit, and else 0 or false."
_FLAGS = {"1": 1, "1.0": 1, "true": 1, "yes": 1, "0": 0, "0.0": 0, "false": 0, "no": 0}
# A predictor's kind is judged by this many of its distinct cells.
_JUDGED_CELLS = 1000
# Among whole numbers, fewer cells with letters are typing errors, and not codes such as 85123A.
_MIN_CODES = 3

logger = logging.getLogger(__name__)


class Observations(NamedTuple):
    """Rows of a table, as `[rows]` arrays in which NaN or NaT is a gap.

    Attributes:
        values: float64.
        predictors: by name; float64 numbers, datetime64 dates, or categories as objects.
        weights: float64, none of them negative.
        censored: whether each value is only a lower limit.
        groups: each row's text in the column of `by`.
    """

    values: np.ndarray
    predictors: dict[str, np.ndarray]
    weights: np.ndarray | None = None
    censored: np.ndarray | None = None
    groups: np.ndarray | None = None

    def take(self, rows: np.ndarray) -> "Observations":
        """Returns some rows, given by their positions or by a mask."""
        predictors = {name: column[rows] for name, column in self.predictors.items()}
        others = [None if column is None else column[rows] for column in self[2:]]
        return Observations(self.values[rows], predictors, *others)

    def complete(self) -> "Observations":
        """Returns the rows in which nothing is missing."""
        columns = [self.values, self.weights, *self.predictors.values()]
        # Only a gap differs from itself; `isnan` cannot take texts.
        are_filled = [column == column for column in columns if column is not None]
        return self.take(np.logical_and.reduce(are_filled))


class ObservationReader:
    """Yields a table's `Observations` in bounded batches, as often as it is iterated.

    Args:
        path: a file of records, or a frame. Its columns are given by name or position from 1.
        column: the values. Without it, all of them are NaN.
        by: the column whose cells name the groups.
        on: the predictors, or `["all"]` for every other column. The `kinds` of an earlier table
            are imposed, and then empty rows are kept too, so that results line up with the file.
        weights: the column of weights.
        censored: the column that marks lower limits, by 1 or true.
        encoding: that of a text file.
        **options: fields of `TableOptions`.

    Attributes:
        kinds: `number`, `date` or `category`, by the predictor's name.
        date_order: that of the dates, once a batch has shown it.
    """

    def __init__(
        self,
        path: Any,
        column: str | None,
        by: str | None = None,
        on: Sequence[str] | Mapping[str, str] = (),
        *,
        weights: str | None = None,
        censored: str | None = None,
        encoding: str = "utf-8",
        **options: Any,
    ) -> None:
        layout = TableOptions.parse(options)
        if column and not (by or on or weights or censored):
            self.records = open_column(path, column, encoding, layout)
        else:
            self.records = open_records(path, encoding, layout)
        self.date_order: str | None = layout.date_order
        given = {"values": column, "weights": weights, "censored": censored, "groups": by}
        self._roles = {role: self.records.position(name) for role, name in given.items() if name}
        is_named = any(map(self.records.has, [column] if column else on))
        is_headed = is_named or self.records.has_header([self._roles.get("values", 0)])
        self._header = bool(is_headed if layout.header is None else layout.header)
        if self._header:
            self.records.skip_further_headers()
        self._decimal = layout.decimal or self.records.decimal
        self._predictors = self._find_predictors(list(on))
        self._named_summaries: set[str] = set()
        self._keeps_all_rows = isinstance(on, Mapping)
        if isinstance(on, Mapping):
            self.records = self.records.with_empty_rows()
            self._predictors = dict(zip(on, self._predictors.values(), strict=True))
        self.kinds = dict(on) if isinstance(on, Mapping) else self._find_kinds()

    def __iter__(self) -> Iterator[Observations]:
        positions = [0, *self._roles.values(), *self._predictors.values()]
        convention = self._decimal, self.records.delimiter
        numbers = {index: NumberReader(*convention, _ADVICE, bad_marks=()) for index in positions}
        for columns, lines in self.records.read(positions, self._header):
            place = self.records.place(lines)
            cells = dict(zip(positions, columns, strict=True))
            fields: dict[str, Any] = {"values": np.full(len(lines), np.nan), "predictors": {}}
            for role, index in self._roles.items():
                fields[role] = self._read(role, cells[index], numbers[index], place)
            for name, index in self._predictors.items():
                kind = self.kinds[name]
                fields["predictors"][name] = self._read(kind, cells[index], numbers[index], place)
            batch = Observations(**fields)
            has_labels = is_text(cells[0]) and not self._keeps_all_rows
            yield self._without_summaries(batch, cells[0], place) if has_labels else batch

    def by_group(self) -> dict[str | None, Observations]:
        """Reads the whole table.

        Returns:
            The rows of each group, in order of appearance; without `by`, one group named `None`.
        """
        batches = list(self)
        if not batches:
            raise InputError(f"{self.records.name} has no rows below its header.")
        values, tables, *others = zip(*batches, strict=True)
        predictors = {
            name: np.concatenate([table[name] for table in tables]) for name in self.kinds
        }
        joined = [None if parts[0] is None else np.concatenate(parts) for parts in others]
        whole = Observations(np.concatenate(values), predictors, *joined)
        if not np.isnan(whole.values).all():
            lowest, highest = np.nanmin(whole.values), np.nanmax(whole.values)
            logger.info("Read values from %.10g to %.10g.", lowest, highest)
        if whole.groups is None:
            return {None: whole}
        groups = pa.array(whole.groups).dictionary_encode()
        codes = groups.indices.to_numpy()
        rows_by_group = np.split(np.argsort(codes, kind="stable"), np.bincount(codes).cumsum()[:-1])
        return dict(zip(groups.dictionary.to_pylist(), map(whole.take, rows_by_group), strict=True))

    def leave_out(self, names: Sequence[str]) -> None:
        """Reads these predictors no more."""
        for name in names:
            del self.kinds[name], self._predictors[name]

    def heading(self, role: str) -> str | None:
        """The name of the column of `values`, `weights`, `censored` or `groups`, if it is read."""
        return self._name_at(self._roles[role]) if role in self._roles else None

    def _name_at(self, position: int) -> str:
        """A column's heading, or `column 3` if it has none of its own."""
        name = self.records.names[position]
        has_headings = self._header or not self.records.is_grid
        is_own = has_headings and name and self.records.names.count(name) == 1
        return name if is_own else f"column {position + 1}"

    def _find_predictors(self, on: list[str]) -> dict[str, int]:
        """Each predictor's position, by its name."""
        if on == ["all"]:
            taken = self._roles.values()
            positions = [index for index in self.records.data_positions if index not in taken]
        else:
            positions = [self.records.position(name) for name in on]
        predictors: dict[str, int] = {}
        for position in positions:
            name = self._name_at(position)
            if name in predictors or position == self._roles.get("values"):
                raise InputError(f"{name!r} stands twice in --column and --on. Leave one out.")
            predictors[name] = position
        return predictors

    def _find_kinds(self) -> dict[str, str]:
        """Reads on until each predictor has shown a value, which is usually in the first batch."""
        kinds: dict[str, str | None] = dict.fromkeys(self._predictors)
        batches = self.records.read(list(self._predictors.values()), self._header)
        while None in kinds.values() and (batch := next(batches, None)):
            for name, cells in zip(self._predictors, batch[0], strict=True):
                kinds[name] = kinds[name] or _kind_of(cells)
        return {name: kind or "number" for name, kind in kinds.items()}

    def _read(self, kind: str, cells: pa.Array, numbers: NumberReader, place: Place) -> np.ndarray:
        """Converts a column, by its field of `Observations` or by a predictor's kind."""
        if kind == "groups":
            return map_distinct(str, as_keys(cells, place), object)
        if kind == "category":
            return map_distinct(_category, as_keys(cells, place), object)
        if kind == "censored":
            text = as_keys(cells, place)
            flags = map_distinct(lambda cell: _FLAGS.get(cell.lower(), np.nan), text)
            is_unmarked = is_empty(text) & ~(flags == 0).any()  # beside 0, an empty cell is a gap
            refuse_first(np.isnan(flags) & ~is_unmarked, text, place, _FLAG_ADVICE)
            return flags == 1
        if kind == "date":
            return self._read_dates(without_gaps(cells), place)
        if kind == "number" and self._keeps_all_rows:
            cells = _truths_as_digits(cells)
        values = numbers.read(cells, place)
        check_values(values, real=True, place=place, largest=np.inf)
        if kind == "weights":
            refuse_first(values < 0, cells, place, "is negative, and so is not a weight.")
        return values

    def _read_dates(self, cells: pa.Array, place: Place) -> np.ndarray:
        times = read_times(cells)
        is_date = ~np.isnan(times).all(axis=1)
        refuse_first(~is_date & np.array(cells.is_valid()), cells, place, "is not a date.")
        dates = np.full(len(cells), np.datetime64("NaT", "s"))
        if is_date.any():
            name = self.records.name
            seconds, self.date_order = settle_order([times[is_date]], self.date_order, name)
            dates[is_date] = seconds.astype(np.int64)
        return dates

    def _without_summaries(
        self, batch: Observations, labels: pa.Array, place: Place
    ) -> Observations:
        is_summary = find_summaries(labels.fill_null(""), batch.values, place)
        for line in map(place, np.flatnonzero(is_summary)[:_MAX_NAMED_SUMMARIES]):
            if line not in self._named_summaries:  # in an earlier reading
                logger.warning("%s sums up other rows, and is left out.", line)
                self._named_summaries.add(line)
        return batch.take(~is_summary) if is_summary.any() else batch


def _kind_of(cells: pa.Array) -> str | None:
    """What most of a predictor's cells are, or `None` if all are gaps."""
    if not is_text(cells):
        return "date" if pa.types.is_temporal(cells.type) else "number"
    distinct = pc.unique(cells.drop_null())[:_JUDGED_CELLS].to_pylist()
    texts = [text.strip() for text in distinct if not is_missing(text)]
    words = [text for text in texts if not is_number(text)]
    if 2 * len(words) > len(texts):
        are_dates = ~np.isnan(read_times(pa.array(words))).all(axis=1)
        return "date" if are_dates.mean() > 0.5 else "category"
    codes = [word for word in words if word.isalnum() and not word.isalpha()]
    if len(codes) >= _MIN_CODES and all(map(str.isdecimal, set(texts) - set(words))):
        return "category"
    return "number" if texts else None


def _category(cell: str) -> str | float:
    return np.nan if is_missing_category(cell) else cell.strip()


def _truths_as_digits(cells: pa.Array) -> pa.Array:
    """True and false as 1 and 0, which they are in a file that has types."""
    if not is_text(cells):
        return cells
    found = pc.index_in(pc.ascii_lower(cells), pa.array(["false", "true"], cells.type))
    return pc.coalesce(found.cast(cells.type), cells)
