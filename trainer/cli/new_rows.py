"""`--fold-in`, which `lambert recommend` and `lambert predict` share."""

import argparse

from trainer import process
from trainer.cli import flags
from trainer.config.counting import TABLE_INPUTS, TableOptions
from trainer.queries import Model


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--fold-in", metavar="TABLE", help="answer for this table's rows, without retraining"
    )
    parser.add_argument("--input", choices=TABLE_INPUTS, help="what the table is")


def open_model(arguments: argparse.Namespace) -> Model:
    """MODEL, with the rows of `--fold-in` in place of its own."""
    model = Model.open(arguments.model)
    if not arguments.fold_in:
        return model
    from trainer.recommend.folding.rows import fold_in

    process.start_arrow_without_pandas()
    reading = {"input": arguments.input, "encoding": arguments.encoding}
    return fold_in(model, arguments.fold_in, **reading, **flags.given(arguments, TableOptions))
