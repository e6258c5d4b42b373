"""`lambert analogy`."""

import argparse

from trainer.cli import output
from trainer.saved.analogy import METHODS
from trainer.saved.model import load


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a model's folder")
    for name, example in {"a": "man", "b": "king", "c": "woman"}.items():
        parser.add_argument(name, metavar=name.upper(), help=f"such as {example}")
    parser.add_argument("--top", metavar="N", type=int, default=10, help="how many (default: 10)")
    parser.add_argument(
        "--method",
        type=str.lower,
        choices=METHODS,
        default="3cosadd",
        help="add the cosines, or multiply them (default: 3cosadd)",
    )
    parser.add_argument(
        "--side", choices=("row", "column"), default="row", help="which vectors (default: row)"
    )
    output.add_json_flag(parser)


def run(arguments: argparse.Namespace) -> None:
    model, side = load(arguments.model), arguments.side
    question = arguments.a, arguments.b, arguments.c
    answers = model.analogy(*question, top=arguments.top, method=arguments.method, side=side)
    if arguments.json:
        output.print_json({"answers": [{"word": key, "score": score} for key, score in answers]})
    else:
        output.print_table([model.side(side).noun, "score"], answers)
