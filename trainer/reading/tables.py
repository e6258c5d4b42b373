"""Reads any table: pairs, lists, baskets or a matrix, from files or from memory."""

import collections
import dataclasses
import logging
import os
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import scipy.sparse

from trainer.errors import InputError
from trainer.reading.columnar import is_frame
from trainer.reading.files import kind_of_input
from trainer.reading.folders import kinds_in
from trainer.reading.lists import basket_batches, is_list_of_lists, list_batches
from trainer.reading.matrices import read_matrix
from trainer.reading.options import TABLE_INPUTS, TableOptions
from trainer.reading.pairs import PairBatch, pair_batches
from trainer.reading.parts import parts_of
from trainer.reading.report import Report, describe, shown
from trainer.reading.table import Table
from trainer.reading.times import settle

_DEFAULTS = TableOptions()
_LISTED = {"lists": list_batches, "baskets": basket_batches}
_ZEROS = (
    "as their count is 0. If 0 is a rating, use --model real; to count every row once, give "
    "--columns ROW,COLUMN."
)

logger = logging.getLogger(__name__)


class Pairs(NamedTuple):
    """Every line of a table of pairs. `values` is `[lines]` float64, NaN where one is missing."""

    rows: list[str]
    columns: list[str]
    values: np.ndarray | None


def read_table(
    source: Any,
    *,
    input: str | None = None,
    real: bool = False,
    encoding: str = "utf-8",
    options: TableOptions = _DEFAULTS,
    headings: Mapping[str, str] | None = None,
) -> Table:
    """Read the filled cells of a table. A pair that stands twice is returned twice.

    Args:
        source: a path or URL, a list of them, a pandas frame, an Arrow table, a SciPy sparse
            matrix, a NumPy array or, for lists and baskets, a list of lists.
        input: one of `TABLE_INPUTS`; by default, what the suffix or the type suggests.
        real: whether values are real numbers, where 0 is a value and an empty cell is missing,
            or counts, where 0 is absent.
        headings: those of a model's own table, by role. A file that has them is read by them.
    """
    sources = _as_sources(source, input)
    kinds = {_kind(own, input, options) for own in sources}
    if options.further_columns and kinds != {"pairs"}:
        raise InputError("--time and --name-column need a table with a line for each pair.")
    if len(sources) > 1 and ("matrix" in kinds or any(map(is_frame, sources))):
        raise InputError("Only files of pairs can be joined. Give one matrix or frame at a time.")
    if kinds == {"matrix"}:
        table = _read_matrix(sources[0], real, encoding, options)
    else:
        if real and input in _LISTED:
            raise InputError(f"--input {input} holds no values. Real values come as pairs.")
        batches, report = _open(sources, input, real, encoding, options, headings)
        table = _collect(batches, real, report, options)
    if not len(table.values):
        name = sources[0] if isinstance(sources[0], str | os.PathLike) else "The table"
        if input in _LISTED:
            raise InputError(f"{name} lists no columns. Check --delimiter.")
        raise InputError(f"{name} has no {'values' if real else 'counts above 0'}.")
    for keys in (table.row_keys, table.column_keys):
        _warn_of_lookalikes(keys)
    return table


def read_pairs(
    source: Any,
    *,
    input: str = "pairs",
    real: bool = True,
    encoding: str = "utf-8",
    options: TableOptions = _DEFAULTS,
    headings: Mapping[str, str] | None = None,
) -> tuple[Pairs, dict[str, str]]:
    """Every pair in order, and the table's headings. With `real=False`, values must be counts."""
    if input == "matrix":
        raise InputError("A matrix names no pairs. Give pairs, --input lists or --input baskets.")
    stream, report = _open(_as_sources(source, input), input, real, encoding, options, headings)
    batches = list(stream)
    report.finish(options.skip_bad_rows)
    values = [
        np.full(len(batch.rows), np.nan) if batch.values is None else batch.values
        for batch in batches
    ]
    pairs = Pairs(
        [key for batch in batches for key in batch.rows.to_pylist()],
        [key for batch in batches for key in batch.columns.to_pylist()],
        np.concatenate(values) if any(batch.values is not None for batch in batches) else None,
    )
    return pairs, report.headings


def _as_sources(source: Any, input: str | None) -> list[Any]:
    if not isinstance(source, list | tuple) or (input in _LISTED and is_list_of_lists(source)):
        return [source]
    if not source:
        raise InputError("No table was given.")
    return list(source)


