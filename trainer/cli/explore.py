"""`lambert explore`."""

import argparse

from trainer.cli import flags
from trainer.explorer import explore
from trainer.explorer.options import ExploreOptions


def configure(parser: argparse.ArgumentParser) -> None:
    flags.add_shared(parser, "model")
    flags.add_options(parser, ExploreOptions, "the page")


def run(arguments: argparse.Namespace) -> None:
    explore(arguments.model, **flags.given(arguments, ExploreOptions))
