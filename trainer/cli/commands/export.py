"""`lambert export`."""

import argparse

from trainer.cli import flags
from trainer.cli.parser import Parser
from trainer.exports import export
from trainer.exports.formats import ALL_FORMATS, DTYPES
from trainer.exports.selection import ExportOptions


def configure(parser: Parser) -> None:
    """Adds the command's arguments."""
    flags.add_shared(parser, "model")
    parser.add_argument(
        "--format", required=True, choices=list(ALL_FORMATS), help="the format to write"
    )
    parser.add_argument(
        "--out",
        required=True,
        metavar="PATH",
        help="a file; for projector, spacy and model2vec, a folder",
    )
    parser.add_argument(
        "--dtype",
        choices=DTYPES,
        default="float32",
        help="int8 takes a quarter of the space, in model2vec and parquet",
    )
    flags.add_options(parser, ExportOptions, "what to export")


def run(arguments: argparse.Namespace) -> None:
    """Writes the vectors."""
    options = flags.given(arguments, ExportOptions)
    export(arguments.model, arguments.out, arguments.format, dtype=arguments.dtype, **options)
