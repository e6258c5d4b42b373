"""The `lambert` command: runs one of `trainer.cli.commands`, and turns errors into a status."""

import argparse
import contextlib
import logging
import os
import signal
import sys
from collections.abc import Iterator, Sequence

from trainer.cli.commands import COMMANDS, command_parser, overview_parser
from trainer.errors import InputError, TrainingError
from trainer.fit.checkpoints.interruption import handling_stops
from trainer.redaction import without_secrets
from trainer.store.failures import as_os_errors


def main(argv: Sequence[str] | None = None) -> int:
    """Runs one command, and returns its exit status.

    Args:
        argv: the words after `lambert`; by default, those of this process.
    """
    words = list(sys.argv[1:] if argv is None else argv)
    if words[:1] in (["predict"], ["serve"]) or "--fold-in" in words:
        # Their products are small, and waiting for a busy core would double a first answer's time.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        # A scheduler's or a terminal's way of stopping clears temporary files away, as Ctrl-C does.
        with _environment(), _logging(), handling_stops(signal.default_int_handler), as_os_errors():
            is_fresh = argv is None and "tensorflow" not in sys.modules
            if is_fresh and words[:1] in (["count"], ["train"], ["update"]):
                from trainer import process

                process.take_over()
            arguments = _parse(words)
            arguments.run(arguments)
    except BrokenPipeError:
        # The reader, such as `head`, has what it wants; Python would complain again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (InputError, TrainingError) as error:
        return _end(f"error: {error}", 1)
    except OSError as error:
        return _end(f"error: {without_secrets(str(error))}", 1)
    except KeyboardInterrupt as interruption:
        return _end(str(interruption) or "Interrupted.", 130)
    finally:
        if "tensorflow" in sys.modules:
            from trainer import process

            process.skip_last_collection()
    return 0


def _parse(words: list[str]) -> argparse.Namespace:
    """A command's arguments. Without a command, exits with the help, the version or an error."""
    if words and words[0] in COMMANDS:
        return command_parser(words[0]).parse(words[1:])
    parser, _ = overview_parser()
    if words[:1] == ["--version"]:  # reading it would slow `--help`
        from importlib import metadata

        parser.add_argument("--version", action="version", version=metadata.version("tfp-lambert"))
    parser.parse_args(words)
    parser.error("the command must be the first word")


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
    """Sends the project's messages to standard error while a command runs."""
    logger = logging.getLogger("trainer")
    handler = logging.StreamHandler()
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
