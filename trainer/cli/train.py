"""`lambert train`."""

import argparse

from trainer.cli import flags, output
from trainer.component import counting_sections, training_sections
from trainer.config.options import declared
from trainer.jobs.training import train_with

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
    sections = [*counting_sections(), *training_sections()]
    options = {option.name: option for option in declared(*sections)}
    common = parser.add_argument_group("what most jobs need")
    flags.add_flags(common, [options[name] for name in _COMMON])
    flags.add_sections(parser, sections, lambda option: option.name not in _COMMON)


def run(arguments: argparse.Namespace) -> None:
    config = flags.config(arguments, [*counting_sections(), *training_sections()])
    saved = train_with(arguments.inputs, arguments.out, config)
    if not saved:
        return
    metrics = saved.specification.holdout
    if arguments.json:
        output.print_json({"model": arguments.out, "holdout": metrics})
    elif metrics:
        output.print_table(["held-out", "value"], metrics.items())