def _kind(source: Any, input: str | None, options: TableOptions) -> str:
    if input is not None and input not in TABLE_INPUTS:
        raise InputError(f"--input must be {' or '.join(TABLE_INPUTS)} for a table, not {input!r}.")
    if isinstance(source, np.ndarray) or scipy.sparse.issparse(source):
        if input not in (None, "matrix"):
            raise InputError(f"An array is read as a matrix. Put {input} in a pandas frame.")
        return "matrix"
    if is_frame(source) or (input in _LISTED and is_list_of_lists(source)):
        return input or "pairs"
    if not isinstance(source, str | os.PathLike):
        raise InputError(
            f"A table is a path, a frame, a sparse matrix or an array, not {type(source).__name__}."
            " A list of lists needs input='baskets' or input='lists'."
        )
    by_suffix = "pairs" if kinds_in(source) == {"pairs"} else kind_of_input(source)
    if by_suffix == "matrix" and input not in (None, "matrix"):
        raise InputError(f"{source} is a matrix. Leave out --input {input}.")
    if input is None and by_suffix == "text":
        if options.columns or options.further_columns:
            return "pairs"
        raise InputError(f"Say what {source} holds, with --input pairs, matrix, lists or baskets.")
    return input or by_suffix


def _read_matrix(source: Any, real: bool, encoding: str, options: TableOptions) -> Table:
    if options.columns:
        raise InputError("--columns picks the columns of pairs. Leave it out for a matrix.")
    if options.skip_bad_rows:
        raise InputError("--skip-bad-rows applies to pairs and lists. Leave it out for a matrix.")
    table = read_matrix(source, real, encoding, options)
    if len(table.values):
        row, column = table.row_keys[table.rows[0]], table.column_keys[table.columns[0]]
        logger.info(
            "Read %s as a matrix. Its first filled cell is %s, %s, %g.",
            *(describe([source]), shown(row), shown(column), table.values[0]),
        )
    return table


def _open(
    sources: list[Any],
    input: str | None,
    real: bool,
    encoding: str,
    options: TableOptions,
    headings: Mapping[str, str] | None,
) -> tuple[Iterator[PairBatch], Report]:
    if options.row_labels or options.column_labels:
        raise InputError("Label files are for matrices. Pairs hold their own identifiers.")
    parts = parts_of(sources)
    report = Report(describe(parts))
    if input in _LISTED:
        return _LISTED[input](parts, encoding, options, report), report
    return pair_batches(parts, real, encoding, options, report, bool(input), headings or {}), report


def _collect(
    batches: Iterable[PairBatch], real: bool, report: Report, options: TableOptions
) -> Table:
    sides = [[pa.array([], pa.string()).dictionary_encode()] for _ in range(2)]
    parts, times = [np.empty(0)], []
    named: collections.Counter[tuple[str, str]] = collections.Counter()
    for batch in batches:
        if batch.values is None and real:
            raise InputError("Real values need a third column. Give --columns ROW,COLUMN,VALUE.")
        values = np.ones(len(batch.rows)) if batch.values is None else batch.values
        kept = ~np.isnan(values) if real else values > 0
        if dropped := len(kept) - int(np.count_nonzero(kept)):
            report.unused["as their value is missing." if real else _ZEROS] += dropped
            batch, values = batch.only(kept), values[kept]
        for side, own in zip(sides, batch[:2], strict=True):
            side.append(own.dictionary_encode())
        parts.append(values)
        if batch.times is not None:
            times.append(batch.times)
        if batch.names is not None:
            named.update(zip(batch.columns.to_pylist(), batch.names.to_pylist(), strict=True))
    report.finish(options.skip_bad_rows)
    rows, columns = (pa.chunked_array(side).combine_chunks() for side in sides)
    names = rows.dictionary.to_pylist(), columns.dictionary.to_pylist()
    positions = rows.indices.to_numpy(), columns.indices.to_numpy()
    usual = {key: name for (key, name), _ in reversed(named.most_common()) if name}
    table = Table(*names, *positions, np.concatenate(parts), report.headings, names=usual)
    if not sum(map(len, times)):
        return table
    seconds, order = settle(times, options.date_order, report.name)
    if len(seconds) != len(table.values):
        raise InputError(f"Only some files of {report.name} have times. Give --time COLUMN.")
    return dataclasses.replace(table, times=seconds, date_order=order)


def _warn_of_lookalikes(keys: list[str]) -> None:
    joined = "\n".join(keys) + "\n"
    if joined.isascii() and ".0\n" not in joined:
        return
    seen: dict[str, str] = {}
    for key in keys:
        looks = unicodedata.normalize("NFC", key).replace("\xa0", " ")
        if key.endswith(".0") and key[:-2].isdecimal():  # as pandas writes a column with gaps
            looks = key[:-2]
        if (other := seen.setdefault(looks, key)) != key:
            logger.warning(
                "%a and %a look alike, but are different identifiers. "
                "Spell them the same in the table if they should be one.",
                other,
                key,
            )
            return
