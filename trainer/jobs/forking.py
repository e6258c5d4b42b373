"""Counts in a child process, which need not share the GIL with TensorFlow's import."""

import contextlib
import multiprocessing
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection
from typing import NoReturn

from trainer.errors import TrainingError

is_own_process = False
"""Set by the command. A Python caller's logs and signal handlers would miss a child."""


def can_fork() -> bool:
    """A child has no thread but the one that made it, and would wait for ever on the others."""
    is_alone = threading.active_count() == 1 and "tensorflow" not in sys.modules
    return is_own_process and is_alone and sys.platform == "linux"


@contextlib.contextmanager
def forked(work: Callable[[], object]) -> Iterator[Callable[[], None]]:
    """Start `work`, and give a function that waits for it and raises what it raised.

    The child is interrupted, and cleans up, if the block is left early or this process dies.
    """
    ours, theirs = multiprocessing.Pipe()
    if not (child := os.fork()):
        ours.close()
        _serve(work, theirs)
    theirs.close()

    def wait() -> None:
        try:
            error = ours.recv()
        except EOFError:
            raise TrainingError(
                "Counting was killed, perhaps for want of memory. Try --memory 1G, or less input."
            ) from None
        if error:
            raise error

    try:
        yield wait
    finally:
        ours.close()
        with contextlib.suppress(ChildProcessError):  # SIGCHLD may be ignored
            os.waitpid(child, 0)


def _serve(work: Callable[[], object], parent: Connection) -> NoReturn:
    def watch() -> None:
        parent.poll(None)  # the parent says nothing, so this is its hanging up
        signal.pthread_kill(main, signal.SIGUSR1)

    try:
        # The parent gets these too, and a second interruption would cut the cleaning short.
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, signal.SIG_IGN)
        signal.signal(signal.SIGUSR1, signal.default_int_handler)
        main = threading.get_ident()
        threading.Thread(target=watch, daemon=True).start()
        try:
            work()
        except Exception as error:
            error.add_note(traceback.format_exc())
            parent.send(error)
        else:
            parent.send(None)
    except Exception as error:
        if not isinstance(error, ConnectionError):
            traceback.print_exc()
    finally:
        os._exit(0)  # what is to be done at exit is the parent's
