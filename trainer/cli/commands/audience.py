"""`lambert audience`."""

import argparse

import numpy as np

from trainer.cli import flags, records
from trainer.cli.parser import Parser
from trainer.queries import load


def configure(parser: Parser) -> None:
    """Adds the command's arguments."""
    flags.add_shared(parser, "model", "--top")
    parser.add_argument("column", metavar="COLUMN", help="the item's identifier or display name")
    parser.add_argument(
        "--new", action="store_true", help="list only users who have not had the item"
    )
    records.add_flags(parser)


def run(arguments: argparse.Namespace) -> None:
    """Writes the best rows for a column."""
    records.check_flags(arguments)
    model = load(arguments.model)
    pairs = model.audience(arguments.column, arguments.top, new=arguments.new)
    (position,) = model.columns.locate([arguments.column])
    batch: records.Batch = [
        [row for row, _ in pairs],
        [model.columns.keys[position]] * len(pairs),
        np.arange(1, len(pairs) + 1),
        np.array([score for _, score in pairs], np.float32),
    ]
    records.write(["row", "column", "rank", "score"], [batch], arguments)
