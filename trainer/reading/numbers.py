"""Reads one column of numbers and its predictors, whole or split into groups."""

import logging
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trainer.config.counting import TableOptions
from trainer.errors import InputError
from trainer.reading.cells import is_word
from trainer.reading.fields import Place, as_keys, is_text
from trainer.reading.headers import Column, Role, has_header
from trainer.reading.missing import is_missing, is_missing_category
from trainer.reading.number_reader import NumberReader, check_values
from trainer.reading.records import Records, open_records
from trainer.reading.totals import is_total

_MAX_FURTHER_HEADER_ROWS = 3
# A last row is a total only if none of this many before it is named like one too.
_ROWS_BEFORE_TOTAL = 99
_ADVICE = "Correct it, leave the cell empty or, if the line is no observation, delete it."

logger = logging.getLogger(__name__)


class Observations(NamedTuple):
    """`[n]` float64 values, and `[n]` numbers or texts for each predictor. NaN is missing."""

    values: np.ndarray
    predictors: dict[str, np.ndarray]

    def take(self, rows: np.ndarray) -> "Observations":
        """Returns some rows, given by their positions or by a mask."""
        predictors = {name: column[rows] for name, column in self.predictors.items()}
        return Observations(self.values[rows], predictors)

    def complete(self) -> "Observations":
        """Returns the rows in which nothing is missing."""
        is_complete = ~np.isnan(self.values)
        for column in self.predictors.values():
            is_complete &= column == column  # only NaN fails; `isnan` cannot take texts
        return self.take(is_complete)


def read_observations(
    path: Any,
    column: str,
    by: str | None = None,
    on: Sequence[str] = (),
    *,
    encoding: str = "utf-8",
    **options: Any,
) -> dict[str | None, Observations]:
    """Reads a column of numbers.

    Args:
        path: a file of records, or a frame.
        column: the column's name, or its position from 1.
        by: a column whose values name the groups. Rows that leave it empty form the group `""`.
        on: the predictors' columns. One that holds words and no number is read as categories.
        encoding: that of a text file.
        **options: fields of `TableOptions`.

    Returns:
        The rows of each group, in order of appearance; without `by`, one group named `None`.
    """
    layout = TableOptions.parse(options)
    records = open_records(path, encoding, layout)
    value_position = records.position(column)
    predictor_positions = [records.position(name) for name in on]
    group_positions = [] if by is None else [records.position(by)]

    header = layout.header
    if header is None:
        first_cell = Column(Role.NUMBER, records.names[value_position])
        header = records.has(column) or bool(has_header([first_cell]))
    if header:
        _skip_further_headers(records, value_position)
    _, *predictor_names = _column_names(records, [value_position, *predictor_positions], header)

    numbers = records.number_reader(layout.decimal, _ADVICE)
    predictors = [_Predictor(records.number_reader(layout.decimal, _ADVICE)) for _ in on]
    value_parts = []
    group_parts = []
    total_place = None
    positions = [0, value_position, *predictor_positions, *group_positions]
    for (labels, cells, *others), lines in records.read(positions, header):
        place = records.place(lines)
        value_parts.append(_read_real(numbers, cells, place))
        for predictor, predictor_cells in zip(predictors, others[: len(on)], strict=True):
            predictor.read(predictor_cells, place)
        if by is not None:
            group_parts.append(as_keys(others[-1], place))
        total_place = place(-1) if _ends_with_total(labels) else None
    if not value_parts:
        raise InputError(f"{records.name} has no rows below its header.")
    if total_place:
        raise InputError(f"{total_place} is a total, not an observation. Remove it.")

    predictor_columns = {
        name: np.concatenate(predictor.parts)
        for name, predictor in zip(predictor_names, predictors, strict=True)
    }
    observations = Observations(np.concatenate(value_parts), predictor_columns)
    if by is None:
        return {None: observations}
    return _split_into_groups(observations, pa.concat_arrays(group_parts))


class _Predictor:
    """Reads numbers or categories, whichever the first batch with a value holds."""

    def __init__(self, numbers: NumberReader) -> None:
        self.parts: list[np.ndarray] = []
        self._numbers = numbers
        self._has_words: bool | None = None

    def read(self, cells: pa.Array, place: Place) -> None:
        if self._has_words is None and is_text(cells):
            texts = [text for text in pc.unique(cells).to_pylist() if not is_missing(text or "")]
            if texts:
                self._has_words = all(map(is_word, texts))
        if self._has_words:
            self.parts.append(_read_categories(cells, place))
        else:
            self.parts.append(_read_real(self._numbers, cells, place))


def _read_real(numbers: NumberReader, cells: pa.Array, place: Place) -> np.ndarray:
    values = numbers.read(cells, place)
    check_values(values, real=True, place=place, largest=np.inf)
    return values


def _read_categories(cells: pa.Array, place: Place) -> np.ndarray:
    encoded = pc.utf8_trim_whitespace(as_keys(cells, place)).dictionary_encode()
    texts = encoded.dictionary.to_pylist()
    categories = [np.nan if is_missing_category(text) else text for text in texts]
    return np.array(categories, object)[encoded.indices.to_numpy()]


def _ends_with_total(labels: pa.Array) -> bool:
    if not is_text(labels):
        return False
    *earlier, last = map(str, labels[-1 - _ROWS_BEFORE_TOTAL :].to_pylist())
    return is_total(last) and not any(map(is_total, earlier))


def _split_into_groups(
    observations: Observations, groups: pa.Array
) -> dict[str | None, Observations]:
    encoded = groups.dictionary_encode()
    codes = encoded.indices.to_numpy()
    order = np.argsort(codes, kind="stable")
    ends = np.bincount(codes).cumsum()
    rows_by_group = np.split(order, ends[:-1])
    names = encoded.dictionary.to_pylist()
    return {name: observations.take(rows) for name, rows in zip(names, rows_by_group, strict=True)}


def _column_names(records: Records, positions: list[int], header: bool) -> list[str]:
    """Each column's heading, or `column 3` if it has none of its own."""
    has_headings = header or records.grid is None
    names: list[str] = []
    for position in positions:
        name = records.names[position]
        if not (has_headings and name and records.names.count(name) == 1):
            name = f"column {position + 1}"
        if name in names:
            raise InputError(f"{name!r} stands twice in --column and --on. Leave one out.")
        names.append(name)
    return names


def _skip_further_headers(records: Records, position: int) -> None:
    """Units, or the tickers of a price download, stand in rows of their own below the names."""
    if records.grid is None:
        return
    head = records.grid.head
    further_rows = []
    for line, fields in head[1:-1][:_MAX_FURTHER_HEADER_ROWS]:
        if re.search(r"[\d#]", "".join(fields)):  # a number, or an error such as #VALUE!
            break
        further_rows.append((line, fields))
    if not any(position < len(fields) and is_word(fields[position]) for _, fields in further_rows):
        return
    del head[1 : 1 + len(further_rows)]
    first_line, first_fields = further_rows[0]
    logger.warning(
        "%s: %d row(s) without a number, from %r, are taken for part of the header.",
        records.where(first_line),
        len(further_rows),
        ", ".join(first_fields)[:50],
    )
