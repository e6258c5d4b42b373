"""`lambert explore`."""

import argparse

from trainer.apps.cli import flags
from trainer.apps.explorer.options import ExploreOptions
from trainer.apps.explorer.server import explore


def configure(parser: argparse.ArgumentParser) -> None:
    flags.add_shared(parser, "model")
    flags.add_options(parser, ExploreOptions, "the page")


def run(arguments: argparse.Namespace) -> None:
    explore(arguments.model, **flags.given(arguments, ExploreOptions))
