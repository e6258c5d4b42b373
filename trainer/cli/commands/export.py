"""`lambert export`."""

import argparse

from trainer.cli import flags
from trainer.cli.parser import Parser
from trainer.exports import export
from trainer.exports.formats import FORMATS
from trainer.exports.selection import ExportOptions


def configure(parser: Parser) -> None:
    """Adds the command's arguments."""
    flags.add_shared(parser, "model")
    parser.add_argument(
        "--format", required=True, choices=list(FORMATS), help="the format to write"
    )
    parser.add_argument(
        "--out", required=True, metavar="PATH", help="a file; for the projector, a folder"
    )
    flags.add_options(parser, ExportOptions, "what to export")


def run(arguments: argparse.Namespace) -> None:
    """Writes the vectors."""
    options = flags.given(arguments, ExportOptions)
    export(arguments.model, arguments.out, arguments.format, **options)
