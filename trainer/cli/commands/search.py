"""`lambert search`."""

import argparse

from trainer.cli import flags, output
from trainer.cli.parser import Parser
from trainer.errors import InputError
from trainer.queries import load
from trainer.reading.text.texts import TextsOptions

_SHOWN_CHARACTERS = 200


def configure(parser: Parser) -> None:
    """Adds the command's arguments."""
    flags.add_shared(parser, "model", "--top", "--json")
    parser.add_argument("file", metavar="FILE", help="a text on each line: a file, a URL or -")
    parser.add_argument("query", metavar="QUERY", nargs="+", help="what to look for")
    flags.add_options(parser, TextsOptions, "reading")


def run(arguments: argparse.Namespace) -> None:
    """Prints the nearest lines, with their numbers and cosines."""
    model = load(arguments.model)
    query = " ".join(arguments.query)
    options = flags.given(arguments, TextsOptions)
    matches = model.search(arguments.file, query, arguments.top, **options)
    if not matches:
        raise InputError(f"No text in {arguments.file} has a word with a vector.")
    if arguments.json:
        output.print_json({"matches": [match._asdict() for match in matches]})
        return
    rows = [(line, cosine, _start_of(text)) for line, cosine, text in matches]
    output.print_table(["line", "cosine", "text"], rows)


def _start_of(text: str) -> str:
    return text if len(text) <= _SHOWN_CHARACTERS else text[:_SHOWN_CHARACTERS] + "..."
