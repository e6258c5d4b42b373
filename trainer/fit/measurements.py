"""Settings that are measured on a trial while the last model trains."""

import contextlib
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Self

from threadpoolctl import threadpool_limits

from trainer import threads
from trainer.config import Config


class Measurements:
    """Runs each in a thread of its own. Leaving its `with` block waits for them all.

    Tracing and compiling a model's step keep about one core busy, and these take another.
    """

    def __init__(self) -> None:
        self._pool = ThreadPoolExecutor(thread_name_prefix="lambert-measuring")
        self._started: list[Future[Config]] = []
        self._limits = contextlib.ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._limits:
            self._pool.shutdown()

    def start(self, measure: Callable[[], Config]) -> None:
        """Starts one. If the job has one core, this also waits for it."""
        if not self._started:  # on busy cores, the threads of BLAS would mostly wait for each other
            self._limits.enter_context(threadpool_limits(1, "blas"))
        started = self._pool.submit(measure)
        self._started.append(started)
        if threads.cores() == 1:
            started.result()

    def settings(self) -> Config:
        """Waits for what they all give, and raises what any has raised."""
        settings = Config()
        for started in self._started:
            settings |= started.result()
        self._limits.close()
        return settings
