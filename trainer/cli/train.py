"""`lambert train`."""

import argparse

from trainer.cli import flags, output
from trainer.jobs.run import COUNTING, TRAINING, train


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "inputs", nargs="+", metavar="INPUT", help="files, folders, URLs, - or stored counts"
    )
    parser.add_argument("--out", required=True, metavar="MODEL", help="the folder to write")
    output.add_json_flag(parser)
    for stage, title in (TRAINING | COUNTING).items():
        flags.add_options(parser, stage, title)


def run(arguments: argparse.Namespace) -> None:
    model = train(arguments.inputs, arguments.out, **flags.given(arguments, *COUNTING, *TRAINING))
    if model is None:
        return
    figures = model.description.get("holdout") or {}
    if arguments.json:
        output.print_json({"model": arguments.out, "holdout": figures})
    elif figures:
        output.print_table(["held-out", "value"], figures.items())
