"""Reads any table: pairs, lists, baskets or a matrix, from files or from memory."""

import dataclasses
import os
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from trainer.config.counting import TABLE_INPUTS, TableOptions
from trainer.errors import EmptyInputError, InputError
from trainer.reading.formats.columnar import is_frame
from trainer.reading.report import Report, describe
from trainer.reading.sources.files import kind_of_input
from trainer.reading.sources.folders import kinds_in, parts_of
from trainer.reading.table import Table
from trainer.reading.tables.lists import (
    basket_batches,
    is_list_of_lists,
    list_batches,
    sequence_batches,
)
from trainer.reading.tables.matrices import read_matrix
from trainer.reading.tables.pairs import PairBatch, Request, pair_batches

_DEFAULTS = TableOptions()
_LIST_READERS = {"lists": list_batches, "sequences": sequence_batches, "baskets": basket_batches}
# Why sound rows are left out.
_MISSING_REASON = "as their value is missing."
_ZERO_REASON = (
    "as their count is 0. If 0 is a rating, use --model real; to count every row once, give "
    "--columns ROW,COLUMN."
)
_IGNORED_REASON = "as their kind of event has the weight 0."


class Pairs(NamedTuple):
    """Every line of a table of pairs. `values` is `[lines]` float64, NaN where one is missing."""

    rows: list[str]
    columns: list[str]
    values: np.ndarray | None


@dataclasses.dataclass(frozen=True)
class FilledLines:
    """Yields a table's batches once, without missing values or zero counts. None is empty.

    Bad rows are refused at the end, when the `report` is whole.

    Attributes:
        is_one_file: whether the user named one file, or gave one frame.
        is_sequence: whether the order of the lines is that of the events, which have no times.
        if_empty: is raised if no line is left.
    """

    batches: Iterator[PairBatch]
    report: Report
    real: bool
    options: TableOptions
    is_one_file: bool
    is_sequence: bool
    if_empty: InputError

    def __iter__(self) -> Iterator[PairBatch]:
        is_empty = True
        for batch in map(self._filled, self.batches):
            if len(batch.rows):
                is_empty = False
                yield batch
        self.report.finish(self.options.skip_bad_rows)
        if is_empty:
            raise self.if_empty

    @property
    def zeros(self) -> int:
        """How many lines were left out for a count of 0."""
        return self.report.unused[_ZERO_REASON]

    def _filled(self, batch: PairBatch) -> PairBatch:
        if batch.values is None:
            if self.real:
                raise InputError(
                    "Real values need a third column. Give --columns ROW,COLUMN,VALUE."
                )
            return batch
        kept = ~np.isnan(batch.values) if self.real else batch.values != 0
        if kept.all():
            return batch
        reason = _IGNORED_REASON if self.options.events else _ZERO_REASON
        self.report.unused[_MISSING_REASON if self.real else reason] += int((~kept).sum())
        return batch.only(kept)


def open_table(
    source: Any,
    *,
    input: str | None = None,
    real: bool = False,
    encoding: str = "utf-8",
    options: TableOptions = _DEFAULTS,
    headings: Mapping[str, str] | None = None,
    weights: Mapping[str, float] | None = None,
) -> Table | FilledLines:
    """Reads the filled cells of a matrix, or opens any other table to be read in batches.

    Args:
        source: a path or URL, a list of them, a pandas frame, an Arrow table, a SciPy sparse
            matrix, a NumPy array or, for lists and baskets, a list of lists.
        input: one of `TABLE_INPUTS`; by default, what the suffix or the type suggests.
        real: whether values are real numbers, where 0 is a value and an empty cell is missing,
            or counts, where 0 is absent.
        encoding: that of text files.
        options: what the user said of the layout.
        headings: those of a model's own table, by role. A file that has them is read by them.
        weights: a model's own `--events`, for a value column that holds its kinds.
    """
    sources = _as_sources(source, input)
    kinds = {_kind_of(part, input, options) for part in sources}
    if options.further_columns and kinds not in ({"pairs"}, {"lists"} if options.time else None):
        flags = "--time, --session" if options.session else "--time"
        raise InputError(f"{flags} and --name-column need a table with a line for each pair.")
    if options.events and (real or kinds != {"pairs"}):
        raise InputError("--events needs a table of counts, with a line for each event.")
    if len(sources) > 1 and ("matrix" in kinds or any(map(is_frame, sources))):
        raise InputError("Only files of pairs can be joined. Give one matrix or frame at a time.")
    if real and input in _LIST_READERS:
        raise InputError(f"--input {input} holds no values. Real values come as pairs.")

    name = sources[0] if isinstance(sources[0], str | os.PathLike) else "The table"
    if_empty: InputError = EmptyInputError(
        f"{name} has no {'values' if real else 'counts above 0'}."
    )
    if input in _LIST_READERS:
        if_empty = InputError(f"{name} lists no columns. Check --delimiter.")

    if kinds == {"matrix"}:
        matrix = read_matrix(sources[0], real, encoding, options)
        if not len(matrix.values):
            raise if_empty
        return matrix
    request = Request(input, real, encoding, options, headings or {}, weights or {})
    batches, report = _open_pairs(sources, request)
    is_one_file = len(sources) == 1 and report.name == describe(sources)
    return FilledLines(batches, report, real, options, is_one_file, input == "sequences", if_empty)


