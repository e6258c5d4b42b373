"""Reads tables with a line for each pair: row, column and an optional value."""

import os
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trainer.data.reading.fields import NumberReader, as_keys, check_values, first_true, is_word
from trainer.data.reading.files import files_in
from trainer.data.reading.options import TableOptions
from trainer.data.reading.records import Records, is_frame, names_identifiers, open_records
from trainer.data.reading.sniffing import filled
from trainer.errors import InputError

_PICK = "Pick the columns with --columns ROW,COLUMN,VALUE"
_VALUE_NAME = re.compile(r"(?i)(count|play|weight|rating|value|score|amount)s?|quantity")
_TIME_NAME = re.compile(r"(?i)(.*[ _])?(time_?stamp|date|datetime)|ts|\w+ed_at")


class PairBatch(NamedTuple):
    """Lines of a table: two Arrow arrays of strings, and `[lines]` float64 values if it has any."""

    rows: pa.Array
    columns: pa.Array
    values: np.ndarray | None


def pair_batches(
    source: Any, real: bool, encoding: str, options: TableOptions
) -> Iterator[PairBatch]:
    """Every line of a frame, a path or a list of paths, checked and in order."""
    if is_frame(source):
        sources = [source]
    else:
        paths = [source] if isinstance(source, str | os.PathLike) else source
        sources = [file for path in paths for file in files_in(path)]
    first_names = None
    for each in sources:
        records = open_records(each, encoding, options)
        positions, header = _choose_columns(records, options)
        names = [records.names[position].casefold() for position in positions]
        first_names = first_names or names
        if header and names != first_names and sorted(names) == sorted(first_names):
            raise InputError(f"{records.name} orders its columns unlike the first file. {_PICK}.")
        yield from _read(records, positions, header, real, options)


def _read(
    records: Records, positions: list[int], header: bool, real: bool, options: TableOptions
) -> Iterator[PairBatch]:
    delimiter = records.text.delimiter if records.text else None
    numbers = NumberReader(options.decimal, delimiter, f"Correct it, or p{_PICK[1:]}.")
    for (rows, columns, *rest), lines in records.read(positions, header):
        place = records.place(lines)
        keys = as_keys(rows, place), as_keys(columns, place)
        for side, cells in zip(("row", "column"), keys, strict=True):
            if (index := first_true(pc.equal(cells, ""))) is not None:
                raise InputError(
                    f"{place(index)}: the {side} identifier is empty. Fill it in or drop the line."
                )
        values = numbers.read(rest[0], place) if rest else None
        if values is not None:
            check_values(values, real, place)
        yield PairBatch(*keys, values)


def _choose_columns(records: Records, options: TableOptions) -> tuple[list[int], bool]:
    """The positions of the row, the column and any value; and whether there is a header."""
    header = True if records.text is None else options.header
    if options.columns is None:
        positions = _default_positions(records)
    else:
        wanted = options.columns.split(",")
        numbered = records.text is not None and all(name.strip().isdecimal() for name in wanted)
        if numbered and all(1 <= int(name) <= len(records.names) for name in wanted):
            positions = [int(name) - 1 for name in wanted]
        else:
            positions, header = [records.position(name) for name in wanted], True
        if len(wanted) not in (2, 3) or len(set(positions)) < len(wanted):
            raise InputError(f"--columns takes two or three different columns, not {wanted}.")
    if header is None:
        header = _has_header(records, positions)
    if header and options.columns is None and len(positions) == 3:
        row, column, value = (records.names[position] for position in positions)
        misplaced = _VALUE_NAME.fullmatch(row) or _VALUE_NAME.fullmatch(column)
        if _TIME_NAME.fullmatch(value) or (misplaced and not _VALUE_NAME.fullmatch(value)):
            raise InputError(
                f"{records.name}: {value!r} is unlikely to be the value in {records.listing()}. "
                f"{_PICK}, or ROW,COLUMN to count lines."
            )
    elif header and options.columns is None:
        for name in filter(_VALUE_NAME.fullmatch, (records.names[at] for at in positions)):
            raise InputError(
                f"{records.name}: {name!r} sounds like a value, so a column may be missing. "
                "If it holds identifiers, give --columns 1,2."
            )
    return positions, header


def _default_positions(records: Records) -> list[int]:
    positions = list(range(len(records.names)))
    if records.text:
        rows = [fields for _, fields in records.text.head]
        while not any(filled(fields[positions[-1] :]) for fields in rows):  # trailing delimiters
            positions.pop()
        if len(positions) > 2 and not records.names[0] and is_word(records.names[-1]):
            del positions[0]  # the unnamed index that pandas and R write
    if len(positions) < 2:
        raise InputError(
            f"{records.name} has one column, and pairs need two or three. Check --delimiter or, "
            "for a frame, call reset_index()."
        )
    if len(positions) > 3:
        raise InputError(
            f"{records.name} has {len(positions)} columns: {records.listing()}. "
            f"{_PICK}, or give --input matrix."
        )
    return positions


def _has_header(records: Records, positions: list[int]) -> bool:
    assert records.text is not None
    first = [records.names[position] for position in positions]
    rows = [
        [fields[position].strip() for position in positions]
        for _, fields in records.text.head
        if len(fields) > max(positions) and filled(fields)
    ]
    below = [[row[side] for row in rows if row != first] for side in (0, 1)]
    if len(first) == 3:  # a bad count on the first line is an error, not a heading
        headings = names_identifiers(first[0]) and names_identifiers(first[1])
        recurs = first[0] in below[0] or first[1] in below[1]
        numbered = not is_word(first[0]) and not is_word(first[1])
        return is_word(first[2]) and (headings or not (recurs or numbered))
    if all(map(names_identifiers, first)):
        return True
    if not all(map(is_word, first)) or first[0] in below[0] or first[1] in below[1]:
        return False
    if any(cells and not any(map(is_word, cells)) for cells in below):
        return True
    shapes = [re.sub(r"\d+", "0", cell) for cell in first]  # u17 is shaped like u4
    if not below[0] or any(
        shape in {re.sub(r"\d+", "0", cell) for cell in cells}
        for shape, cells in zip(shapes, below, strict=True)
    ):
        return False
    raise InputError(
        f"{records.name}: the first line ({records.listing()}) may be a header or a pair. "
        "Give --header or --no-header."
    )
