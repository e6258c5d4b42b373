"""`lambert analogy`."""

import argparse
from typing import Any

from trainer.cli import flags, output
from trainer.cli.parser import Parser
from trainer.model.neighbours import METHODS
from trainer.queries import load


def configure(parser: Parser) -> None:
    """Adds the command's arguments."""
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
    """Prints the best answers, with their scores."""
    model = load(arguments.model)
    question = arguments.a, arguments.b, arguments.c
    answers = model.analogy(
        *question, top=arguments.top, method=arguments.method, side=arguments.side
    )
    side = model.side(arguments.side)
    keys = [key for key, _ in answers]
    details: dict[str, Any] = {**side.names_of(keys), "score": [score for _, score in answers]}
    if arguments.json:
        output.print_json({"answers": output.as_records({"word": keys, **details})})
    else:
        output.print_table([side.noun, *details], zip(keys, *details.values(), strict=True))
