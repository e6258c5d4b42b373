"""Writes a command's many results, to standard output or to a file in the format of its name."""

import argparse
import functools
import math
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, BinaryIO

import numpy as np

from trainer.cli import flags, output
from trainer.cli.parser import Parser
from trainer.errors import InputError
from trainer.reading.cells.formulas import escape_formula
from trainer.store.suffixes import check_file_name, split_suffixes

Batch = Sequence[list[str] | np.ndarray]
"""Some lines by column. The columns have one length, and are lists of keys or arrays of numbers."""

Emit = Callable[[str], Any]

_LINES_AT_ONCE = 2**14
_CACHED_KEYS = 2**17
# Some spreadsheets also split at a semicolon or a tab, which must not set a formula free.
_NEEDS_QUOTES = re.compile(r'[",\r\n]|\A\s|\s\Z|[;\t]\s*[=+\-@]')
_JSON_LINES = (".jsonl", ".ndjson")
_WITHOUT_FORMULAS = (".parquet", ".json", *_JSON_LINES)


def add_flags(parser: Parser) -> None:
    """Adds the flags that `write` reads."""
    parser.add_argument(
        "--out",
        metavar="FILE",
        help="write here: .csv, .tsv, .parquet, .json or .jsonl, perhaps compressed",
    )
    parser.add_argument(
        "--spreadsheet",
        action="store_true",
        help="CSV with ' before text that a spreadsheet would run as a formula (the default)",
    )
    parser.add_argument("--exact", action="store_true", help="CSV with all text as it is")
    flags.add_shared(parser, "--json")


def is_asked_for(arguments: argparse.Namespace) -> bool:
    """Whether any of those flags is given."""
    return bool(arguments.out or arguments.json or arguments.spreadsheet or arguments.exact)


def check_flags(arguments: argparse.Namespace) -> None:
    """Raises `InputError`, before any work, if the flags ask for what cannot be written."""
    suffix = _suffix_of(arguments)
    if arguments.exact and arguments.spreadsheet:
        raise InputError("--exact and --spreadsheet are opposites. Give one of them.")
    if arguments.json and (arguments.exact or arguments.spreadsheet):
        raise InputError("--exact and --spreadsheet are for CSV. Leave them out, or --json.")
    if arguments.json and suffix != ".json":
        raise InputError("--json writes JSON. End --out in .json, or leave out one of the two.")
    if arguments.out:
        from trainer.store.destination import check_outside_stored

        remedy = "End the name in .csv, .tsv, .parquet, .json or .jsonl."
        check_file_name(arguments.out, (".csv", ".tsv", *_WITHOUT_FORMULAS), remedy)
        check_outside_stored(arguments.out)


def write(header: Sequence[str], batches: Iterable[Batch], arguments: argparse.Namespace) -> None:
    """Writes each batch as it comes, in the form and to the place that the flags say."""
    if not arguments.out:
        _write_text(header, batches, arguments, sys.stdout.write)
        return
    from trainer.store.destination import writing

    with writing(arguments.out) as stream:
        if _suffix_of(arguments) == ".parquet":
            _write_parquet(header, batches, stream)
        else:
            _write_text(header, batches, arguments, lambda text: stream.write(text.encode()))


def _suffix_of(arguments: argparse.Namespace) -> str:
    """That of `--out`, or the one that stands for the form of standard output."""
    if arguments.out:
        suffix, _ = split_suffixes(arguments.out)
        return suffix
    return ".json" if arguments.json else ".csv"


def _write_text(
    header: Sequence[str], batches: Iterable[Batch], arguments: argparse.Namespace, emit: Emit
) -> None:
    suffix = _suffix_of(arguments)
    batches = _in_parts(batches)
    if suffix == ".json":
        _write_json(header, batches, emit)
    elif suffix in _JSON_LINES:
        _write_json_lines(header, batches, emit)
    else:
        escapes: list[Callable[[str], str]] = [] if arguments.exact else [escape_formula]
        if not arguments.out and sys.stdout.isatty():
            escapes.append(output.show)
        _write_delimited(header, batches, "\t" if suffix == ".tsv" else ",", escapes, emit)


def _in_parts(batches: Iterable[Batch]) -> Iterator[Batch]:
    """Cuts the batches up, as text takes many times the memory of the arrays."""
    for batch in batches:
        for start in range(0, len(batch[0]), _LINES_AT_ONCE):
            yield [column[start : start + _LINES_AT_ONCE] for column in batch]


def _write_json(header: Sequence[str], batches: Iterable[Batch], emit: Emit) -> None:
    """Writes what `output.print_json` would print for a list of all the lines."""
    has_begun = False  # the bracket is held back, so that an early error leaves no output
    for batch in batches:
        lines = output.as_records(dict(zip(header, batch, strict=True)))
        items = output.as_json(lines).removeprefix("[").removesuffix("\n]")
        emit(("," if has_begun else "[") + items)
        has_begun = True
    emit("\n]\n" if has_begun else "[]\n")


def _write_json_lines(header: Sequence[str], batches: Iterable[Batch], emit: Emit) -> None:
    for batch in batches:
        lines = output.as_records(dict(zip(header, batch, strict=True)))
        emit("".join(output.as_json(line, indent=None) + "\n" for line in lines))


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
    escapes: list[Callable[[str], str]],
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
