"""`lambert recommend`."""

import argparse
from collections.abc import Iterable, Iterator

import numpy as np

from trainer.cli import flags, new_rows, records
from trainer.cli.parser import Parser
from trainer.config import Config
from trainer.config.counting import TableOptions
from trainer.config.options import refuse
from trainer.errors import InputError
from trainer.recommend.recommendations import all_lists, lists_of
from trainer.recommend.recommender import Answer, Recommender, Request

_LINES_AT_ONCE = 2**14


def configure(parser: Parser) -> None:
    """Adds the command's arguments."""
    flags.add_shared(parser, "model", "--top")
    parser.add_argument(
        "rows", metavar="ROW", nargs="*", default=[], help="the users (rows) to recommend to"
    )
    parser.add_argument("--all", action="store_true", help="recommend to every user")
    parser.add_argument(
        "--basket",
        metavar="COLUMN",
        nargs="*",
        action="extend",
        help="the items of the current session, oldest first; with no items and no user, list "
        "the best sellers",
    )
    parser.add_argument(
        "--next",
        action="store_true",
        help="predict the next item, rather than the items of the coming period",
    )
    parser.add_argument(
        "--where",
        metavar="FIELD=VALUE",
        action="append",
        help="keep only items with this value, or a number in LOW..HIGH, in a field of "
        "--features; repeat it for other values or fields",
    )
    parser.add_argument(
        "--diversity",
        metavar="X",
        type=float,
        default=0.0,
        help="from 0 to 1, how far to keep near-duplicates apart (default: 0)",
    )
    parser.add_argument(
        "--repeats", action="store_true", help="also recommend items that the user already has"
    )
    parser.add_argument(
        "--explain", action="store_true", help="explain each recommendation, in the field `because`"
    )
    parser.add_argument(
        "--allow", metavar="FILE", help="recommend only the items in this file, one per line"
    )
    parser.add_argument(
        "--exclude", metavar="FILE", help="never recommend the items in this file, one per line"
    )
    new_rows.add_flags(parser)
    parser.add_argument(
        "--encoding", default="utf-8", help="the text encoding of the input files (default: utf-8)"
    )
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

    request = Request(
        top=arguments.top,
        allow=allowed,
        exclude=excluded,
        basket=arguments.basket,
        next=arguments.next,
        where=arguments.where,
        diversity=arguments.diversity,
        repeats=arguments.repeats,
        explain=arguments.explain,
    )
    model = new_rows.open_model(arguments)
    if arguments.rows or not (arguments.all or arguments.fold_in):
        lists = lists_of(Recommender(model), arguments.rows, request)
    else:
        lists = all_lists(Recommender(model), request)

    header = ["row", "column", "rank", "score"]
    if model.columns.names:
        header.append("name")
    if arguments.explain:
        header.append("because")
    records.write(header, _in_batches(lists), arguments)


def _check_who_is_asking(arguments: argparse.Namespace) -> None:
    """It is some named rows, all rows or a basket alone. `--fold-in` alone means all its rows."""
    is_anyone = arguments.rows or arguments.all or arguments.fold_in or arguments.basket is not None
    if not is_anyone or (arguments.rows and arguments.all):
        raise InputError("Name a ROW, or give --all, but not both. A visitor needs only --basket.")


def _check_reading_flags(arguments: argparse.Namespace) -> None:
    if arguments.fold_in:
        return
    typed = Config(flags.given(arguments, TableOptions))
    refuse(typed.given(TableOptions), "applies to --fold-in only")
    if arguments.input:
        raise InputError("--input applies to --fold-in only. Leave it out.")


def _in_batches(lists: Iterable[tuple[str, Answer]]) -> Iterator[records.Batch]:
    """Joins whole lists into batches of about `_LINES_AT_ONCE` lines."""
    waiting, lines = [], 0
    for row, answer in lists:
        waiting.append((row, answer))
        lines += len(answer.columns)
        if lines >= _LINES_AT_ONCE:
            yield _as_batch(waiting)
            waiting, lines = [], 0
    if waiting:
        yield _as_batch(waiting)


def _as_batch(lists: list[tuple[str, Answer]]) -> records.Batch:
    answers = [answer for _, answer in lists]
    batch: list[list[str] | np.ndarray] = [
        [row for row, answer in lists for _ in answer.columns],
        [column for answer in answers for column in answer.columns],
        np.concatenate([np.arange(1, len(answer.columns) + 1) for answer in answers]),
        np.concatenate([answer.scores for answer in answers], dtype=np.float32),
    ]
    if answers[0].names is not None:
        batch.append([name for answer in answers for name in answer.names or ()])
    if answers[0].because is not None:
        batch.append([text for answer in answers for text in answer.because or ()])
    return batch


def _read_keys(path: str | None, encoding: str) -> list[str] | None:
    if path is None:
        return None
    from trainer.reading.tables.labels import read_key_list

    return read_key_list(path, encoding=encoding)
