"""Imports TensorFlow, which takes seconds, while the input is being counted."""

import contextlib
import gc
import importlib
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from trainer.counting.counts import Counts, creating
from trainer.jobs import forking
from trainer.store import PathLike

# Reached as an attribute, TFP's distributions would import setuptools too.
_HEAVY = ("trainer.jobs.run", "tensorflow_probability.python.distributions", "tfp_lambert")
# A reader gives up the GIL for every few kilobytes, and by default waits 5 ms to get it back.
_SWITCH_SECONDS = 1e-4


def count_while_importing(
    count: Callable[[PathLike | None], Counts],
    is_stored: bool,
    is_capped: bool,
    out: PathLike | None = None,
) -> Counts:
    """`count` takes the folder to write to. Under a cap on memory, TensorFlow waits its turn."""
    modules = () if is_capped else _HEAVY
    if is_stored or not forking.can_fork():
        with _importing(modules):
            return count(out)
    with (
        creating(out) as new,
        contextlib.ExitStack() as later,
        forking.forked(lambda: count(new)) as wait,
    ):
        later.enter_context(_importing(modules))  # an interrupted child need not wait for it
        wait()
    return new.open()


@contextlib.contextmanager
def _importing(modules: Sequence[str]) -> Iterator[None]:
    """Import in another thread. A failure is left for the real `import` to raise."""
    with ThreadPoolExecutor(1) as importer:
        importer.submit(_import, modules)
        yield


def _import(modules: Sequence[str]) -> None:
    interval, collecting = sys.getswitchinterval(), gc.isenabled()
    sys.setswitchinterval(_SWITCH_SECONDS)
    gc.disable()  # it would spend a second on objects that all stay
    try:
        for module in modules:
            importlib.import_module(module)
    finally:
        if forking.is_own_process:
            gc.freeze()  # nor need any later collection go through them
        sys.setswitchinterval(interval)
        if collecting:
            gc.enable()
