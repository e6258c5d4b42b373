"""`--fold-in`, which `lambert recommend` and `lambert predict` share."""

import argparse

from trainer import process
from trainer.cli import flags
from trainer.cli.parser import Parser
from trainer.config.counting import TABLE_INPUTS, TableOptions
from trainer.optional import require_feature
from trainer.queries import Model, load


def add_flags(parser: Parser) -> None:
    """Adds `--fold-in` and `--input`. The command adds `--encoding` and the `TableOptions`."""
    parser.add_argument(
        "--fold-in",
        metavar="TABLE",
        help="answer for the new users (rows) in this table, without retraining",
    )
    parser.add_argument("--input", choices=TABLE_INPUTS, help="the table's format")


def open_model(arguments: argparse.Namespace) -> Model:
    """MODEL, with the rows of `--fold-in` in place of its own."""
    model = load(arguments.model)
    if not arguments.fold_in:
        return model
    require_feature("recommend", "--fold-in")
    process.start_arrow_without_pandas()
    return model.fold_in(
        arguments.fold_in,
        input=arguments.input,
        encoding=arguments.encoding,
        **flags.given(arguments, TableOptions),
    )
