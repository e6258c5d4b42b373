"""Reads tables with a line for each pair: row, column, and perhaps a value, time and name."""

import functools
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trainer.errors import InputError
from trainer.reading.fields import Place, TotalFinder, as_keys
from trainer.reading.headings import PICK, as_before, choose_columns, refuse_sentences, refuse_times
from trainer.reading.options import TableOptions
from trainer.reading.parts import open_parts
from trainer.reading.records import Records
from trainer.reading.report import Report, shown
from trainer.reading.times import read_times

_ROLES = ("row", "column", "value")
_TIMES_ADVICE = "--time reads such as 2024-01-31 18:00, 31/01/2024, 31 Jan 2024 and Unix time."


class PairBatch(NamedTuple):
    """Lines of a table, with Arrow arrays of strings. `times` are as `read_times` gives them."""

    rows: pa.Array
    columns: pa.Array
    values: np.ndarray | None
    times: np.ndarray | None = None
    names: pa.Array | None = None

    def only(self, kept: np.ndarray) -> "PairBatch":
        parts: list[Any] = [
            x.filter(kept) if isinstance(x, pa.Array) else x if x is None else x[kept] for x in self
        ]
        return PairBatch(*parts)


def pair_batches(
    parts: list[Any],
    real: bool,
    encoding: str,
    options: TableOptions,
    report: Report,
    insisted: bool,
    headings: Mapping[str, str],
) -> Iterator[PairBatch]:
    """The sound lines of files or of a frame, in order. The others are counted in `report`.

    Args:
        insisted: the user has said that these are pairs, even if they look like sentences.
        headings: those of the table that a model was trained on, by role.
    """
    further: list[str] = []  # the roles of the last file's columns beside the pairs'

    def choose(records: Records, options: TableOptions) -> tuple[list[int], bool]:
        options = as_before(records, options, headings)
        further[:] = options.further_columns
        if not (insisted or options.columns or report.layout):
            refuse_sentences(records)
        return choose_columns(records, options)

    first_names = None
    for records, positions, header in open_parts(parts, encoding, options, choose):
        names = [records.names[position].casefold() for position in positions]
        roles = dict(zip([*_ROLES[: len(names) - len(further)], *further], positions, strict=True))
        if first_names is None:
            first_names = names
            _describe(records, roles, header, report)
        if header and names != first_names and sorted(names) == sorted(first_names):
            raise InputError(f"{records.name} orders its columns unlike the first file. {PICK}.")
        yield from _read(records, roles, header, real, options, report)


def _describe(records: Records, roles: dict[str, int], header: bool, report: Report) -> None:
    sources = []
    for role, position in roles.items():
        if heading := records.names[position] if header else "":
            report.headings[role] = heading
        sources.append(f"{role}s from {shown(heading) if heading else f'field {position + 1}'}")
    report.layout = f"pairs: {', '.join(sources)}"


def _read(
    records: Records,
    roles: dict[str, int],
    header: bool,
    real: bool,
    options: TableOptions,
    report: Report,
) -> Iterator[PairBatch]:
    numbers = records.number_reader(options.decimal, f"{PICK}.")
    totals = TotalFinder()
    positions = list(dict.fromkeys(roles.values()))  # an item's name may be its identifier
    for read, lines in records.read(positions, header):
        place = records.place(lines)
        own = {role: read[positions.index(position)] for role, position in roles.items()}
        keys = as_keys(own["row"], place), as_keys(own["column"], place)
        faults = {
            f"an empty {role} identifier": pc.equal(cells, "").to_numpy(zero_copy_only=False)
            for role, cells in zip(_ROLES, keys, strict=False)
        }
        values = times = None
        if "value" in own:
            values, unreadable = numbers.parse(own["value"], place)
            if not (options.columns or report.rows):
                refuse_times(records, roles["value"], values)
            faults |= _faults_of(values, unreadable, real, report)
            faults["a total of the rows above"] = totals.find(keys[0], values)
        if "time" in own:
            times = read_times(own["time"])
            faults["a time that is missing or not a date"] = timeless = np.isnan(times).all(axis=1)
            if 2 * np.count_nonzero(timeless) > len(times):
                report.remedies[_TIMES_ADVICE] = None
        cells = [*keys, *(own[role] for role in ("value", "time") if role in own)]
        sound = report.add(faults, functools.partial(_example, cells, place))
        if not report.first and sound.any():
            report.first = _record(cells, int(sound.argmax()))
        names = as_keys(own["name"], place) if "name" in own else None
        batch = PairBatch(*keys, values, times, names)
        yield batch if sound.all() else batch.only(sound)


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
