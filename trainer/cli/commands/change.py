"""`lambert change`."""

import argparse
import logging
import math

import numpy as np

from trainer.cli import flags, output, records
from trainer.cli.parser import Parser
from trainer.queries import load
from trainer.usage.periods.change import Change, Verdict, compared
from trainer.usage.transcript import FEWEST_DOCUMENTS

# A table's columns. Programs may read the first four by their places.
_COLUMNS = ("word", "change", "p_value", "q_value", "rank", "out_of", "verdict")
_JSON_KEYS = ("word", "rank", "out_of", "verdict", "change", "p_value", "q_value")
_PRINTED_COLUMNS = ("word", "rank", "verdict", "change", "p_value", "q_value")

_MEANINGS: dict[Verdict, str] = {
    "stands out": "its use changed more than that of 19 words in 20",
    "ordinary": "its contexts differ, as style and topics make them, but many words changed more",
    "could be chance": "the test cannot tell its change from noise",
    "too rare": f"too few uses to judge: that takes {FEWEST_DOCUMENTS} documents in each period",
}

logger = logging.getLogger(__name__)


def configure(parser: Parser) -> None:
    """Adds the command's arguments."""
    flags.add_shared(parser, "model", "--top")
    parser.add_argument(
        "words",
        metavar="WORD",
        nargs="*",
        default=[],
        help="show these words, with their neighbours and contexts",
    )
    parser.add_argument(
        "--between",
        nargs=2,
        metavar=("A", "B"),
        help="the two periods to compare (default: the first and last)",
    )
    parser.add_argument(
        "--all",
        action="store_true",
        help="print every word as CSV, including those too rare to test",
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
        names = _JSON_KEYS if arguments.json else _COLUMNS
        records.write(names, [[_column(changes, name) for name in names]], arguments)
    else:
        output.print_table(_PRINTED_COLUMNS, [_as_row(change) for change in changes])
        if arguments.words:
            for change in changes:
                _print_details(change, first, second)


def _column(changes: list[Change], name: str) -> list[str] | np.ndarray:
    """One field of every change, as a column of a batch. Whole numbers stay whole."""
    values = [getattr(change, name) for change in changes]
    if name in ("word", "verdict"):
        return values
    return np.array([math.nan if value is None else value for value in values], object)


def _as_row(change: Change) -> list[object]:
    if change.rank is None:
        return [change.word, None, change.verdict, None, None, None]
    tests = f"{change.p_value:.2g}", f"{change.q_value:.2g}"
    rank = f"{change.rank:,} of {change.out_of:,}"
    return [change.word, rank, change.verdict, change.change, *tests]


def _print_details(change: Change, first: str, second: str) -> None:
    in_first, in_second = change.documents
    rows = [
        (change.verdict, _MEANINGS[change.verdict]),
        ("documents", f"{in_first:,} of {first} and {in_second:,} of {second}"),
    ]
    for period, neighbours in (change.neighbours or {}).items():
        words = ", ".join(word for word, _ in neighbours)
        rows.append((f"near in {period}", words or "(not used)"))
    for title, contexts in (("gained", change.gained), ("lost", change.lost)):
        words = "(they need the model's .data folder)" if contexts is None else ", ".join(contexts)
        rows.append((f"contexts {title}", words or "(none clearly)"))
    print()
    output.print_table([change.word, ""], rows)


def _as_json(change: Change) -> dict[str, object]:
    by_period = change.neighbours or {}
    neighbours = {period: output.as_neighbours(pairs) for period, pairs in by_period.items()}
    return change.as_dict() | {"neighbours": neighbours}
