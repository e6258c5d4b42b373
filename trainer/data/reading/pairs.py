"""Reads tables with a line for each pair: row, column and an optional value."""

import functools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trainer.data.reading.fields import Place, TotalFinder, as_keys
from trainer.data.reading.headings import PICK, choose_columns, refuse_sentences, refuse_times
from trainer.data.reading.options import TableOptions
from trainer.data.reading.parts import open_parts
from trainer.data.reading.records import Records
from trainer.data.reading.report import Report, shown
from trainer.errors import InputError

_ROLES = ("row", "column", "value")


class PairBatch(NamedTuple):
    """Lines of a table: two Arrow arrays of strings, and `[lines]` float64 values if it has any."""

    rows: pa.Array
    columns: pa.Array
    values: np.ndarray | None


def pair_batches(
    parts: list[Any],
    real: bool,
    encoding: str,
    options: TableOptions,
    report: Report,
    insisted: bool,
) -> Iterator[PairBatch]:
    """The sound lines of files or of a frame, in order. The others are counted in `report`.

    Args:
        insisted: the user has said that these are pairs, even if they look like sentences.
    """

    def choose(records: Records, options: TableOptions) -> tuple[list[int], bool]:
        if not (insisted or options.columns or report.layout):
            refuse_sentences(records)
        return choose_columns(records, options)

    first_names = None
    for records, positions, header in open_parts(parts, encoding, options, choose):
        names = [records.names[position].casefold() for position in positions]
        if first_names is None:
            first_names = names
            _describe(records, positions, header, report)
        if header and names != first_names and sorted(names) == sorted(first_names):
            raise InputError(f"{records.name} orders its columns unlike the first file. {PICK}.")
        yield from _read(records, positions, header, real, options, report)


def _describe(records: Records, positions: list[int], header: bool, report: Report) -> None:
    sources = []
    for role, position in zip(_ROLES, positions, strict=False):
        if heading := records.names[position] if header else "":
            report.headings[role] = heading
        sources.append(f"{role}s from {shown(heading) if heading else f'field {position + 1}'}")
    report.layout = f"pairs: {', '.join(sources)}"


def _read(
    records: Records,
    positions: list[int],
    header: bool,
    real: bool,
    options: TableOptions,
    report: Report,
) -> Iterator[PairBatch]:
    numbers = records.number_reader(options.decimal, f"{PICK}.")
    totals = TotalFinder()
    for (rows, columns, *rest), lines in records.read(positions, header):
        place = records.place(lines)
        keys = as_keys(rows, place), as_keys(columns, place)
        faults = {
            f"an empty {role} identifier": pc.equal(cells, "").to_numpy(zero_copy_only=False)
            for role, cells in zip(_ROLES, keys, strict=False)
        }
        values = None
        if rest:
            values, unreadable = numbers.parse(rest[0], place)
            if not (options.columns or report.rows):
                refuse_times(records, positions[2], values)
            faults |= _faults_of(values, unreadable, real, report)
            faults["a total of the rows above"] = totals.find(keys[0], values)
        cells = [*keys, *rest]
        sound = report.add(faults, functools.partial(_example, cells, place))
        if not report.first and sound.any():
            report.first = _record(cells, int(sound.argmax()))
        if sound.all():
            yield PairBatch(*keys, values)
        else:
            kept = None if values is None else values[sound]
            yield PairBatch(keys[0].filter(sound), keys[1].filter(sound), kept)


def _example(columns: list[pa.Array], place: Place, index: int) -> str:
    return f"{place(index)}: {_record(columns, index)}"


def _record(columns: list[pa.Array], index: int) -> str:
    cells = (cells[index].as_py() for cells in columns)
    return ", ".join(shown("" if cell is None else cell) for cell in cells)


def _faults_of(
    values: np.ndarray, unreadable: np.ndarray, real: bool, report: Report
) -> dict[str, np.ndarray]:
    faults = {"a value that is not a number": unreadable, "an infinite value": np.isinf(values)}
    if 2 * np.count_nonzero(unreadable) > len(values):
        report.remedies[f"{PICK}, or give --text-column NAME or --input baskets."] = None
    if real:
        return faults
    missing, negative = np.isnan(values) & ~unreadable, values < 0
    if missing.any() or negative.any():
        report.remedies["If the values are measurements, not counts, use --model real."] = None
    return faults | {"a missing count": missing, "a negative count": negative}
