"""`lambert train`."""

import argparse

from trainer.apps.cli import flags, output
from trainer.apps.jobs.run import COUNTING, TRAINING, train


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "inputs", nargs="+", metavar="INPUT", help="files, folders, URLs, - or stored counts"
    )
    parser.add_argument("--out", required=True, metavar="MODEL", help="the folder to write")
    flags.add_shared(parser, "--json")
    for stage, title in (TRAINING | COUNTING).items():
        flags.add_options(parser, stage, title)


def run(arguments: argparse.Namespace) -> None:
    saved = train(arguments.inputs, arguments.out, **flags.given(arguments, *COUNTING, *TRAINING))
    if not saved:
        return
    metrics = saved.holdout
    if arguments.json:
        output.print_json({"model": arguments.out, "holdout": metrics})
    elif metrics:
        output.print_table(["held-out", "value"], metrics.items())
