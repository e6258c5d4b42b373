"""`lambert completion`."""

import argparse
import re

import shtab

from trainer.cli.commands import COMMANDS, overview_parser
from trainer.cli.parser import Parser

# The placeholders of arguments that are paths.
_PATH = re.compile(r"BENCHMARK|COUNTS|CSV|DIR|FILE|INPUT|MODEL|NEW|PAIRS|PATH|PNG|TABLE|VECTORS")


def configure(parser: Parser) -> None:
    """Adds the command's arguments."""
    parser.add_argument("shell", choices=("bash", "zsh", "tcsh"), help="the shell to complete in")
    parser.epilog = 'In ~/.bashrc, for instance: eval "$(lambert completion bash)"'


def run(arguments: argparse.Namespace) -> None:
    """Prints the script that completes every command's flags, choices and paths."""
    parser, subparsers = overview_parser()
    for name, subparser in subparsers.items():
        COMMANDS[name].configure(subparser)
        for argument in subparser.arguments:
            if _PATH.match(str(argument.metavar)):
                argument.complete = shtab.FILE  # type: ignore[attr-defined]
    print(shtab.complete(parser, arguments.shell))
