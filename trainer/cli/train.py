"""`lambert train`."""

import argparse
from dataclasses import fields

from trainer.cli import flags, output
from trainer.jobs.train import COUNTING, TRAINING, train

_COMMON = (
    *("dim", "preset", "min_count", "text_column", "columns", "time", "name_column"),
    *("skip_bad_rows", "input", "model", "holdout", "test_after", "resume"),
)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s INPUT... --out MODEL [options]"
    parser.add_argument(
        "inputs", nargs="+", metavar="INPUT", help="files, folders, URLs, - or stored counts"
    )
    parser.add_argument("--out", required=True, metavar="MODEL", help="the folder to write")
    flags.add_shared(parser, "--json")
    common = parser.add_argument_group("what most jobs need")
    stages = {field.name: stage for stage in TRAINING | COUNTING for field in fields(stage)}
    for name in _COMMON:
        flags.add_to_group(common, stages[name], [name])
    for stage, title in (COUNTING | TRAINING).items():
        flags.add_options(parser, stage, title, only=stages.keys() - _COMMON)


def run(arguments: argparse.Namespace) -> None:
    saved = train(arguments.inputs, arguments.out, **flags.given(arguments, *COUNTING, *TRAINING))
    if not saved:
        return
    metrics = saved.holdout
    if arguments.json:
        output.print_json({"model": arguments.out, "holdout": metrics})
    elif metrics:
        output.print_table(["held-out", "value"], metrics.items())
