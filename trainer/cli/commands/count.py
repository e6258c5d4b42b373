"""`lambert count`."""

import argparse

from trainer.cli import flags
from trainer.cli.parser import Parser
from trainer.component import counting_sections


def configure(parser: Parser) -> None:
    """Adds the command's arguments."""
    parser.add_argument(
        "inputs", nargs="+", metavar="INPUT", help="files, folders, URLs, or - for standard input"
    )
    parser.add_argument("--out", required=True, metavar="COUNTS", help="the folder to write")
    parser.add_argument(
        "--real", action="store_true", help="a table's values are measurements, for --model real"
    )
    flags.add_sections(parser, counting_sections())


def run(arguments: argparse.Namespace) -> None:
    """Counts the inputs, and stores the counts."""
    from trainer.counting.sources import obtain_counts

    config = flags.config(arguments, counting_sections())
    obtain_counts(arguments.inputs, arguments.out, arguments.real, config)
