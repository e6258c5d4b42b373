"""`lambert explore`."""

import argparse

from trainer.cli import flags
from trainer.cli.parser import Parser
from trainer.explorer import explore
from trainer.explorer.options import ExploreOptions


def configure(parser: Parser) -> None:
    """Adds the command's arguments."""
    flags.add_shared(parser, "model")
    flags.add_options(parser, ExploreOptions, "the page")


def run(arguments: argparse.Namespace) -> None:
    """Serves the page until it is interrupted."""
    explore(arguments.model, **flags.given(arguments, ExploreOptions))
