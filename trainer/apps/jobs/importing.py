"""Imports TensorFlow, which takes seconds, while the input is being counted."""

import contextlib
import gc
import importlib
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

# A reader gives up the GIL for every few kilobytes, and by default waits 5 ms to get it back.
_SWITCH_SECONDS = 1e-4


@contextlib.contextmanager
def importing(modules: Sequence[str]) -> Iterator[None]:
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
        sys.setswitchinterval(interval)
        if collecting:
            gc.enable()
