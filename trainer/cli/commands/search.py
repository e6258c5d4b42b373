"""`lambert search`."""

import argparse
import logging
import reprlib

from trainer.cli import flags, output, records
from trainer.cli.parser import Parser
from trainer.errors import InputError
from trainer.queries import load
from trainer.reading.text.texts import TextsOptions
from trainer.text.search import runs

_SHOWN_CHARACTERS = 200
_SHOWN_QUERIES = 10

logger = logging.getLogger(__name__)


def configure(parser: Parser) -> None:
    """Adds the command's arguments."""
    flags.add_shared(parser, "model", "--top")
    parser.add_argument(
        "file",
        metavar="FILE|INDEX",
        help="a text on each line: a file, a URL or -; or the folder that `lambert index` wrote",
    )
    parser.add_argument("query", metavar="QUERY", nargs="*", default=[], help="what to look for")
    parser.add_argument(
        "--queries", metavar="FILE", help="a query on each line; writes query,line,rank,score"
    )
    records.add_flags(parser)
    flags.add_options(parser, TextsOptions, "reading")


def run(arguments: argparse.Namespace) -> None:
    """Prints the best lines for one query, or writes those of many."""
    records.check_flags(arguments)
    if arguments.out:
        runs.check_path(arguments.out, [arguments.file, arguments.queries])
    query = " ".join(arguments.query) if arguments.query else None
    options = flags.given(arguments, TextsOptions)
    found = load(arguments.model).search(
        arguments.file, query, arguments.top, queries=arguments.queries, **options
    )
    if query is None:
        _warn_of_unmatched(found)
        _write(found, arguments)
        return

    if not found:
        raise InputError(f"No text in {arguments.file} matches {reprlib.repr(query)}.")
    if found[0].score <= 0:
        logger.warning("No text has a word of the query. These are only near it in meaning.")
    if arguments.out or arguments.exact or arguments.spreadsheet:
        _write([found], arguments)
    elif arguments.json:
        output.print_json({"matches": [match._asdict() for match in found]})
    else:
        rows = [(match.line, match.score, match.cosine, _start_of(match.text)) for match in found]
        output.print_table(["line", "score", "cosine", "text"], rows)


def _write(by_query: list[list], arguments: argparse.Namespace) -> None:
    records.write(runs.HEADER, [runs.as_columns(by_query)], arguments)


def _warn_of_unmatched(by_query: list[list]) -> None:
    unmatched = [str(number) for number, matches in enumerate(by_query, 1) if not matches]
    if unmatched:
        shown = ", ".join(unmatched[:_SHOWN_QUERIES]) + " ..." * (len(unmatched) > _SHOWN_QUERIES)
        message = "No text matches %s of the %s queries, which get no rows: %s"
        logger.warning(message, f"{len(unmatched):,}", f"{len(by_query):,}", shown)


def _start_of(text: str) -> str:
    return text if len(text) <= _SHOWN_CHARACTERS else text[:_SHOWN_CHARACTERS] + "..."
