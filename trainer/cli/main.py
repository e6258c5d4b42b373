"""The `lambert` command.

Each command is a module with `configure(parser)` and `run(arguments)`. Only the module of the
chosen command is imported, so that `--help` and the queries start at once.
"""

import argparse
import atexit
import contextlib
import gc
import importlib
import logging
import os
import re
import signal
import sys
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NoReturn

from trainer.errors import InputError, TrainingError
from trainer.fit.checkpoints.interruption import handling_stops
from trainer.store.failures import as_os_errors

COMMANDS = {
    "count": "count text or a table once, to train on it many times",
    "train": "train a model on text, a table or stored counts",
    "update": "add new data to a trained model",
    "evaluate": "score models on benchmarks or on a test table",
    "similar": "list the nearest neighbours of a word, row or column",
    "analogy": "A is to B as C is to what?",
    "embed": "write a vector for each line of a file",
    "search": "list a file's lines that are nearest in meaning to a query",
    "change": "rank and test how words have changed between two periods",
    "senses": "list a word's senses, and how likely each is in a sentence",
    "recommend": "rank the columns that a row does not have yet",
    "predict": "give the median and an interval for cells",
    "export": "write the vectors in another tool's format",
    "explore": "browse a model in a local web page",
    "info": "describe counts or a model",
    "fit": "fit a Lambert W distribution to a column of numbers",
    "completion": "print a shell completion script",
}


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        # As from Python 3.13 on, so that `--range -10,10` is a value and not a flag.
        self._negative_number_matcher = re.compile(r"-\.?\d")

    def _match_arguments_partial(self, actions: Any, arg_strings_pattern: str) -> list[int]:
        """As from 3.13 on, so that in `recommend MODEL --top 2 ROW` the rows are still open."""
        taken = super()._match_arguments_partial(actions, arg_strings_pattern)
        while "O" in arg_strings_pattern and taken[-1:] == [0]:
            taken.pop()
        return taken

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"error: {message}\nSee: {self.prog} --help\n")


def build_parser(configured: Collection[str]) -> argparse.ArgumentParser:
    """The parser, with the flags of the `configured` commands."""
    parser = _Parser(prog="lambert", description="Embeddings by Lambert Matrix Factorization.")
    if "--version" in configured:  # reading it would slow every other start
        from importlib import metadata

        parser.add_argument("--version", action="version", version=metadata.version("tfp-lambert"))
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if name in configured:
            module = importlib.import_module(f"trainer.cli.{name}")
            module.configure(command)
            command.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    words = list(sys.argv[1:] if argv is None else argv)
    if words[:1] == ["predict"] or "--fold-in" in words:
        # Their products are small, and waiting for a busy core would double a first answer's time.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    atexit.register(gc.freeze)  # collecting TensorFlow's objects would delay the exit by seconds
    try:
        # A scheduler's or a terminal's way of stopping clears temporary files away, as Ctrl-C does.
        with _environment(), _logging(), handling_stops(signal.default_int_handler), as_os_errors():
            is_fresh = argv is None and "tensorflow" not in sys.modules
            if is_fresh and words[:1] in (["count"], ["train"], ["update"]):
                from trainer import process

                process.take_over()
            arguments = build_parser(words[:1]).parse_args(words)
            arguments.run(arguments)
    except BrokenPipeError:
        # The reader, such as `head`, has what it wants; Python would complain again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (InputError, TrainingError, OSError) as error:
        return _end(f"error: {error}", 1)
    except KeyboardInterrupt as interruption:
        return _end(str(interruption) or "Interrupted.", 130)
    return 0


def _end(message: str, status: int) -> int:
    with contextlib.suppress(OSError):  # the terminal may have hung up
        print(message, file=sys.stderr)
    return status


@contextlib.contextmanager
def _environment() -> Iterator[None]:
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    # All our arithmetic runs under XLA, and oneDNN announces itself whatever the log level.
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
    # The user's choice of a backend, here or in keras.json, is for their own programs.
    chosen, os.environ["KERAS_BACKEND"] = os.environ.get("KERAS_BACKEND"), "tensorflow"
    try:
        yield
    finally:
        del os.environ["KERAS_BACKEND"]
        if chosen is not None:
            os.environ["KERAS_BACKEND"] = chosen


@contextlib.contextmanager
def _logging() -> Iterator[None]:
    logger, handler = logging.getLogger("trainer"), logging.StreamHandler()
    level, propagate = logger.level, logger.propagate
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    logger.propagate = False
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
        logger.propagate = propagate
