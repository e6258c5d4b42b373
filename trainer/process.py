"""Everything that tampers with the process: its imports, its memory, Grappler, and a fork.

The measures that the `lambert` command takes save a twentieth or more of the time or the memory of
`lambert train --preset fast`: docs/benchmarks.md has the figures. Add none that saves less.
"""

import atexit
import contextlib
import ctypes
import gc
import importlib
import mmap
import multiprocessing
import os
import platform
import re
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib.machinery import ModuleSpec
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NoReturn

from trainer.errors import TrainingError

# TensorFlow, Keras and Arrow import these if they can, for converters, plots, frames and the like.
_UNUSED_MODULES = ("jax", "matplotlib", "pandas", "scipy.signal", "sklearn")
# A reader gives up the GIL for every few kilobytes, and by default waits 5 ms to get it back.
_SWITCH_SECONDS = 1e-4
# Imports and tracing make many objects, and little garbage.
_OBJECTS_A_COLLECTION = 20_000
# In /proc/self/maps, the code of TensorFlow's libraries, and their first segment, which has their
# symbols and constants. Unlike their other segments, the loader never writes to these.
_UNCHANGED_SEGMENT = re.compile(
    rb"^(\w+)-(\w+) (?:r-xp \w+|r--p 0+) .*/libtensorflow_\w+\.so\.\d+$", re.MULTILINE
)

_libc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_is_taken_over = False


def take_over() -> None:
    """Prepares the command's process for training. Call it before TensorFlow is imported."""
    global _is_taken_over
    _is_taken_over = True
    sys.meta_path.insert(0, _Refusal(_UNUSED_MODULES))
    gc.set_threshold(_OBJECTS_A_COLLECTION)


def skip_last_collection() -> None:
    """Collecting TensorFlow's objects would delay the command's exit by seconds."""
    atexit.register(gc.freeze)


def skip_grappler() -> None:
    """Turns off TensorFlow's graph optimizer, in the command's own process.

    On one CPU, XLA optimizes the step itself. Grappler would spend a second on what is around it.
    """
    if _is_taken_over:
        import tensorflow as tf

        tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": True})


def release_memory() -> None:
    """Gives back to the system what one stage has freed or read, before the next takes more."""
    if _libc:
        _libc.malloc_trim(0)
        if _is_taken_over:
            _unmap_library_pages(_libc)


def start_arrow_without_pandas() -> None:
    """Arrow's first call imports pandas if it can, which adds 0.3 s to a query.

    It only wants to recognize frames, which no command has, and it does not try a second time.
    """
    import pyarrow as pa

    refusal = _Refusal(["pandas"])
    sys.meta_path.insert(0, refusal)
    try:
        pa.array([])
    finally:
        sys.meta_path.remove(refusal)


@contextlib.contextmanager
def importing(modules: Sequence[str]) -> Iterator[None]:
    """Imports in another thread during the block. A failure is left for the real `import`."""
    with ThreadPoolExecutor(1) as importer:
        importer.submit(_import, modules)
        yield


def can_fork() -> bool:
    """Whether `forked` is safe.

    A child has no thread but the one that made it, and would wait for ever on the others. A Python
    caller's logs and signal handlers would miss a child.
    """
    is_alone = threading.active_count() == 1 and "tensorflow" not in sys.modules
    return _is_taken_over and is_alone and sys.platform == "linux"


@contextlib.contextmanager
def forked(work: Callable[[], object]) -> Iterator[Callable[[], None]]:
    """Starts `work` in a child, and gives a function that waits for it and raises what it raised.

    The child is interrupted, and cleans up, if the block is left early or this process dies.
    """
    ours, theirs = multiprocessing.Pipe()
    child = os.fork()
    if not child:
        ours.close()
        _run_as_child(work, theirs)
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


class _Refusal:
    """An import hook that finds some modules first, and fails to load them."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in self._names else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> NoReturn:
        raise ModuleNotFoundError(f"This command runs without {spec.name}.", name=spec.name)

    exec_module = create_module


def _unmap_library_pages(libc: ctypes.CDLL) -> None:
    """Loading TensorFlow makes hundreds of megabytes of its files resident, and few are used again.

    The pages stay in the system's cache, from which any that is needed comes back.
    """
    with contextlib.suppress(OSError):  # there may be no /proc
        for addresses in _UNCHANGED_SEGMENT.findall(Path("/proc/self/maps").read_bytes()):
            start, stop = (int(address, 16) for address in addresses)
            libc.madvise(ctypes.c_void_p(start), ctypes.c_size_t(stop - start), mmap.MADV_DONTNEED)


def _import(modules: Sequence[str]) -> None:
    """The garbage collector rests meanwhile: it would spend a second on objects that stay."""
    interval, is_collecting = sys.getswitchinterval(), gc.isenabled()
    sys.setswitchinterval(_SWITCH_SECONDS)
    gc.disable()
    try:
        for module in modules:
            importlib.import_module(module)
    finally:
        if _is_taken_over:
            gc.freeze()
            release_memory()
        sys.setswitchinterval(interval)
        if is_collecting:
            gc.enable()


def _run_as_child(work: Callable[[], object], parent: Connection) -> NoReturn:
    main_thread = threading.get_ident()

    def interrupt_if_orphaned() -> None:
        parent.poll(None)  # the parent says nothing, so this is its hanging up
        signal.pthread_kill(main_thread, signal.SIGUSR1)

    try:
        # The parent gets these too, and a second interruption would cut the cleaning short.
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, signal.SIG_IGN)
        signal.signal(signal.SIGUSR1, signal.default_int_handler)
        threading.Thread(target=interrupt_if_orphaned, daemon=True).start()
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
