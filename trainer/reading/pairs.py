"""Reads tables with a line for each pair: row, column, and perhaps a value, time and name."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trainer.config.counting import TableOptions
from trainer.errors import InputError
from trainer.reading.fields import Place, as_keys, is_text, matches
from trainer.reading.headings import (
    PAIR_ROLES,
    PICK_ADVICE,
    are_reversed,
    choose_columns,
    follow_headings,
    refuse_sentences,
    refuse_times,
)
from trainer.reading.missing import MissingKeys
from trainer.reading.number_reader import LARGEST_VALUE
from trainer.reading.parts import open_parts
from trainer.reading.records import Records
from trainer.reading.report import NO_ROW, Report, shown
from trainer.reading.times import read_times
from trainer.reading.totals import TotalFinder

_TIMES_ADVICE = "--time reads such as 2024-01-31 18:00+01:00, 31/01/24, 31 Jan 2024 and Unix time."
_NUMBERS_ADVICE = "Write the values in one currency or without a unit, and with one decimal mark."
_WORDS_ADVICE = f"{PICK_ADVICE}, or give --text-column NAME or --input baskets."
_REAL_ADVICE = "If the values are measurements, not counts, use --model real."
_RETURNS_ADVICE = "--skip-bad-rows takes negative counts for returns, and nets them."
# Bad cells with digits share a spelling, and are no typing errors, if they are this many.
_MIN_SPELLED_CELLS = 3
_MIN_SPELLED_SHARE = 0.02

_Faults = dict[str, np.ndarray]
"""For each cause, the mask of a batch's bad rows."""


class PairBatch(NamedTuple):
    """Some lines of a table.

    Attributes:
        rows: `[lines]` identifiers, as Arrow strings.
        columns: the same.
        values: `[lines]` float64, if the table has values.
        times: as `read_times` gives them, if it is a log.
        names: `[lines]` Arrow strings to show for the columns, if it has them.
        files: `[lines]` rising numbers, one for each file, if it is a log.
    """

    rows: pa.Array
    columns: pa.Array
    values: np.ndarray | None
    times: np.ndarray | None = None
    names: pa.Array | None = None
    files: np.ndarray | None = None

    def only(self, kept: np.ndarray) -> "PairBatch":
        """Returns the lines that a `[lines]` mask keeps."""
        return PairBatch(
            self.rows.filter(kept),
            self.columns.filter(kept),
            None if self.values is None else self.values[kept],
            None if self.times is None else self.times[kept],
            None if self.names is None else self.names.filter(kept),
            None if self.files is None else self.files[kept],
        )


def pair_batches(
    parts: list[Any],
    real: bool,
    encoding: str,
    options: TableOptions,
    report: Report,
    insisted: bool,
    headings: Mapping[str, str],
) -> Iterator[PairBatch]:
    """Yields the sound lines of files or of a frame, in order.

    Args:
        parts: the files, or the frame.
        real: whether the values are real numbers, or counts.
        encoding: that of text files.
        options: the user's.
        report: is told the layout, and counts the bad lines.
        insisted: the user has said that these are pairs, even if they look like sentences.
        headings: those of the table that a model was trained on, by role.
    """

    def choose(records: Records, given: TableOptions) -> tuple[dict[str, int], bool]:
        file_options = follow_headings(records, given, headings)
        is_first_file = not report.layout
        if is_first_file and not insisted and not file_options.columns:
            refuse_sentences(records)
        positions, header = choose_columns(records, file_options)
        if file_options.columns is None:
            first, second = (records.names[position] for position in positions[:2])
            # A later file without a header is in the order of the first.
            is_swapped = are_reversed(first, second, headings) if header else report.is_swapped
            if is_swapped:
                positions[:2] = positions[1::-1]
            if is_first_file:
                report.is_swapped = is_swapped
        further_roles = list(file_options.further_columns)
        roles = [*PAIR_ROLES[: len(positions) - len(further_roles)], *further_roles]
        return dict(zip(roles, positions, strict=True)), header

    first_names = None
    next_file = 0
    for records, positions, header in open_parts(parts, encoding, options, choose):
        names = [records.names[position].casefold() for position in positions.values()]
        if first_names is None:
            first_names = names
            _describe(records, positions, header, report)
        if header and names != first_names and sorted(names) == sorted(first_names):
            raise InputError(
                f"{records.name} orders its columns unlike the first file. {PICK_ADVICE}."
            )
        reader = _PairReader(records, positions, real, options, report)
        for batch in reader.batches(header, first_file=next_file):
            if batch.files is not None and len(batch.files):
                next_file = int(batch.files[-1]) + 1
            yield batch


def _describe(records: Records, positions: dict[str, int], header: bool, report: Report) -> None:
    sources = []
    for role, position in positions.items():
        heading = records.names[position] if header else ""
        if heading:
            report.headings[role] = heading
            sources.append(f"{role}s from {shown(heading)}")
        else:
            sources.append(f"{role}s from field {position + 1}")
    report.layout = f"pairs: {', '.join(sources)}"


