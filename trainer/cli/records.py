"""Writes a command's many results as CSV or JSON, to standard output or a file."""

import argparse
import functools
import math
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from trainer.cli import flags, output
from trainer.cli.parser import Parser
from trainer.errors import InputError

Batch = Sequence[list[str] | np.ndarray]
"""Some lines by column. The columns have one length, and are lists of keys or arrays of numbers."""

_LINES_AT_ONCE = 2**14
_CACHED_KEYS = 2**17
_NEEDS_QUOTES = re.compile(r'[",\r\n]|\A\s|\s\Z')
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")


def add_flags(parser: Parser) -> None:
    """Adds the flags that `write` reads."""
    parser.add_argument("--out", metavar="CSV", help="write here, not to standard output")
    parser.add_argument(
        "--spreadsheet",
        action="store_true",
        help="put ' before an identifier that a spreadsheet would run as a formula",
    )
    flags.add_shared(parser, "--json")


def check_flags(arguments: argparse.Namespace) -> None:
    """Raises `InputError` if the flags ask for both JSON and CSV."""
    if arguments.json and (arguments.out or arguments.spreadsheet):
        raise InputError("--out and --spreadsheet are for CSV. Leave them out, or --json.")


def write(header: Sequence[str], batches: Iterable[Batch], arguments: argparse.Namespace) -> None:
    """Writes each batch as it comes, in the form and to the place that the flags say."""
    batches = _in_parts(batches)
    if arguments.json:
        _write_json(header, batches)
        return
    escapes: list[Callable[[str], str]] = []
    if arguments.spreadsheet:
        escapes.append(_disarm_formula)
    if arguments.out:
        from trainer.store.destination import writing

        with writing(arguments.out) as stream:
            _write_csv(header, batches, escapes, lambda text: stream.write(text.encode()))
        return
    if sys.stdout.isatty():
        escapes.append(output.show)
    _write_csv(header, batches, escapes, sys.stdout.write)


def _in_parts(batches: Iterable[Batch]) -> Iterator[Batch]:
    """Cuts the batches up, as text takes many times the memory of the arrays."""
    for batch in batches:
        for start in range(0, len(batch[0]), _LINES_AT_ONCE):
            yield [column[start : start + _LINES_AT_ONCE] for column in batch]


def _write_json(header: Sequence[str], batches: Iterable[Batch]) -> None:
    """Prints what `output.print_json` would print for a list of all the lines."""
    has_begun = False  # the bracket is held back, so that an early error leaves no output
    for batch in batches:
        lines = output.as_records(dict(zip(header, batch, strict=True)))
        items = output.as_json(lines).removeprefix("[").removesuffix("\n]")
        sys.stdout.write(("," if has_begun else "[") + items)
        has_begun = True
    sys.stdout.write("\n]\n" if has_begun else "[]\n")


def _write_csv(
    header: Sequence[str],
    batches: Iterable[Batch],
    escapes: list[Callable[[str], str]],
    emit: Callable[[str], Any],
) -> None:
    # The csv module would leave a carriage return unquoted in lines that end in a line feed.
    @functools.lru_cache(_CACHED_KEYS)
    def key_field(key: str) -> str:
        for escape in escapes:
            key = escape(key)
        if _NEEDS_QUOTES.search(key):
            return '"' + key.replace('"', '""') + '"'
        return key

    pending = ",".join(header) + "\n"  # held back, so that an early error leaves no output
    for batch in batches:
        fields = [
            map(key_field, column) if isinstance(column, list) else _number_fields(column)
            for column in batch
        ]
        lines = (",".join(line) + "\n" for line in zip(*fields, strict=True))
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


def _disarm_formula(key: str) -> str:
    return "'" + key if _FORMULA.match(key) else key
