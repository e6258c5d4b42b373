"""`lambert recommend`."""

import argparse

import numpy as np

from trainer.cli import flags, new_rows, records
from trainer.cli.parser import Parser
from trainer.config import Config
from trainer.config.counting import TableOptions
from trainer.config.options import refuse
from trainer.errors import InputError
from trainer.model.factorization import Factorization
from trainer.recommend.ranking import Ranked
from trainer.recommend.reasons import explain
from trainer.recommend.recommendations import rankings, with_basket


def configure(parser: Parser) -> None:
    """Adds the command's arguments."""
    flags.add_shared(parser, "model", "--top")
    parser.add_argument(
        "rows", metavar="ROW", nargs="*", default=[], help="the rows to recommend to"
    )
    parser.add_argument("--all", action="store_true", help="every row")
    parser.add_argument(
        "--basket",
        metavar="COLUMN",
        nargs="*",
        help="in place of a row, a visitor who has these; with none, the best sellers",
    )
    parser.add_argument("--repeats", action="store_true", help="a row's own columns too")
    parser.add_argument("--explain", action="store_true", help="say why, in the field `because`")
    parser.add_argument("--allow", metavar="FILE", help="only these columns, one a line")
    parser.add_argument("--exclude", metavar="FILE", help="never these columns, one a line")
    new_rows.add_flags(parser)
    parser.add_argument("--encoding", default="utf-8", help="of those files (default: utf-8)")
    records.add_flags(parser)
    flags.add_options(parser, TableOptions, "reading the table of --fold-in")


def run(arguments: argparse.Namespace) -> None:
    """Writes the best columns for each row, some rows at a time."""
    records.check_flags(arguments)
    _check_who_is_asking(arguments)
    _check_reading_flags(arguments)
    allowed = _read_keys(arguments.allow, arguments.encoding)
    excluded = _read_keys(arguments.exclude, arguments.encoding) or []
    if allowed == []:
        raise InputError(
            f"{arguments.allow} is empty, so nothing is allowed. List a column a line."
        )

    model: Factorization = new_rows.open_model(arguments)
    if arguments.basket is not None:
        model = with_basket(model, arguments.basket)
    rows = model.rows.locate(arguments.rows) if arguments.rows else np.arange(len(model.rows))
    # `Model.recommend` would score one row at a time, which is too slow for --all.
    lists = rankings(model, rows, arguments.top, allowed, excluded, arguments.repeats)

    header = ["row", "column", "rank", "score"]
    if model.columns.names:
        header.append("name")
    if arguments.explain:
        header.append("because")
    batches = (_as_batch(model, ranked, arguments.explain) for ranked in lists)
    records.write(header, batches, arguments)


def _check_who_is_asking(arguments: argparse.Namespace) -> None:
    """It is a basket, some named rows or all rows. `--fold-in` alone means all of its rows."""
    names_rows = arguments.rows or arguments.all or arguments.fold_in
    if arguments.basket is None:
        if not names_rows or (arguments.rows and arguments.all):
            raise InputError("Name a ROW, or give --all, but not both.")
    elif arguments.repeats:
        raise InputError("A basket has no past to repeat. Leave out --repeats.")
    elif names_rows:
        raise InputError("--basket stands in place of a ROW, --all and --fold-in. Give one.")


def _check_reading_flags(arguments: argparse.Namespace) -> None:
    if arguments.fold_in:
        return
    typed = Config(flags.given(arguments, TableOptions))
    refuse(typed.given(TableOptions), "applies to --fold-in only")
    if arguments.input:
        raise InputError("--input applies to --fold-in only. Leave it out.")


def _as_batch(model: Factorization, ranked: Ranked, with_reasons: bool) -> records.Batch:
    rows = [model.rows.keys[position] for position in ranked.rows.tolist()]
    columns = [model.columns.keys[position] for position in ranked.columns.tolist()]
    batch: list[list[str] | np.ndarray] = [rows, columns, ranked.ranks, ranked.scores]
    batch.extend(model.columns.names_of(columns).values())
    if with_reasons:
        batch.append(explain(model, ranked.rows, ranked.columns))
    return batch


def _read_keys(path: str | None, encoding: str) -> list[str] | None:
    if path is None:
        return None
    from trainer.reading.tables.labels import read_key_list

    return read_key_list(path, encoding=encoding)
