"""`lambert export`."""

import argparse

from trainer.cli import flags
from trainer.exports import export
from trainer.exports.formats import FORMATS
from trainer.exports.selection import ExportOptions


def configure(parser: argparse.ArgumentParser) -> None:
    flags.add_shared(parser, "model")
    parser.add_argument(
        "--format", required=True, choices=list(FORMATS), help="the format to write"
    )
    parser.add_argument(
        "--out", required=True, metavar="PATH", help="a file; for the projector, a folder"
    )
    flags.add_options(parser, ExportOptions, "what to export")


def run(arguments: argparse.Namespace) -> None:
    export(
        arguments.model, arguments.out, arguments.format, **flags.given(arguments, ExportOptions)
    )
