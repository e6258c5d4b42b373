"""`lambert senses`."""

import argparse
from typing import Any

from trainer.cli import flags, output
from trainer.cli.parser import Parser
from trainer.queries import load


def configure(parser: Parser) -> None:
    """Adds the command's arguments."""
    flags.add_shared(parser, "model", "--top", "--json")
    parser.add_argument("word", metavar="WORD", help="a word or a phrase of the model")
    parser.add_argument(
        "--sentence", metavar="TEXT", help="also give each sense's probability here"
    )


def run(arguments: argparse.Namespace) -> None:
    """Prints each sense with its share of the word's uses, and its neighbours."""
    model = load(arguments.model)
    senses = model.senses(arguments.word, arguments.sentence, arguments.top)
    columns: dict[str, Any] = {
        "sense": range(1, len(senses) + 1),
        "share": [sense.share for sense in senses],
    }
    if arguments.json or arguments.sentence is not None:
        columns["probability"] = [sense.probability for sense in senses]
    if arguments.json:
        columns["neighbours"] = [output.as_neighbours(sense.neighbours) for sense in senses]
        output.print_json({"senses": output.as_records(columns)})
    else:
        columns["neighbours"] = [_joined(sense.neighbours) for sense in senses]
        output.print_table(list(columns), zip(*columns.values(), strict=True))


def _joined(neighbours: list[tuple[str, float]]) -> str:
    return ", ".join(word for word, _ in neighbours)
