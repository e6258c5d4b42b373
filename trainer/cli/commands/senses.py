"""`lambert senses`."""

import argparse
from typing import TYPE_CHECKING, Any

from trainer.cli import flags, output
from trainer.cli.parser import Parser
from trainer.queries import load

if TYPE_CHECKING:
    from trainer.usage.senses.queries import Senses


def configure(parser: Parser) -> None:
    """Adds the command's arguments."""
    flags.add_shared(parser, "model", "--top", "--json")
    parser.add_argument("word", metavar="WORD", help="a word or a phrase of the model")
    parser.add_argument(
        "--sentence", metavar="TEXT", help="also give each sense's probability here"
    )
    parser.add_argument(
        "--examples", action="store_true", help="also show passages of the text, from MODEL.data"
    )


def run(arguments: argparse.Namespace) -> None:
    """Prints each sense with its share of the word's uses, its neighbours and its contexts."""
    model = load(arguments.model)
    senses = model.senses(arguments.word, arguments.sentence, arguments.top, arguments.examples)
    if arguments.json:
        _print_json(senses)
    else:
        _print_tables(senses)


def _print_json(senses: "Senses") -> None:
    records = [
        {
            "sense": number,
            "share": sense.share,
            "probability": sense.probability,
            "occurrences": sense.occurrences,
            "neighbours": output.as_neighbours(sense.neighbours),
            "contexts": sense.contexts,
            "examples": sense.examples,
        }
        for number, sense in enumerate(senses, 1)
    ]
    output.print_json({"verdict": senses.verdict, "message": senses.message, "senses": records})


def _print_tables(senses: "Senses") -> None:
    columns: dict[str, Any] = {
        "sense": range(1, len(senses) + 1),
        "share": [sense.share for sense in senses],
    }
    if senses.verdict:
        columns["probability"] = [sense.probability for sense in senses]
    if senses.verdict == "mixed":
        by_occurrence = zip(*(sense.occurrences for sense in senses), strict=True)
        columns |= {f"use {number}": column for number, column in enumerate(by_occurrence, 1)}
    columns["neighbours"] = [", ".join(word for word, _ in sense.neighbours) for sense in senses]
    if any(sense.contexts for sense in senses):
        columns["contexts"] = [", ".join(sense.contexts) for sense in senses]
    output.print_table(list(columns), zip(*columns.values(), strict=True))
    if senses.message:
        print(output.show(senses.message))

    examples = [(number, text) for number, sense in enumerate(senses, 1) for text in sense.examples]
    if examples:
        print()
        output.print_table(["sense", "example"], examples)
