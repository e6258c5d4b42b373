"""`lambert index`."""

import argparse

from trainer.cli import flags
from trainer.cli.parser import Parser
from trainer.queries import load
from trainer.reading.text.texts import TextsOptions


def configure(parser: Parser) -> None:
    """Adds the command's arguments."""
    flags.add_shared(parser, "model")
    parser.add_argument(
        "file", metavar="FILE", help="one text per line: a file, a URL, or - for standard input"
    )
    parser.add_argument("--out", required=True, metavar="INDEX", help="the folder to write")
    flags.add_options(parser, TextsOptions, "reading")


def run(arguments: argparse.Namespace) -> None:
    """Stores the index of the file's texts."""
    options = flags.given(arguments, TextsOptions)
    load(arguments.model).index(arguments.file, arguments.out, **options)
