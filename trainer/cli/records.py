"""Writes a command's many results, to standard output or to a file in the format of its name."""

import argparse
import sys
from collections.abc import Iterable, Sequence

from trainer.cli import flags, output
from trainer.cli.parser import Parser
from trainer.errors import InputError
from trainer.reading.cells.formulas import escape_formula
from trainer.store.records import Batch, Escape, check_path, write_file, write_text
from trainer.store.suffixes import split_suffixes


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
        check_path(arguments.out)


def write(header: Sequence[str], batches: Iterable[Batch], arguments: argparse.Namespace) -> None:
    """Writes each batch as it comes, in the form and to the place that the flags say."""
    escapes: list[Escape] = [] if arguments.exact else [escape_formula]
    if arguments.out:
        write_file(header, batches, arguments.out, escapes)
        return
    if sys.stdout.isatty():
        escapes.append(output.show)
    write_text(header, batches, _suffix_of(arguments), escapes, sys.stdout.write)


def _suffix_of(arguments: argparse.Namespace) -> str:
    """That of `--out`, or the one that stands for the form of standard output."""
    if arguments.out:
        suffix, _ = split_suffixes(arguments.out)
        return suffix
    return ".json" if arguments.json else ".csv"
