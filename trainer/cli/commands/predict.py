"""`lambert predict`."""

import argparse
from typing import Any

from trainer import process
from trainer.cli import flags, new_rows, records
from trainer.cli.parser import Parser
from trainer.config.counting import TableOptions


def configure(parser: Parser) -> None:
    """Adds the command's arguments."""
    flags.add_shared(parser, "model")
    parser.add_argument(
        "pairs",
        metavar="PAIRS",
        help="a table of rows, columns and, for log_prob, values",
    )
    parser.add_argument(
        "--level", metavar="X", type=float, default=0.9, help="of the interval (default: 0.9)"
    )
    parser.add_argument(
        "--if-nonzero",
        action="store_true",
        help="counts: the median and the interval given that the count is not 0",
    )
    new_rows.add_flags(parser)
    parser.add_argument("--encoding", default="utf-8", help="of the tables (default: utf-8)")
    records.add_flags(parser)
    flags.add_options(parser, TableOptions, "reading PAIRS and the table of --fold-in")


def run(arguments: argparse.Namespace) -> None:
    """Writes a line of predictions for each pair."""
    from trainer.model.matching import read_pairs_like

    records.check_flags(arguments)
    process.start_arrow_without_pandas()
    model = new_rows.open_model(arguments)
    reading = {
        # With --fold-in, --input describes that table, and not PAIRS.
        "input": None if arguments.fold_in else arguments.input,
        "encoding": arguments.encoding,
        **flags.given(arguments, TableOptions),
    }
    pairs = read_pairs_like(model, arguments.pairs, reading)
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
