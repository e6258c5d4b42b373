"""Runs counting tasks on local threads, or on a Dask cluster."""

import collections
import contextlib
import dataclasses
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from typing import Any, TypeVar

import fsspec

from trainer.config.counting import ResourceOptions
from trainer.errors import InputError, import_extra

Result = TypeVar("Result")

# Python, the libraries and the compiled kernels, and the text being read.
_BASE_BYTES = 512 * 2**20
# Under a low cap on memory, fewer threads work, so that each has at least this much.
_SMALLEST_TASK_BYTES = 128 * 2**20


@dataclasses.dataclass(frozen=True)
class Workers:
    """Threads or Dask workers, behind one `map`.

    Attributes:
        slots: how many tasks run at once.
        task_bytes: the memory that each task may use.
        are_threads: whether they share this process's memory and files.
    """

    executor: Executor
    slots: int
    task_bytes: int
    are_threads: bool

    def map(
        self, task: Callable[..., Result], calls: Iterable[tuple[Any, ...]]
    ) -> Iterator[Result]:
        """Yields `task(*arguments)` for each of `calls` in order, reading only a little ahead."""
        running: collections.deque[Future[Result]] = collections.deque()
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


def start_workers(resources: ResourceOptions) -> contextlib.AbstractContextManager[Workers]:
    """The workers that `resources` ask for. On a cluster, `--memory` is each thread's allowance."""
    spare_bytes = resources.memory_bytes - _BASE_BYTES
    if resources.scheduler is None:
        return _threads(resources.cores, spare_bytes)
    return _cluster(resources.scheduler, spare_bytes)


def check_shared(scratch: str, workers: Workers) -> None:
    """Raises `InputError` unless the workers see a file that is written to `scratch` here."""
    system, folder = fsspec.url_to_fs(scratch)
    probe = f"{folder}/probe"
    system.touch(probe)
    if not all(workers.map(system.exists, [(probe,)] * workers.slots)):
        raise InputError("The Dask workers cannot see the scratch folder. Share one: --scratch DIR")


@contextlib.contextmanager
def _threads(cores: int, total_bytes: int) -> Iterator[Workers]:
    slots = min(cores, total_bytes // _SMALLEST_TASK_BYTES)
    with ThreadPoolExecutor(slots) as executor:
        yield Workers(executor, slots, total_bytes // slots, are_threads=True)


@contextlib.contextmanager
def _cluster(address: str, task_bytes: int) -> Iterator[Workers]:
    distributed = import_extra("distributed", "dask")
    try:
        client = distributed.Client(address, set_as_default=False, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}: {error}") from error
    with client:
        slots = sum(client.nthreads().values())
        if not slots:
            raise InputError(f"The Dask scheduler at {address} has no workers yet.")
        yield Workers(client.get_executor(pure=False), slots, task_bytes, are_threads=False)
