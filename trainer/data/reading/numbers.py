"""Reads one column of numbers, whole or split into groups."""

import itertools
import logging
import re
from typing import Any

import numpy as np
import pyarrow as pa

from trainer.data.reading.fields import as_keys, check_values, is_total, is_word
from trainer.data.reading.options import TableOptions
from trainer.data.reading.records import Records, open_records
from trainer.errors import InputError

_MOST_FURTHER_HEADERS = 3

logger = logging.getLogger(__name__)


def read_column(
    path: Any, column: str, by: str | None = None, *, encoding: str = "utf-8", **options: Any
) -> dict[str | None, np.ndarray]:
    """Read a column as float64, with NaN for missing values.

    Args:
        path: a file of records, or a frame.
        column: the column's name, or its position from 1.
        by: a column whose values name the groups. Rows that leave it empty form the group `""`.
        **options: fields of `TableOptions`.

    Returns:
        The values of each group, in order of appearance; without `by`, one group named `None`.
    """
    settings = TableOptions(**options)
    records = open_records(path, encoding, settings)
    positions = [records.position(name) for name in (column, by) if name is not None]
    header = settings.header
    if header is None:
        header = records.has(column) or is_word(records.names[positions[0]])
    if header:
        _skip_further_headers(records, positions[0])
    advice = "Correct it, leave the cell empty or, if the line is no observation, delete it."
    numbers = records.number_reader(settings.decimal, advice)

    parts, groups, total = [], [], None
    for (first, cells, *group), lines in records.read([0, *positions], header):
        place = records.place(lines)
        parts.append(numbers.read(cells, place))
        check_values(parts[-1], True, place)
        groups += [as_keys(keys, place) for keys in group]
        labels = [is_total(str(label)) for label in first[-100:].to_pylist()]
        total = place(-1) if labels[-1] and sum(labels) == 1 else None
    if not parts:
        raise InputError(f"{records.name} has no rows below its header.")
    if total:
        raise InputError(f"{total} is a total, not an observation. Remove it.")
    values = np.concatenate(parts)
    if by is None:
        return {None: values}
    encoded = pa.concat_arrays(groups).dictionary_encode()
    codes = encoded.indices.to_numpy()
    samples = np.split(values[np.argsort(codes, kind="stable")], np.bincount(codes).cumsum()[:-1])
    return dict(zip(encoded.dictionary.to_pylist(), samples, strict=True))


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
