"""`lambert embed`."""

import argparse

from trainer.cli import flags
from trainer.cli.parser import Parser
from trainer.exports.embeddings import embed_file
from trainer.reading.text.texts import TextsOptions


def configure(parser: Parser) -> None:
    """Adds the command's arguments."""
    flags.add_shared(parser, "model")
    parser.add_argument(
        "file", metavar="FILE", help="one text per line: a file, a URL, or - for standard input"
    )
    parser.add_argument(
        "--out", required=True, metavar="VECTORS", help="the .npy or .parquet file to write"
    )
    flags.add_options(parser, TextsOptions, "reading")


def run(arguments: argparse.Namespace) -> None:
    """Writes the vector of each text in the file."""
    options = flags.given(arguments, TextsOptions)
    embed_file(arguments.model, arguments.file, arguments.out, **options)
