"""Reads tables with a line for each pair: row, column, and perhaps a value, time and name."""

import functools
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trainer.config.counting import TableOptions
from trainer.errors import InputError
from trainer.reading.cells.event_kinds import EventKinds
from trainer.reading.cells.fields import Place, as_keys, is_list, is_text, matches, sizes_of
from trainer.reading.cells.list_cells import parse_lists, refuse_listed_rows
from trainer.reading.cells.missing import MissingKeys, is_rounded
from trainer.reading.cells.number_reader import MISSING, NEGATIVE, REAL_ADVICE, value_faults
from trainer.reading.cells.sessions import NO_SESSION, session_hashes
from trainer.reading.cells.times import read_times_among
from trainer.reading.formats.columns import Records
from trainer.reading.formats.parts import open_parts
from trainer.reading.report import NO_ROW, Report, shown
from trainer.reading.tables import headings
from trainer.reading.tables.headings import PICK_ADVICE
from trainer.reading.tables.totals import TotalFinder

_TIMES_ADVICE = (
    "--time reads such as 2024-01-31 18:00+01:00, 31/01/24, 31 Jan 2024 and Unix time, "
    "or two columns as DATE,CLOCK."
)
_NUMBERS_ADVICE = "Write the values in one currency or without a unit, and with one decimal mark."
_WORDS_ADVICE = f"{PICK_ADVICE}, or give --text-column NAME or --input baskets."
_ROUNDED_ADVICE = "Export the table again, with its identifiers formatted as text."
_RETURNS_ADVICE = "--skip-bad-rows takes negative counts for returns, and nets them."
# Bad cells with digits share a spelling, and are no typing errors, if they are this many.
_MIN_SPELLED_CELLS = 3
_MIN_SPELLED_SHARE = 0.02
_SAMPLED_TIMES = 200

_Cells = dict[str, pa.Array]
"""A batch's columns, by role."""


class PairBatch(NamedTuple):
    """Some lines of a table.

    Attributes:
        rows, columns: `[lines]` identifiers, as Arrow strings. A guest's row is empty.
        values: `[lines]` float64, if the table has values.
        times: as `read_times` gives them, if it is a log.
        names: `[lines]` Arrow strings to show for the columns, if it has them.
        files: `[lines]` rising numbers, one for each file or sheet, if it is a log.
        sessions: `[lines]` as `session_hashes` gives them, if it has sessions.
    """

    rows: pa.Array
    columns: pa.Array
    values: np.ndarray | None
    times: np.ndarray | None = None
    names: pa.Array | None = None
    files: np.ndarray | None = None
    sessions: np.ndarray | None = None

    def only(self, kept: np.ndarray) -> "PairBatch":
        """Returns the lines that a `[lines]` mask keeps."""
        mask = pa.array(kept)

        def pick(each: pa.Array | np.ndarray) -> pa.Array | np.ndarray:
            return each.filter(mask) if isinstance(each, pa.Array) else each.compress(kept, axis=0)

        return PairBatch._make(None if each is None else pick(each) for each in self)


class Request(NamedTuple):
    """How a table is to be read. See `opening.open_table` for the fields."""

    input: str | None
    real: bool
    encoding: str
    options: TableOptions
    headings: Mapping[str, str]
    weights: Mapping[str, float]


def pair_batches(parts: list[Any], request: Request, report: Report) -> Iterator[PairBatch]:
    """Yields the sound lines of files or of a frame, in order, and fills in the `report`."""
    trained = request.headings

    def choose(records: Records, given: TableOptions) -> tuple[dict[str, int], bool]:
        file_options = headings.follow_headings(records, given, trained)
        is_first_file = not report.layout
        if is_first_file and not request.input and not file_options.columns:
            headings.refuse_sentences(records)
        positions, header = headings.choose_columns(records, file_options)
        if file_options.columns is None:
            row, column = positions["row"], positions["column"]
            are_reversed = headings.are_reversed(records.names[row], records.names[column], trained)
            # A later file without a header is in the order of the first.
            if are_reversed if header else report.is_swapped:
                positions |= {"row": column, "column": row}
                report.is_swapped |= is_first_file
        return positions, header

    first_names: list[str] = []
    next_file = 0
    kinds = EventKinds({**request.weights, **request.options.event_weights})
    opened = open_parts(parts, request.encoding, request.options, choose)
    for records, positions, header in opened:
        names = [records.names[position].casefold() for position in positions.values()]
        if not first_names:
            first_names = names
            _describe(records, positions, header, report)
        if header and names != first_names and sorted(names) == sorted(first_names):
            raise InputError(
                f"{records.name} orders its columns unlike the first file. {PICK_ADVICE}."
            )
        if request.options.events and "value" not in positions:
            raise InputError(
                f"--events weighs a third column, and only two of {records.name} are read. "
                "Give --columns ROW,COLUMN,KIND."
            )
        reader = _PairReader(records, positions, header, request, report, kinds)
        yield from reader.batches(next_file)
        next_file += len(records.origins.starts)
    kinds.check(report.name, report.rows)


