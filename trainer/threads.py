"""The one thread pool, for compiled loops and other work that releases the GIL."""

import collections
import contextlib
import functools
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

from trainer.config.counting import ResourceOptions

Result = TypeVar("Result")

_limit: int | None = None


def cores() -> int:
    """The number that `limited_to` has set, or else all that this process may use."""
    return ResourceOptions(threads=_limit).cores


@contextlib.contextmanager
def limited_to(threads: int | None) -> Iterator[None]:
    """Makes `cores` give this number, as `--threads` does. `None` leaves it as it is."""
    global _limit
    earlier = _limit
    _limit = threads or earlier
    try:
        yield
    finally:
        _limit = earlier


def run_all(
    function: Callable[..., Result], calls: Sequence[Sequence[Any]], threads: int | None = None
) -> list[Result]:
    """Calls `function(*arguments)` for each of `calls`, and returns the results in order.

    The caller's thread works too, so one thread costs no more than a loop. After a failure or an
    interruption, no further call starts.

    Args:
        threads: the most that work at once; by default `cores()`.
    """
    results: list[Any] = [None] * len(calls)
    waiting = collections.deque(enumerate(calls))

    def work() -> None:
        try:
            while True:
                try:
                    index, arguments = waiting.popleft()
                except IndexError:
                    return
                results[index] = function(*arguments)
        finally:
            waiting.clear()

    count = min(threads or cores(), len(calls))
    others = [_pool().submit(work) for _ in range(count - 1)]
    try:
        work()
    finally:
        # One that has not started by now has nothing left to do.
        started = [other for other in others if not other.cancel()]
        for other in started:
            other.result()
    return results


def run_ahead(
    function: Callable[..., Result], calls: Iterable[Sequence[Any]], threads: int
) -> Iterator[Result]:
    """Yields `function(*arguments)` for each of `calls`, of which `threads` run at once."""
    running: collections.deque[Future[Result]] = collections.deque()
    for arguments in calls:
        running.append(_pool().submit(function, *arguments))
        if len(running) >= min(threads, cores()):
            yield running.popleft().result()
    while running:
        yield running.popleft().result()


@functools.cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(os.cpu_count(), "lambert")


if sys.platform != "win32":  # a forked child has none of the pool's threads
    os.register_at_fork(after_in_child=_pool.cache_clear)
