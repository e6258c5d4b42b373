"""`lambert completion`."""

import argparse
import re

import shtab

from trainer.cli.main import COMMANDS, build_parser

# The placeholders of arguments that are paths.
_PATH = re.compile(r"BENCHMARK|COUNTS|CSV|DIR|FILE|INPUT|MODEL|NEW|PAIRS|PATH|PNG|TABLE|VECTORS")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=("bash", "zsh", "tcsh"), help="the shell to complete in")
    parser.epilog = 'In ~/.bashrc, for instance: eval "$(lambert completion bash)"'


def run(arguments: argparse.Namespace) -> None:
    parser = build_parser(COMMANDS)
    _complete_paths(parser)
    print(shtab.complete(parser, arguments.shell))


def _complete_paths(parser: argparse.ArgumentParser) -> None:
    for action in parser._actions:
        if isinstance(action.choices, dict):
            for command in action.choices.values():
                _complete_paths(command)
        elif _PATH.match(str(action.metavar)):
            action.complete = shtab.FILE  # type: ignore[attr-defined]