def read_pairs(
    source: Any,
    *,
    input: str = "pairs",
    real: bool = True,
    encoding: str = "utf-8",
    options: TableOptions = _DEFAULTS,
    headings: Mapping[str, str] | None = None,
    weights: Mapping[str, float] | None = None,
) -> tuple[Pairs, Report]:
    """Reads every pair in order, also those whose value is 0 or missing.

    See `open_table` for the arguments.

    Returns:
        The pairs, and how they were read.
    """
    if input == "matrix":
        raise InputError("A matrix names no pairs. Give pairs, --input lists or --input baskets.")
    request = Request(input, real, encoding, options, headings or {}, weights or {})
    batches, report = _open_pairs(_as_sources(source, input), request)
    rows: list[str] = []
    columns: list[str] = []
    values = []
    has_values = False
    for batch in batches:
        if not real and batch.values is not None:
            is_return = batch.values < 0
            report.unused["as their count is negative."] += int(np.count_nonzero(is_return))
            batch = batch.only(~is_return)
        rows += batch.rows.to_pylist()
        columns += batch.columns.to_pylist()
        values.append(np.full(len(batch.rows), np.nan) if batch.values is None else batch.values)
        has_values |= batch.values is not None
    report.finish(options.skip_bad_rows)
    return Pairs(rows, columns, np.concatenate(values) if has_values else None), report


def _is_python_lists(source: Any, input: str | None) -> bool:
    return input in _LIST_READERS and is_list_of_lists(source)


def _as_sources(source: Any, input: str | None) -> list[Any]:
    if not isinstance(source, list | tuple) or _is_python_lists(source, input):
        return [source]
    if not source:
        raise InputError("No table was given.")
    return list(source)


def _kind_of(source: Any, input: str | None, options: TableOptions) -> str:
    """Which of `TABLE_INPUTS` one source is read as."""
    if input is not None and input not in TABLE_INPUTS:
        raise InputError(f"--input must be {' or '.join(TABLE_INPUTS)} for a table, not {input!r}.")
    if isinstance(source, np.ndarray) or scipy.sparse.issparse(source):
        if input not in (None, "matrix"):
            raise InputError(f"An array is read as a matrix. Put {input} in a pandas frame.")
        return "matrix"
    if is_frame(source) or _is_python_lists(source, input):
        return input or "pairs"
    if not isinstance(source, str | os.PathLike):
        raise InputError(
            f"A table is a path, a frame, a sparse matrix or an array, not {type(source).__name__}."
            " A list of lists needs input='baskets', 'lists' or 'sequences'."
        )

    by_suffix = "pairs" if kinds_in(source) == {"pairs"} else kind_of_input(source)
    if by_suffix == "matrix" and input not in (None, "matrix"):
        raise InputError(f"{source} is a matrix. Leave out --input {input}.")
    if input is None and by_suffix == "text":
        if options.columns or options.further_columns or options.events:
            return "pairs"
        raise InputError(f"Say what {source} holds, with --input pairs, matrix, lists or baskets.")
    return input or by_suffix


def _open_pairs(sources: list[Any], request: Request) -> tuple[Iterator[PairBatch], Report]:
    """The batches of pairs, lists or baskets, and the report that reading them fills in."""
    if request.options.row_labels or request.options.column_labels:
        raise InputError("Label files are for matrices. Pairs hold their own identifiers.")
    parts = parts_of(sources)
    report = Report(describe(parts))
    read = _LIST_READERS.get(request.input or "", pair_batches)
    return read(parts, request, report), report
