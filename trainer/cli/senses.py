"""`lambert senses`."""

import argparse

from trainer.cli import flags, output
from trainer.queries import Model
from trainer.usage.senses.queries import senses


def configure(parser: argparse.ArgumentParser) -> None:
    flags.add_shared(parser, "model", "--top", "--json")
    parser.add_argument("word", metavar="WORD", help="a word or a phrase of the model")
    parser.add_argument(
        "--sentence", metavar="TEXT", help="also give each sense's probability here"
    )


def run(arguments: argparse.Namespace) -> None:
    model = Model.open(arguments.model)
    found = senses(model, arguments.word, arguments.sentence, arguments.top)
    rows = [
        {"sense": number, "share": own.share, "probability": own.probability}
        for number, own in enumerate(found, 1)
    ]
    if arguments.json:
        near = ({"neighbours": output.as_neighbours(own.neighbours)} for own in found)
        output.print_json({"senses": [row | own for row, own in zip(rows, near, strict=True)]})
        return
    names = ["sense", "share", *(["probability"] if arguments.sentence is not None else [])]
    lines = (
        [*(row[name] for name in names), ", ".join(word for word, _ in own.neighbours)]
        for row, own in zip(rows, found, strict=True)
    )
    output.print_table([*names, "neighbours"], lines)
