"""`lambert update`."""

import argparse

from trainer.cli import flags
from trainer.cli.parser import Parser
from trainer.component import counting_sections, training_sections
from trainer.jobs.updating import update_with


def configure(parser: Parser) -> None:
    """Adds the command's arguments."""
    parser.add_argument("folder", metavar="MODEL", help="the folder of a trained model")
    parser.add_argument(
        "new", nargs="*", metavar="NEW", help="files, folders, URLs, or - for standard input"
    )
    parser.add_argument("--out", required=True, metavar="MODEL2", help="the folder to write")
    parser.add_argument(
        "--forget",
        nargs="+",
        action="extend",
        metavar="ROW",
        help="tables: erase these rows from the model and its data; NEW may then be left out",
    )
    parser.add_argument(
        "--counts",
        metavar="COUNTS",
        help="text: the counts that MODEL was trained on (default: MODEL.counts); their sum with "
        "the new ones is stored in MODEL2.counts",
    )
    sections = [*counting_sections(), *training_sections()]
    flags.add_sections(parser, sections, lambda option: option.help.in_update)


def run(arguments: argparse.Namespace) -> None:
    """Adds the new data to the model, erases any rows to forget, and saves the result."""
    given = flags.config(arguments, [*counting_sections(), *training_sections()])
    new, forget = arguments.new or None, arguments.forget or ()
    update_with(arguments.folder, new, arguments.out, arguments.counts, forget, given)
