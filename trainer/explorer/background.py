"""Runs long computations in a process of their own, so that the page answers meanwhile.

A thread would not do: some of LAPACK holds Python's lock for seconds. Nor would `multiprocessing`,
which runs the script of whoever called `explore` once more.
"""

import atexit
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from typing import Any

from trainer.errors import InputError
from trainer.web.warnings import catching_warnings


class Background:
    """Computes each thing once, and one thing at a time."""

    def __init__(self) -> None:
        self._results: dict[Hashable, Future[dict[str, Any]]] = {}
        self._turn = threading.Lock()

    def result(self, name: Hashable, compute: Callable[[], Any]) -> dict[str, Any] | None:
        """The dict that `compute` gave, with its `warnings`, or `None` until it has finished.

        Args:
            name: only the first call with this name starts anything.
            compute: is pickled.

        Raises:
            InputError: if it has failed.
        """
        new: Future[dict[str, Any]] = Future()
        future = self._results.setdefault(name, new)
        if future is new:
            threading.Thread(target=self._run, args=(compute, future), daemon=True).start()
        return future.result() if future.done() else None

    def _run(self, compute: Callable[[], Any], future: Future[dict[str, Any]]) -> None:
        with self._turn:
            try:
                future.set_result(_in_a_process(compute))
            except Exception as error:  # whoever asks is told, and does not wait for ever
                future.set_exception(InputError(str(error)))


def _in_a_process(compute: Callable[[], Any]) -> dict[str, Any]:
    command = [sys.executable, "-P", "-c", f"import {__name__}; {__name__}.work()"]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, env=environment) as child:
        atexit.register(child.kill)
        result, log = child.communicate(pickle.dumps(compute))
        atexit.unregister(child.kill)
    if child.returncode:
        *_, last_line = [
            "It may have run out of memory.",
            *log.decode(errors="replace").splitlines(),
        ]
        raise InputError(f"This could not be computed. {last_line}")
    return pickle.loads(result)


def work() -> None:
    """The child's program: a pickled function comes in, and its pickled result goes out."""
    output, sys.stdout = sys.stdout.buffer, sys.stderr
    try:
        with catching_warnings() as warnings:
            result = pickle.load(sys.stdin.buffer)()
    except InputError as error:
        sys.exit(str(error).replace("\n", " "))
    pickle.dump(result | {"warnings": warnings}, output)
    output.flush()
