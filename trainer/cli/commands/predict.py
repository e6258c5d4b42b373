"""`lambert predict`."""

import argparse
import itertools
import os
from typing import Any

from trainer import process
from trainer.cli import flags, new_rows, records
from trainer.cli.parser import Parser
from trainer.config.counting import TableOptions
from trainer.errors import InputError
from trainer.model.saved_fit import is_fit, open_fit


def configure(parser: Parser) -> None:
    """Adds the command's arguments."""
    flags.add_shared(parser, "model")
    parser.add_argument(
        "table",
        metavar="TABLE",
        help="the predictors, for a saved fit, or the row and column pairs, for a "
        "factorization; with observed values, log_prob is written too",
    )
    parser.add_argument(
        "--quantiles",
        metavar="P,...",
        help="for a saved fit: also write these quantiles, such as 0.01,0.99",
    )
    parser.add_argument(
        "--level",
        metavar="X",
        type=float,
        default=0.9,
        help="the level of the predictive interval (default: 0.9)",
    )
    parser.add_argument(
        "--if-nonzero",
        action="store_true",
        help="counts: the median and the interval given that the count is not 0",
    )
    new_rows.add_flags(parser)
    parser.add_argument(
        "--encoding", default="utf-8", help="the text encoding of the tables (default: utf-8)"
    )
    records.add_flags(parser)
    flags.add_options(parser, TableOptions, "reading TABLE and the table of --fold-in")


def run(arguments: argparse.Namespace) -> None:
    """Writes a line of predictions for each row of the table."""
    records.check_flags(arguments)
    if arguments.out and os.path.realpath(arguments.out) == os.path.realpath(arguments.table):
        raise InputError(f"--out would replace the table {arguments.table}. Name another file.")
    if is_fit(arguments.model):
        _predict_rows(arguments)
    else:
        _predict_pairs(arguments)


def _predict_rows(arguments: argparse.Namespace) -> None:
    """For what `lambert fit --out` saved."""
    from trainer.cli.column_fit.predictions import predict_table

    if arguments.fold_in or arguments.input or arguments.if_nonzero:
        raise InputError(
            f"--fold-in, --input and --if-nonzero are for factorizations, and {arguments.model} "
            "is a fit. Leave them out."
        )
    if not 0.0 < arguments.level < 1.0:
        raise InputError(f"--level must be between 0 and 1, such as 0.9, not {arguments.level}.")
    quantiles = flags.parse_quantiles(arguments.quantiles)
    fit, reading = open_fit(arguments.model), flags.given(arguments, TableOptions)
    batches = predict_table(
        fit, arguments.table, quantiles, arguments.level, arguments.encoding, reading
    )
    first = next(batches)
    columns = (list(answers.values()) for answers in itertools.chain([first], batches))
    records.write(list(first), columns, arguments)


def _predict_pairs(arguments: argparse.Namespace) -> None:
    """For a factorization."""
    from trainer.model.matching import read_pairs_like

    if arguments.quantiles:
        raise InputError("--quantiles is for fits. For a factorization's interval, give --level.")
    process.start_arrow_without_pandas()
    model = new_rows.open_model(arguments)
    reading = {
        # With --fold-in, --input describes that table, and not TABLE.
        "input": None if arguments.fold_in else arguments.input,
        "encoding": arguments.encoding,
        **flags.given(arguments, TableOptions),
    }
    pairs = read_pairs_like(model, arguments.table, reading)
    predictions = model.predict(*pairs, level=arguments.level, if_nonzero=arguments.if_nonzero)
    observed = predictions.pop("observed")
    fields: dict[str, Any] = {
        "row": pairs.rows,
        "column": pairs.columns,
        **predictions,
        **model.columns.names_of(pairs.columns),
        "observed": observed,
    }
    records.write(list(fields), [list(fields.values())], arguments)
