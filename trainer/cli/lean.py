"""Shortcuts for `count` and `train` that would upset a Python program in the same process."""

import gc
import importlib
import os
import sys
from importlib.machinery import ModuleSpec
from typing import Any, NoReturn

from trainer.heap import reuse_memory
from trainer.jobs import forking

# Keras and Arrow import these if they can, for plots, frames, audio and wrappers.
_UNUSED = ("matplotlib", "pandas", "scipy.signal", "sklearn")


class _Refusal:
    """Finds the unused modules first, and fails to load them."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in _UNUSED else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> NoReturn:
        raise ModuleNotFoundError(f"This command runs without {spec.name}.", name=spec.name)

    exec_module = create_module


def own_the_process() -> None:
    """Call this before TensorFlow is imported. It cannot be undone."""
    sys.meta_path.insert(0, _Refusal())
    # Arrow's own allocator holds on to what other threads have freed.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    # NumPy's and SciPy's idle threads would each spin for a tenth of a second after every call.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")
    reuse_memory()
    gc.set_threshold(20_000)  # imports make many objects, and little garbage
    forking.is_own_process = True
    # Imported ahead of TensorFlow, it leaves out its layers and experiments until they are used.
    importlib.import_module("tensorflow_probability")
    # TensorFlow's libraries refer to hundreds of thousands of functions, and call few of them.
    sys.setdlopenflags(os.RTLD_LAZY)