def _describe(records: Records, positions: dict[str, int], header: bool, report: Report) -> None:
    sources = []
    for role, position in positions.items():
        if heading := records.names[position] if header else "":
            report.headings[role] = heading
        sources.append(f"{role}s from {shown(heading) if heading else f'field {position + 1}'}")
    report.layout = f"pairs: {', '.join(sources)}"


class _PairReader:
    """Reads one file, whose columns' `positions` are given by role."""

    def __init__(
        self,
        records: Records,
        positions: dict[str, int],
        header: bool,
        request: Request,
        report: Report,
        kinds: EventKinds,
    ) -> None:
        self._records = records
        self._positions = positions
        self._header = header
        self._real = request.real
        self._options = request.options
        self._report = report
        self._kinds = kinds
        self._numbers = records.number_reader(request.options.decimal, f"{PICK_ADVICE}.")
        self._numbers.doubts_point |= not request.real
        self._missing_rows = MissingKeys()
        self._missing_columns = MissingKeys()
        self._missing_sessions = MissingKeys()
        self._totals = TotalFinder()

    def batches(self, first_file: int) -> Iterator[PairBatch]:
        later_starts = self._records.origins.starts[1:]
        for columns, lines in self._records.read(list(self._positions.values()), self._header):
            cells, lines = self._unlisted(dict(zip(self._positions, columns, strict=True)), lines)
            sizes = np.diff([0, *lines.searchsorted(later_starts), len(lines)])
            files = np.arange(first_file, first_file + len(sizes), dtype=np.int32).repeat(sizes)
            if len(lines):
                yield self._sound_lines(cells, self._records.place(lines), files)

    def _unlisted(self, cells: _Cells, lines: np.ndarray) -> tuple[_Cells, np.ndarray]:
        """Makes a line for each column in a list. Other lists of the line run along with it."""
        place = self._records.place(lines)
        items = parse_lists(cells["column"], place)
        if not is_list(items) or (not self._report.has_lists and _are_tuples(cells, items, place)):
            return cells, lines
        self._report.has_lists = True
        sizes = sizes_of(items)
        self._report.unused["as they list no column."] += int(np.count_nonzero(sizes == 0))
        owners = np.repeat(np.arange(len(lines)), sizes)
        flat = {}
        for role, column in cells.items():
            lists = items if role == "column" else parse_lists(column, place)
            flat[role] = lists.flatten() if is_list(lists) else column.take(owners)
            if is_list(lists) and (differs := sizes_of(lists) != sizes).any():
                raise InputError(f"{place(differs.argmax())}: its lists have different lengths.")
        return flat, lines[owners]

    def _sound_lines(self, cells: _Cells, place: Place, files: np.ndarray) -> PairBatch:
        rows, columns = as_keys(cells["row"], place), as_keys(cells["column"], place)
        refuse_listed_rows(rows, place(0))
        names = as_keys(cells.pop("name"), place) if "name" in cells else None
        faults = {
            NO_ROW: self._missing_rows.find(rows, cells["row"].type),
            "an empty column identifier": self._missing_columns.find(columns, cells["column"].type),
        }
        for role, keys in (("row", rows), ("column", columns)):
            if is_text(cells[role]) and (is_cut := is_rounded(keys)).any():
                faults[f"a {role} identifier that a spreadsheet has rounded"] = is_cut
                self._report.advise_respelling(_ROUNDED_ADVICE)
        values = times = sessions = None
        if "session" in cells:
            keys = as_keys(cells["session"], place)
            is_missing = self._missing_sessions.find(keys, cells["session"].type)
            sessions = session_hashes(keys, is_missing)
            is_guest = faults[NO_ROW] & (sessions != NO_SESSION)
            faults[NO_ROW] = faults[NO_ROW] & ~is_guest
            rows = pc.if_else(is_guest, "", rows)
        if "value" in cells and self._holds_kinds(cells["value"], place):
            values = self._kinds.weigh(as_keys(cells["value"], place))
            faults["no kind of event"] = np.isnan(values)
        elif "value" in cells:
            values = self._read_values(cells["value"], place, faults)
            faults["a total of the rows above"] = self._totals.find(rows, columns, values)
        if "time" in cells:
            times = self._read_times(cells, place)
            faults["a time that is missing or not a date"] = np.isnan(times).all(axis=1)
        if self._options.events:  # an ignored line may have any fault
            faults = {cause: mask & (values != 0) for cause, mask in faults.items()}

        def show(at: int) -> str:
            return ", ".join(shown(as_keys(each[at : at + 1], place)[0]) for each in cells.values())

        is_sound = self._report.add(faults, lambda index: f"{place(index)}: {show(index)}")
        if not self._report.first and is_sound.any():
            self._report.first = show(int(is_sound.argmax()))
        exports = None if times is None else files
        batch = PairBatch(rows, columns, values, times, names, exports, sessions)
        return batch if is_sound.all() else batch.only(is_sound)

    def _holds_kinds(self, cells: pa.Array, place: Place) -> bool:
        """A later table of a model that has weights may hold plain numbers instead."""
        weights = self._kinds.weights
        if not weights or self._options.events or any(map(str.isdecimal, weights)):
            return bool(weights)
        return bool(matches(as_keys(cells, place), r"^\s*\pL").mean() > 0.5)

    def _read_values(
        self, cells: pa.Array, place: Place, faults: dict[str, np.ndarray]
    ) -> np.ndarray:
        """Also adds the mask of each cause that makes a value bad to `faults`."""
        values, unreadable = self._numbers.parse(cells, place)
        if not self._report.rows and not self._options.columns:
            headings.refuse_times(self._records, self._positions["value"], values)
        faults["a value that is not a number"] = unreadable
        faults |= value_faults(values, self._real)
        if _share_a_spelling(cells, unreadable):
            self._report.advise_respelling(_NUMBERS_ADVICE)
        if unreadable.mean() > 0.5:
            self._report.advise(_WORDS_ADVICE)
        if not self._real:
            if unreadable.any():
                self._kinds.note(as_keys(cells.filter(unreadable), place))
            faults[MISSING] &= ~unreadable
            if "time" in self._positions or self._options.skip_bad_rows:  # they are returns
                faults[NEGATIVE][:] = False
            if faults[MISSING].any() or faults[NEGATIVE].any():
                self._report.advise(REAL_ADVICE)
            if faults[NEGATIVE].any():
                self._report.advise(_RETURNS_ADVICE)
        return values

    @functools.cached_property
    def _sampled_times(self) -> pa.Array:
        """Some times from each of the file's batches, in a pass of their own."""
        roles = {role: at for role, at in self._positions.items() if role in ("time", "clock")}
        parts = []
        for columns, lines in self._records.read(list(roles.values()), self._header):
            cells = (each[:: 1 + len(lines) // _SAMPLED_TIMES] for each in columns)
            place = self._records.place(lines)
            parts.append(_spelled_times(dict(zip(roles, cells, strict=True)), place))
        return pa.concat_arrays([part for part in parts if part.type == parts[0].type])

    def _read_times(self, cells: _Cells, place: Place) -> np.ndarray:
        spelled = _spelled_times(cells, place)
        times = read_times_among(spelled, lambda: self._sampled_times)
        unreadable = np.isnan(times).all(axis=1)
        if _share_a_spelling(spelled, unreadable):
            self._report.advise_respelling(_TIMES_ADVICE)
        elif unreadable.mean() > 0.5:
            self._report.advise(_TIMES_ADVICE)
        return times


def _are_tuples(cells: _Cells, items: pa.Array, place: Place) -> bool:
    """Texts such as `[0, 5]` are keys if all have as many items, and each has one value."""
    if not is_text(cells["column"]) or "value" not in cells or np.ptp(sizes_of(items)):
        return False
    is_pythons_list = matches(cells["column"], r"""^\[['"]""").any()
    return not is_pythons_list and not is_list(parse_lists(cells["value"], place))


def _spelled_times(cells: _Cells, place: Place) -> pa.Array:
    if "clock" not in cells:
        return cells["time"]
    # A date may come with a midnight of its own.
    days = pc.replace_substring_regex(as_keys(cells["time"], place), r"[ T]0?0:00[0:.]*Z?$", "")
    return pc.binary_join_element_wise(days, as_keys(cells["clock"], place), " ")


def _share_a_spelling(cells: pa.Array, unreadable: np.ndarray) -> bool:
    """Whether many unreadable cells differ and have digits, unlike a placeholder or a word."""
    if not is_text(cells) or unreadable.mean() < _MIN_SPELLED_SHARE:
        return False
    return matches(pc.unique(cells.filter(unreadable)), r"\d").sum() >= _MIN_SPELLED_CELLS
