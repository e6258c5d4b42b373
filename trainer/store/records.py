"""Writes many results as CSV, TSV, Parquet, JSON or JSON Lines."""

import functools
import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, BinaryIO

import numpy as np

from trainer.store.strict_json import as_json
from trainer.store.suffixes import check_file_name, split_suffixes

Batch = Sequence[list[str] | np.ndarray]
"""Some lines by column. The columns have one length, and are lists of keys or arrays of numbers."""

Emit = Callable[[str], Any]
Escape = Callable[[str], str]

_LINES_AT_ONCE = 2**14
_CACHED_KEYS = 2**17
# Some spreadsheets also split at a semicolon or a tab, which must not set a formula free.
_NEEDS_QUOTES = re.compile(r'[",\r\n]|\A\s|\s\Z|[;\t]\s*[=+\-@]')
_JSON_LINES = (".jsonl", ".ndjson")
_SUFFIXES = (".csv", ".tsv", ".parquet", ".json", *_JSON_LINES)


def check_path(path: str) -> None:
    """Raises `InputError`, before any work, if `write_file` would not write there."""
    from trainer.store.destination import check_outside_stored

    check_file_name(path, _SUFFIXES, "End the name in .csv, .tsv, .parquet, .json or .jsonl.")
    check_outside_stored(path)


def write_file(
    header: Sequence[str], batches: Iterable[Batch], path: str, escapes: Sequence[Escape] = ()
) -> None:
    """Writes each batch as it comes, in the format of the path's suffix. See `write_text`."""
    from trainer.store.destination import writing

    suffix, _ = split_suffixes(path)
    with writing(path) as stream:
        if suffix == ".parquet":
            _write_parquet(header, batches, stream)
        else:
            write_text(header, batches, suffix, escapes, lambda text: stream.write(text.encode()))


def write_text(
    header: Sequence[str],
    batches: Iterable[Batch],
    suffix: str,
    escapes: Sequence[Escape],
    emit: Emit,
) -> None:
    """Hands `emit` the text of each batch as it comes.

    Args:
        suffix: names the format, which by default is CSV.
        escapes: are applied in turn to each key, in CSV and TSV.
    """
    batches = _in_parts(batches)
    if suffix == ".json":
        _write_json(header, batches, emit)
    elif suffix in _JSON_LINES:
        _write_json_lines(header, batches, emit)
    else:
        _write_delimited(header, batches, "\t" if suffix == ".tsv" else ",", escapes, emit)


def _in_parts(batches: Iterable[Batch]) -> Iterator[Batch]:
    """Cuts the batches up, as text takes many times the memory of the arrays."""
    for batch in batches:
        for start in range(0, len(batch[0]), _LINES_AT_ONCE):
            yield [column[start : start + _LINES_AT_ONCE] for column in batch]


def _write_json(header: Sequence[str], batches: Iterable[Batch], emit: Emit) -> None:
    """Writes what `as_json` would give for a list of all the lines."""
    has_begun = False  # the bracket is held back, so that an early error leaves no output
    for batch in batches:
        lines = _as_objects(header, batch)
        items = as_json(lines).removeprefix("[").removesuffix("\n]")
        emit(("," if has_begun else "[") + items)
        has_begun = True
    emit("\n]\n" if has_begun else "[]\n")


def _write_json_lines(header: Sequence[str], batches: Iterable[Batch], emit: Emit) -> None:
    for batch in batches:
        lines = _as_objects(header, batch)
        emit("".join(as_json(line, indent=None) + "\n" for line in lines))


def _as_objects(header: Sequence[str], batch: Batch) -> list[dict[str, Any]]:
    return [dict(zip(header, line, strict=True)) for line in zip(*batch, strict=True)]


def _write_parquet(header: Sequence[str], batches: Iterable[Batch], stream: BinaryIO) -> None:
    """A row group for each batch. NaN becomes null, as it is an empty field in CSV."""
    import pyarrow as pa  # other formats need not wait for it
    import pyarrow.parquet

    def as_table(batch: Batch) -> pa.Table:
        columns = [
            pa.array(column, pa.string() if isinstance(column, list) else None, from_pandas=True)
            for column in batch
        ]
        return pa.table(columns, names=list(header))

    tables = map(as_table, batches)
    first = next(tables, as_table([[] for _ in header]))
    with pyarrow.parquet.ParquetWriter(stream, first.schema) as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table.cast(first.schema))


def _write_delimited(
    header: Sequence[str],
    batches: Iterable[Batch],
    delimiter: str,
    escapes: Sequence[Escape],
    emit: Emit,
) -> None:
    # The csv module would leave a carriage return unquoted in lines that end in a line feed.
    @functools.lru_cache(_CACHED_KEYS)
    def key_field(key: str) -> str:
        for escape in escapes:
            key = escape(key)
        if delimiter in key or _NEEDS_QUOTES.search(key):
            return '"' + key.replace('"', '""') + '"'
        return key

    # The header is held back, so that an early error leaves no output.
    pending = delimiter.join(map(key_field, header)) + "\n"
    for batch in batches:
        fields = [
            map(key_field, column) if isinstance(column, list) else _number_fields(column)
            for column in batch
        ]
        lines = (delimiter.join(line) + "\n" for line in zip(*fields, strict=True))
        emit(pending + "".join(lines))
        pending = ""
    emit(pending)


def _number_fields(values: np.ndarray) -> list[str]:
    """Seven digits, but all of a whole number's. NaN is an empty field."""
    fields = []
    for value in values.tolist():
        if math.isnan(value):
            fields.append("")
        elif 1e7 <= abs(value) < 1e17:
            fields.append(f"{value:.0f}")
        else:
            fields.append(f"{value:.7g}")
    return fields