class _PairReader:
    """Reads one file, whose columns' `positions` are given by role."""

    def __init__(
        self,
        records: Records,
        positions: dict[str, int],
        real: bool,
        options: TableOptions,
        report: Report,
    ) -> None:
        self._records = records
        self._positions = positions
        self._real = real
        self._columns_were_picked = bool(options.columns)
        self._takes_returns = "time" in positions or options.skip_bad_rows
        self._report = report
        self._numbers = records.number_reader(options.decimal, f"{PICK_ADVICE}.")
        self._numbers.doubts_point |= not real
        self._missing_rows = MissingKeys()
        self._missing_columns = MissingKeys()
        self._totals = TotalFinder()

    def batches(self, header: bool, first_file: int) -> Iterator[PairBatch]:
        # An item's name may be its identifier.
        distinct = list(dict.fromkeys(self._positions.values()))
        for columns, lines in self._records.read(distinct, header):
            by_position = dict(zip(distinct, columns, strict=True))
            cells = {role: by_position[position] for role, position in self._positions.items()}
            files = first_file + self._records.file_numbers(lines) if "time" in cells else None
            yield self._sound_lines(cells, self._records.place(lines), files)

    def _sound_lines(
        self, cells: dict[str, pa.Array], place: Place, files: np.ndarray | None
    ) -> PairBatch:
        rows = as_keys(cells["row"], place)
        columns = as_keys(cells["column"], place)
        faults = {
            NO_ROW: self._missing_rows.find(rows),
            "an empty column identifier": self._missing_columns.find(columns),
        }
        shown_columns = [rows, columns]
        values = None
        if "value" in cells:
            values, value_faults = self._read_values(cells["value"], place)
            faults |= value_faults
            faults["a total of the rows above"] = self._totals.find(rows, values)
            shown_columns.append(cells["value"])
        times = None
        if "time" in cells:
            times, time_faults = self._read_times(cells["time"])
            faults |= time_faults
            shown_columns.append(cells["time"])

        def example(index: int) -> str:
            return f"{place(index)}: {_show_line(shown_columns, index)}"

        is_sound = self._report.add(faults, example)
        if not self._report.first and is_sound.any():
            self._report.first = _show_line(shown_columns, int(is_sound.argmax()))
        names = as_keys(cells["name"], place) if "name" in cells else None
        batch = PairBatch(rows, columns, values, times, names, files)
        return batch if is_sound.all() else batch.only(is_sound)

    def _read_values(self, cells: pa.Array, place: Place) -> tuple[np.ndarray, _Faults]:
        values, unreadable = self._numbers.parse(cells, place)
        is_first_batch = not self._report.rows
        if is_first_batch and not self._columns_were_picked:
            refuse_times(self._records, self._positions["value"], values)

        faults = {"a value that is not a number": unreadable, "an infinite value": np.isinf(values)}
        faults[f"a value beyond {LARGEST_VALUE:g}"] = np.isfinite(values) & (
            abs(values) > LARGEST_VALUE
        )
        if _share_a_spelling(cells, unreadable):
            self._report.advise_respelling(_NUMBERS_ADVICE)
        if _is_majority(unreadable):
            self._report.advise(_WORDS_ADVICE)
        if not self._real:
            missing = np.isnan(values) & ~unreadable
            negative = (values < 0) & (not self._takes_returns)
            faults |= {"a missing count": missing, "a negative count": negative}
            if missing.any() or negative.any():
                self._report.advise(_REAL_ADVICE)
            if negative.any():
                self._report.advise(_RETURNS_ADVICE)
        return values, faults

    def _read_times(self, cells: pa.Array) -> tuple[np.ndarray, _Faults]:
        times = read_times(cells)
        unreadable = np.isnan(times).all(axis=1)
        if _share_a_spelling(cells, unreadable):
            self._report.advise_respelling(_TIMES_ADVICE)
        elif _is_majority(unreadable):
            self._report.advise(_TIMES_ADVICE)
        return times, {"a time that is missing or not a date": unreadable}


def _share_a_spelling(cells: pa.Array, unreadable: np.ndarray) -> bool:
    """Whether many unreadable cells differ and have digits, unlike a placeholder or a word."""
    if not is_text(cells) or unreadable.mean() < _MIN_SPELLED_SHARE:
        return False
    return matches(pc.unique(cells.filter(unreadable)), r"\d").sum() >= _MIN_SPELLED_CELLS


def _is_majority(mask: np.ndarray) -> bool:
    return bool(np.count_nonzero(mask) > len(mask) / 2)


def _show_line(columns: list[pa.Array], index: int) -> str:
    return ", ".join(_show_cell(column, index) for column in columns)


def _show_cell(column: pa.Array, index: int) -> str:
    if pa.types.is_temporal(column.type):  # without pandas, Python has no type for nanoseconds
        column, index = column.slice(index, 1).cast(pa.string()), 0
    cell = column[index].as_py()
    return shown("" if cell is None else cell)
