"""Runs counting tasks on local threads, or on a Dask cluster."""

import collections
import contextlib
import dataclasses
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from typing import Any, TypeVar

from trainer.config.counting import ResourceOptions
from trainer.errors import InputError, import_extra

T = TypeVar("T")

# Python, the libraries and the compiled kernels, and the text being read.
_BASE_BYTES = 512 * 2**20
_SMALLEST_TASK_BYTES = 128 * 2**20


@dataclasses.dataclass(frozen=True)
class Workers:
    """`slots` tasks run at once, and each may use `task_bytes` of memory."""

    executor: Executor
    slots: int
    task_bytes: int

    def map(self, task: Callable[..., T], calls: Iterable[tuple[Any, ...]]) -> Iterator[T]:
        """Yield results in order, reading `calls` only a little ahead of them."""
        running: collections.deque[Future[T]] = collections.deque()
        try:
            for arguments in calls:
                running.append(self.executor.submit(task, *arguments))
                if len(running) > self.slots:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
        finally:
            for future in running:
                future.cancel()


@contextlib.contextmanager
def start_workers(resources: ResourceOptions) -> Iterator[Workers]:
    """On a cluster, `--memory` is the allowance of each worker thread."""
    spare = resources.memory_bytes - _BASE_BYTES
    if resources.scheduler is None:
        slots = min(resources.cores, spare // _SMALLEST_TASK_BYTES)
        with ThreadPoolExecutor(slots) as executor:
            yield Workers(executor, slots, spare // slots)
        return
    distributed = import_extra("distributed", "dask")
    try:
        client = distributed.Client(resources.scheduler, set_as_default=False, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {resources.scheduler}: {error}") from error
    with client:
        if not (slots := sum(client.nthreads().values())):
            raise InputError(f"The Dask scheduler at {resources.scheduler} has no workers yet.")
        yield Workers(client.get_executor(pure=False), slots, spare)
