"""`lambert change`."""

import argparse
import dataclasses
import logging

import numpy as np

from trainer.cli import flags, output, records
from trainer.cli.parser import Parser
from trainer.queries import load
from trainer.usage.periods.change import Change, compared

_HEADER = ("word", "change", "p_value", "q_value")

logger = logging.getLogger(__name__)


def configure(parser: Parser) -> None:
    """Adds the command's arguments."""
    flags.add_shared(parser, "model", "--top")
    parser.add_argument(
        "words",
        metavar="WORD",
        nargs="*",
        default=[],
        help="show these, with their neighbours and contexts",
    )
    parser.add_argument(
        "--between", nargs=2, metavar=("A", "B"), help="two periods (default: the first and last)"
    )
    parser.add_argument(
        "--all", action="store_true", help="every word as CSV, also those too rare to test"
    )
    records.add_flags(parser)


def run(arguments: argparse.Namespace) -> None:
    """Prints the named words, or else those that changed most."""
    records.check_flags(arguments)
    model = load(arguments.model)
    first, second = (model.periods[index] for index in compared(model, arguments.between))
    changes = model.change(
        *arguments.words, between=arguments.between, top=arguments.top, all=arguments.all
    )
    logger.info("Compared %r with %r.", first, second)
    if arguments.words and arguments.json:
        output.print_json([_as_json(change) for change in changes])
    elif arguments.all or records.is_asked_for(arguments):
        records.write(_HEADER, [_as_batch(changes)], arguments)
    else:
        output.print_table(_HEADER, [_as_row(change) for change in changes])
        if arguments.words:
            for change in changes:
                _print_details(change, first, second)


def _as_batch(changes: list[Change]) -> records.Batch:
    return [
        [change.word for change in changes],
        np.array([change.change for change in changes], float),
        np.array([change.p_value for change in changes], float),
        np.array([change.q_value for change in changes], float),
    ]


def _as_row(change: Change) -> list[object]:
    return [change.word, change.change, _show_test(change.p_value), _show_test(change.q_value)]


def _show_test(value: float | None) -> str:
    return "too rare" if value is None else f"{value:.2g}"


def _print_details(change: Change, first: str, second: str) -> None:
    in_first, in_second = change.documents
    rows = [("documents", f"{in_first:,} of {first} and {in_second:,} of {second}")]
    for period, neighbours in (change.neighbours or {}).items():
        words = ", ".join(word for word, _ in neighbours)
        rows.append((f"near in {period}", words or "(not used)"))
    for title, contexts in (("gained", change.gained), ("lost", change.lost)):
        words = ", ".join(contexts or ())
        rows.append((f"contexts {title}", words or "(none clearly)"))
    print()
    output.print_table([change.word, ""], rows)


def _as_json(change: Change) -> dict[str, object]:
    by_period = change.neighbours or {}
    neighbours = {period: output.as_neighbours(pairs) for period, pairs in by_period.items()}
    return dataclasses.asdict(change) | {"neighbours": neighbours}
