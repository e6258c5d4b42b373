"""`lambert train`."""

import argparse

from trainer.cli import flags, output
from trainer.cli.parser import Parser
from trainer.component import counting_sections, training_sections
from trainer.config.options import declared
from trainer.jobs.training import train_with

# These flags come first in the help, in this order.
_COMMON_FLAGS = (
    "--dim",
    "--preset",
    "--min-count",
    "--text-column",
    "--columns",
    "--time",
    "--name-column",
    "--input",
    "--model",
    "--holdout",
    "--test-after",
    "--resume",
)


def configure(parser: Parser) -> None:
    """Adds the command's arguments."""
    parser.add_argument(
        "inputs",
        nargs="+",
        metavar="INPUT",
        help="files, folders, URLs, - for standard input, or the output of `lambert count`",
    )
    parser.add_argument("--out", required=True, metavar="MODEL", help="the folder to write")
    flags.add_shared(parser, "--json")
    sections = [*counting_sections(), *training_sections()]
    options = {option.flag: option for option in declared(*sections)}
    flags.add_group(parser, "common options", [options[flag] for flag in _COMMON_FLAGS])
    flags.add_sections(parser, sections, lambda option: option.flag not in _COMMON_FLAGS)


def run(arguments: argparse.Namespace) -> None:
    """Trains and saves a model, and prints its held-out metrics."""
    config = flags.config(arguments, [*counting_sections(), *training_sections()])
    saved = train_with(arguments.inputs, arguments.out, config)
    if saved is None:  # in a cluster, only the chief saves
        return
    metrics = saved.specification.holdout
    if arguments.json:
        output.print_json({"model": arguments.out, "holdout": metrics})
    elif metrics:
        output.print_table(["held-out", "value"], metrics.items())
