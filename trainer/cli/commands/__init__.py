"""The table of commands.

Each command is a module of this package with `configure(parser)`, which adds its arguments, and
`run(arguments)`. Only the module of the chosen command is imported, so that `--help` and the
queries start at once.
"""

import importlib
from typing import NamedTuple

from trainer.cli.parser import Parser, ShortUsage
from trainer.optional import has_feature


class Command(NamedTuple):
    """One command of `lambert`.

    Attributes:
        name: what the user types, and the name of its module.
        summary: its line in `lambert --help`.
        feature: the package of `trainer` without which it is not offered.
    """

    name: str
    summary: str
    feature: str | None = None

    def configure(self, parser: Parser) -> None:
        """Imports its module, and adds its arguments and its `run` to a parser."""
        module = importlib.import_module(f"{__name__}.{self.name}")
        module.configure(parser)
        parser.set_defaults(run=module.run)


_TABLE = (
    Command("count", "count text or a table once, to train on it many times"),
    Command("train", "train a model on text, a table or stored counts"),
    Command("update", "add new data to a trained model"),
    Command("evaluate", "score models on benchmarks or on a test table"),
    Command("similar", "list the nearest neighbours of a word, row or column"),
    Command("analogy", "answer an analogy: A is to B as C is to what?"),
    Command("embed", "write a vector for each line of a file", "text"),
    Command("index", "build a search index of a file's lines", "text"),
    Command("search", "list the lines of a file or an index that match a query best", "text"),
    Command("change", "rank and test how words have changed between two periods", "usage"),
    Command("senses", "list a word's senses, and how likely each is in a sentence", "usage"),
    Command("recommend", "recommend items (columns) to users (rows)", "recommend"),
    Command(
        "audience", "rank the users (rows) who are likeliest to want an item (column)", "recommend"
    ),
    Command(
        "predict", "predict medians and intervals, from a factorization or a saved fit", "predict"
    ),
    Command("export", "write the vectors in another tool's format"),
    Command("serve", "serve a model over HTTP"),
    Command("explore", "browse a model in a local web page"),
    Command("info", "describe counts or a model"),
    Command("fit", "fit a Lambert W distribution to a column of numbers"),
    Command("completion", "print a shell completion script"),
)

COMMANDS = {
    command.name: command
    for command in _TABLE
    if command.feature is None or has_feature(command.feature)
}


def command_parser(name: str) -> Parser:
    """The parser of one command, with all its arguments."""
    command = COMMANDS[name]
    parser = Parser(
        prog=f"lambert {name}",
        description=command.summary,
        formatter_class=ShortUsage,
        allow_abbrev=False,
    )
    command.configure(parser)
    return parser


def overview_parser() -> tuple[Parser, dict[str, Parser]]:
    """The parser of `lambert` itself, and by name those of its commands, without arguments yet."""
    parser = Parser(prog="lambert", description="Embeddings by Lambert Matrix Factorization.")
    group = parser.add_subparsers(metavar="COMMAND", required=True)
    subparsers = {
        name: group.add_parser(name, help=command.summary, description=command.summary)
        for name, command in COMMANDS.items()
    }
    return parser, subparsers
