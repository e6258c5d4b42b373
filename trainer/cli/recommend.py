"""`lambert recommend`."""

import argparse

import numpy as np

from trainer.cli import flags, new_rows, records
from trainer.config.counting import TableOptions
from trainer.config.options import flag
from trainer.errors import InputError
from trainer.model.factorization import Factorization
from trainer.recommend.ranking import Ranked
from trainer.recommend.reasons import explain
from trainer.recommend.recommendations import rankings, with_basket


def configure(parser: argparse.ArgumentParser) -> None:
    flags.add_shared(parser, "model", "--top")
    parser.add_argument("rows", metavar="ROW", nargs="*", help="the rows to recommend to")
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
    records.check_flags(arguments)
    if arguments.basket is not None:
        if arguments.repeats:
            raise InputError("A basket has no past to repeat. Leave out --repeats.")
        if arguments.rows or arguments.all or arguments.fold_in:
            raise InputError("--basket stands in place of a ROW, --all and --fold-in. Give one.")
    elif bool(arguments.rows) == arguments.all and (arguments.all or not arguments.fold_in):
        raise InputError("Name a ROW, or give --all, but not both.")
    layout = flags.given(arguments, TableOptions) | ({"input": True} if arguments.input else {})
    if layout and not arguments.fold_in:
        raise InputError(f"{flag(next(iter(layout)))} applies to --fold-in only. Leave it out.")
    allow, exclude = (
        _keys(path, arguments.encoding) for path in (arguments.allow, arguments.exclude)
    )
    if allow == []:
        raise InputError(
            f"{arguments.allow} is empty, so nothing is allowed. List a column a line."
        )
    model: Factorization = new_rows.open_model(arguments)
    if arguments.basket is not None:
        model = with_basket(model, arguments.basket)
    queries = model.rows.locate(arguments.rows) if arguments.rows else np.arange(len(model.rows))
    lists = rankings(model, queries, arguments.top, allow, exclude or (), arguments.repeats)
    header = ["row", "column", "rank", "score"]
    header += ["name"] * bool(model.columns.names) + ["because"] * arguments.explain
    records.write(header, (_fields(model, own, arguments.explain) for own in lists), arguments)


def _fields(model: Factorization, ranked: Ranked, explains: bool) -> records.Batch:
    rows = [model.rows.keys[position] for position in ranked.rows.tolist()]
    columns = [model.columns.keys[position] for position in ranked.columns.tolist()]
    because = [explain(model, ranked.rows, ranked.columns)] if explains else []
    names = model.columns.names_of(columns).values()
    return [rows, columns, ranked.ranks, ranked.scores, *names, *because]


def _keys(path: str | None, encoding: str) -> list[str] | None:
    if path is None:
        return None
    from trainer.reading.labels import read_key_list

    return read_key_list(path, encoding=encoding)
