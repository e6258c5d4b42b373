"""`lambert change`."""

import argparse
import dataclasses
import logging

import numpy as np

from trainer.cli import flags, output, records
from trainer.queries import Model
from trainer.usage.periods.change import Change, change, compared
from trainer.usage.periods.queries import period_names

_HEADER = ("word", "change", "p_value", "q_value")

logger = logging.getLogger(__name__)


def configure(parser: argparse.ArgumentParser) -> None:
    flags.add_shared(parser, "model", "--top")
    parser.add_argument(
        "words", metavar="WORD", nargs="*", help="show these, with their neighbours and contexts"
    )
    parser.add_argument(
        "--between", nargs=2, metavar=("A", "B"), help="two periods (default: the first and last)"
    )
    parser.add_argument(
        "--all", action="store_true", help="every word as CSV, also those too rare to test"
    )
    records.add_flags(parser)


def run(arguments: argparse.Namespace) -> None:
    records.check_flags(arguments)
    model, between = Model.open(arguments.model), arguments.between
    first, second = (period_names(model)[at] for at in compared(model, between))
    found = change(model, *arguments.words, between=between, top=arguments.top, all=arguments.all)
    logger.info("Compared %r with %r.", first, second)
    if arguments.words and arguments.json:
        output.print_json([_as_json(own) for own in found])
    elif arguments.out or arguments.all or arguments.json or arguments.spreadsheet:
        numbers = (np.array([getattr(own, name) for own in found], float) for name in _HEADER[1:])
        records.write(_HEADER, [[[own.word for own in found], *numbers]], arguments)
    else:
        output.print_table(_HEADER, map(_row, found))
        for own in found if arguments.words else ():
            _describe(own, first, second)


def _row(own: Change) -> list[object]:
    tests = ("too rare" if x is None else f"{x:.2g}" for x in (own.p_value, own.q_value))
    return [own.word, own.change, *tests]


def _describe(own: Change, first: str, second: str) -> None:
    rows = [("documents", f"{own.documents[0]:,} of {first} and {own.documents[1]:,} of {second}")]
    for period, near in (own.neighbours or {}).items():
        rows.append((f"near in {period}", ", ".join(word for word, _ in near) or "(not used)"))
    for title, contexts in (("gained", own.gained), ("lost", own.lost)):
        rows.append((f"contexts {title}", ", ".join(contexts or ()) or "(none clearly)"))
    print()
    output.print_table([own.word, ""], rows)


def _as_json(own: Change) -> dict[str, object]:
    near = (own.neighbours or {}).items()
    neighbours = {period: output.as_neighbours(pairs) for period, pairs in near}
    return dataclasses.asdict(own) | {"neighbours": neighbours}
