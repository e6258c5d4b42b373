"""Reads one column of numbers and its predictors, whole or split into groups."""

import itertools
import logging
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trainer.errors import InputError
from trainer.reading.fields import (
    NumberReader,
    Place,
    as_keys,
    check_values,
    is_missing,
    is_text,
    is_total,
    is_word,
)
from trainer.reading.options import TableOptions
from trainer.reading.records import Records, open_records

_MOST_FURTHER_HEADERS = 3

logger = logging.getLogger(__name__)


class Observations(NamedTuple):
    """`[n]` float64 values, and `[n]` numbers or texts for each predictor. NaN is missing."""

    values: np.ndarray
    predictors: dict[str, np.ndarray]

    def take(self, rows: np.ndarray) -> "Observations":
        predictors = {name: column[rows] for name, column in self.predictors.items()}
        return Observations(self.values[rows], predictors)

    def complete(self) -> "Observations":
        """The rows in which nothing is missing."""
        columns = self.values, *self.predictors.values()
        return self.take(np.logical_and.reduce([column == column for column in columns]))


def read_column(
    path: Any, column: str, by: str | None = None, **options: Any
) -> dict[str | None, np.ndarray]:
    """The values alone of `read_observations`."""
    groups = read_observations(path, column, by, **options)
    return {name: group.values for name, group in groups.items()}


def read_observations(
    path: Any,
    column: str,
    by: str | None = None,
    on: Sequence[str] = (),
    *,
    encoding: str = "utf-8",
    **options: Any,
) -> dict[str | None, Observations]:
    """Read a column of numbers.

    Args:
        path: a file of records, or a frame.
        column: the column's name, or its position from 1.
        by: a column whose values name the groups. Rows that leave it empty form the group `""`.
        on: the predictors' columns. One that holds words and no number is read as categories.
        **options: fields of `TableOptions`.

    Returns:
        The rows of each group, in order of appearance; without `by`, one group named `None`.
    """
    settings = TableOptions(**options)
    records = open_records(path, encoding, settings)
    positions = [records.position(name) for name in (column, *on, by) if name is not None]
    header = settings.header
    if header is None:
        header = records.has(column) or is_word(records.names[positions[0]])
    if header:
        _skip_further_headers(records, positions[0])
    advice = "Correct it, leave the cell empty or, if the line is no observation, delete it."
    numbers = records.number_reader(settings.decimal, advice)
    predictors = {
        name: _Predictor(records.number_reader(settings.decimal, advice))
        for name in _predictor_names(records, positions[: 1 + len(on)], header)
    }

    parts, groups, total = [], [], None
    for (first, cells, *others), lines in records.read([0, *positions], header):
        place = records.place(lines)
        parts.append(numbers.read(cells, place))
        check_values(parts[-1], True, place)
        for predictor, own in zip(predictors.values(), others, strict=False):
            predictor.read(own, place)
        groups += [as_keys(keys, place) for keys in others[len(on) :]]
        labels = [is_total(str(label)) for label in first[-100:].to_pylist()]
        total = place(-1) if labels[-1] and sum(labels) == 1 else None
    if not parts:
        raise InputError(f"{records.name} has no rows below its header.")
    if total:
        raise InputError(f"{total} is a total, not an observation. Remove it.")
    columns = {name: np.concatenate(predictor.parts) for name, predictor in predictors.items()}
    table = Observations(np.concatenate(parts), columns)
    if by is None:
        return {None: table}
    encoded = pa.concat_arrays(groups).dictionary_encode()
    codes = encoded.indices.to_numpy()
    rows = np.split(np.argsort(codes, kind="stable"), np.bincount(codes).cumsum()[:-1])
    return dict(zip(encoded.dictionary.to_pylist(), map(table.take, rows), strict=True))


class _Predictor:
    """Reads numbers or categories, whichever the first batch with a value holds."""

    def __init__(self, numbers: NumberReader) -> None:
        self.parts: list[np.ndarray] = []
        self._numbers = numbers
        self._has_words: bool | None = None

    def read(self, cells: pa.Array, place: Place) -> None:
        if self._has_words is None and is_text(cells):
            texts = [text for text in pc.unique(cells).to_pylist() if not is_missing(text or "")]
            self._has_words = all(map(is_word, texts)) if texts else None
        if not self._has_words:
            self.parts.append(self._numbers.read(cells, place))
            check_values(self.parts[-1], True, place)
            return
        encoded = pc.utf8_trim_whitespace(as_keys(cells, place)).dictionary_encode()
        # Among words, "none" is far more often an answer than a gap.
        texts = [
            np.nan if is_missing(text) and text.lower() != "none" else text
            for text in encoded.dictionary.to_pylist()
        ]
        self.parts.append(np.array(texts, object)[encoded.indices.to_numpy()])


def _predictor_names(records: Records, positions: list[int], header: bool) -> list[str]:
    """`positions` starts with that of the values."""
    headings = records.names if header or not records.grid else [""] * len(records.names)
    names = [
        headings[at] if headings[at] and headings.count(headings[at]) == 1 else f"column {at + 1}"
        for at in positions
    ]
    for count, name in enumerate(names):
        if name in names[:count]:
            raise InputError(f"{name!r} stands twice in --column and --on. Leave one out.")
    return names[1:]


def _skip_further_headers(records: Records, position: int) -> None:
    """Units, or the tickers of a price download, stand in rows of their own below the names."""
    if records.grid is None:
        return
    head = records.grid.head
    below = head[1 : min(1 + _MOST_FURTHER_HEADERS, len(head) - 1)]
    rows = list(itertools.takewhile(lambda row: not re.search(r"[\d#]", "".join(row[1])), below))
    if any(is_word(cell) for _, fields in rows for cell in fields[position : position + 1]):
        del head[1 : 1 + len(rows)]
        logger.warning(
            "%s: %d row(s) without a number, from %r, are taken for part of the header.",
            *(records.where(rows[0][0]), len(rows), ", ".join(rows[0][1])[:50]),
        )
