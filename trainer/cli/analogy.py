"""`lambert analogy`."""

import argparse
from typing import Any

from trainer.cli import flags, output
from trainer.model.neighbours import METHODS
from trainer.queries import Model


def configure(parser: argparse.ArgumentParser) -> None:
    flags.add_shared(parser, "model", "--top", "--side", "--json")
    for name, example in {"a": "man", "b": "king", "c": "woman"}.items():
        parser.add_argument(name, metavar=name.upper(), help=f"such as {example}")
    parser.add_argument(
        "--method",
        type=str.lower,
        choices=METHODS,
        default="3cosadd",
        help="add the cosines, or multiply them (default: 3cosadd)",
    )


def run(arguments: argparse.Namespace) -> None:
    model, side = Model.open(arguments.model), arguments.side
    question = arguments.a, arguments.b, arguments.c
    answers = model.analogy(*question, top=arguments.top, method=arguments.method, side=side)
    keys, scores = [key for key, _ in answers], [score for _, score in answers]
    columns: dict[str, Any] = {"word": keys, **model.side(side).names_of(keys), "score": scores}
    rows = list(zip(*columns.values(), strict=True))
    if arguments.json:
        output.print_json({"answers": [dict(zip(columns, row, strict=True)) for row in rows]})
    else:
        output.print_table([model.side(side).noun, *list(columns)[1:]], rows)
