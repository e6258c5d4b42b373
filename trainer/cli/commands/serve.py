"""`lambert serve`."""

import argparse

from trainer.cli import flags
from trainer.cli.parser import Parser
from trainer.server import serve
from trainer.web.listening import ListenOptions


def configure(parser: Parser) -> None:
    """Adds the command's arguments."""
    flags.add_shared(parser, "model")
    flags.add_options(parser, ListenOptions, "listening")


def run(arguments: argparse.Namespace) -> None:
    """Answers requests until it is interrupted."""
    serve(arguments.model, **flags.given(arguments, ListenOptions))
