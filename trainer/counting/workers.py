"""Runs counting tasks on local threads, or on a Dask cluster, with a folder for their spills."""

import collections
import contextlib
import dataclasses
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from typing import Any, TypeVar

import fsspec
import numpy as np

from trainer.config.counting import ResourceOptions
from trainer.errors import InputError, import_extra
from trainer.store.scratch import shared_folder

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


@contextlib.contextmanager
def start_workers(
    resources: ResourceOptions, smallest_task_bytes: int = _SMALLEST_TASK_BYTES
) -> Iterator[tuple[Workers, str]]:
    """Yields the workers that `resources` ask for, and the URL of a folder for their spills.

    On a cluster, `--memory` is each thread's allowance.

    Args:
        smallest_task_bytes: fewer local threads work, if each would have less memory than this.
    """
    spare_bytes = resources.memory_bytes - _BASE_BYTES
    with shared_folder(resources.scratch, resources.scheduler) as scratch:
        if resources.scheduler is None:
            slots = min(resources.cores, spare_bytes // smallest_task_bytes)
            with ThreadPoolExecutor(slots) as executor:
                yield Workers(executor, slots, spare_bytes // slots, are_threads=True), scratch
        else:
            with _cluster(resources.scheduler, spare_bytes) as workers:
                _check_shared(scratch, workers)
                yield workers, scratch


def read_into(name: str, start: int, out: np.ndarray) -> None:
    """Fills `out` from a spill of such items, from item `start` on."""
    with fsspec.open(name, "rb") as file:
        file.seek(int(start) * out.itemsize)
        if file.readinto(out.view(np.uint8).data) != out.nbytes:
            raise OSError(f"The spill {name} is cut off. Is the scratch folder's disk full?")


def _check_shared(scratch: str, workers: Workers) -> None:
    """Raises `InputError` unless the workers see a file that is written to `scratch` here."""
    system, folder = fsspec.url_to_fs(scratch)
    probe = f"{folder}/probe"
    system.touch(probe)
    if not all(workers.map(system.exists, [(probe,)] * workers.slots)):
        raise InputError("The Dask workers cannot see the scratch folder. Share one: --scratch DIR")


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
