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
from trainer.errors import InputError

# One batch's columns, all of one length: lists of keys, and arrays of numbers.
Batch = Sequence[list[str] | np.ndarray]

_LINES_AT_ONCE = 2**14
_NEEDS_QUOTES = re.compile(r'[",\r\n]|\A\s|\s\Z')
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", metavar="CSV", help="write here, not to standard output")
    parser.add_argument(
        "--spreadsheet",
        action="store_true",
        help="put ' before an identifier that a spreadsheet would run as a formula",
    )
    flags.add_shared(parser, "--json")


def check_flags(arguments: argparse.Namespace) -> None:
    if arguments.json and (arguments.out or arguments.spreadsheet):
        raise InputError("--out and --spreadsheet are for CSV. Leave them out, or --json.")


def write(header: Sequence[str], batches: Iterable[Batch], arguments: argparse.Namespace) -> None:
    batches = _in_parts(batches)
    if arguments.json:
        _write_json(header, batches, sys.stdout.write)
        return
    escapes: list[Callable[[str], str]] = [_as_text] if arguments.spreadsheet else []
    if arguments.out:
        from trainer.store.destination import writing

        with writing(arguments.out) as stream:
            _write_csv(header, batches, escapes, lambda text: stream.write(text.encode()))
    else:
        escapes += [output.show] if sys.stdout.isatty() else []
        _write_csv(header, batches, escapes, sys.stdout.write)


def _in_parts(batches: Iterable[Batch]) -> Iterator[Batch]:
    """As text, a batch takes many times the memory of its arrays."""
    for batch in batches:
        for start in range(0, len(batch[0]), _LINES_AT_ONCE):
            yield [own[start : start + _LINES_AT_ONCE] for own in batch]


def _write_json(
    header: Sequence[str], batches: Iterable[Batch], emit: Callable[[str], Any]
) -> None:
    """What `output.print_json` would print for a list of all the lines."""
    opening = "["  # held back, so that an early error leaves no output
    for batch in batches:
        lines = [dict(zip(header, line, strict=True)) for line in zip(*batch, strict=True)]
        emit(opening + output.as_json(lines).removeprefix("[").removesuffix("\n]"))
        opening = ","
    emit("[]\n" if opening == "[" else "\n]\n")


def _write_csv(
    header: Sequence[str],
    batches: Iterable[Batch],
    escapes: list[Callable[[str], str]],
    emit: Callable[[str], Any],
) -> None:
    # The csv module would leave a carriage return unquoted in lines that end in a line feed.
    @functools.lru_cache(2**17)
    def field(key: str) -> str:
        for escape in escapes:
            key = escape(key)
        return '"' + key.replace('"', '""') + '"' if _NEEDS_QUOTES.search(key) else key

    pending = ",".join(header) + "\n"  # held back, so that an early error leaves no output
    for batch in batches:
        fields = [map(field, own) if isinstance(own, list) else _numbers(own) for own in batch]
        emit(pending + "".join(",".join(line) + "\n" for line in zip(*fields, strict=True)))
        pending = ""
    emit(pending)


def _numbers(values: np.ndarray) -> list[str]:
    """Seven digits, but all of a whole number's. NaN is an empty field."""
    return [
        "" if math.isnan(x) else f"{x:.0f}" if 1e7 <= abs(x) < 1e17 else f"{x:.7g}"
        for x in values.tolist()
    ]


def _as_text(key: str) -> str:
    return "'" + key if _FORMULA.match(key) else key
