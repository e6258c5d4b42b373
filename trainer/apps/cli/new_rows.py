"""`--fold-in`, which `lambert recommend` and `lambert predict` share."""

import argparse

from trainer.apps.cli import arrow, flags
from trainer.data.reading.options import TableOptions
from trainer.errors import InputError
from trainer.query.model import StoredModel


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--fold-in", metavar="TABLE", help="answer for this table's rows, without retraining"
    )
    parser.add_argument("--input", choices=("pairs", "matrix"), help="what that table is")


def open_model(arguments: argparse.Namespace) -> StoredModel:
    """MODEL, with the rows of `--fold-in` in place of its own."""
    if arguments.input and not arguments.fold_in:
        raise InputError("--input applies to --fold-in only. Leave it out.")
    model = StoredModel.open(arguments.model)
    if not arguments.fold_in:
        return model
    from trainer.query.folding import fold_in

    arrow.skip_pandas()
    reading = {"input": arguments.input, "encoding": arguments.encoding}
    return fold_in(model, arguments.fold_in, **reading, **flags.given(arguments, TableOptions))
