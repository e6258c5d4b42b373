"""`lambert update`."""

import argparse

from trainer.cli import flags
from trainer.jobs.train import COUNTING, TRAINING
from trainer.jobs.update import update
from trainer.jobs.update_table import TABLE_OPTIONS
from trainer.jobs.update_text import TEXT_OPTIONS

_OPTIONS = TEXT_OPTIONS | TABLE_OPTIONS


def configure(parser: argparse.ArgumentParser) -> None:
    flags.add_shared(parser, "model")
    parser.add_argument("new", nargs="+", metavar="NEW", help="files, folders, URLs or -")
    parser.add_argument("--out", required=True, metavar="MODEL2", help="the folder to write")
    parser.add_argument(
        "--counts",
        metavar="COUNTS",
        help="text: the counts that MODEL was trained on (default: MODEL.counts); their sum with "
        "the new ones is stored in MODEL2.counts",
    )
    for stage, title in (COUNTING | TRAINING).items():
        flags.add_options(parser, stage, title, only=_OPTIONS)


def run(arguments: argparse.Namespace) -> None:
    options = flags.given(arguments, *COUNTING, *TRAINING)
    del options["model"]  # here it is the folder, and not the flag of `train`
    update(arguments.model, arguments.new, arguments.out, arguments.counts, **options)
