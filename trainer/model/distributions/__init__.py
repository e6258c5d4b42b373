"""The likelihoods' distributions, each made twice under one name.

Those of `tensors` are TFP's. Their twins in `arrays` give the same numbers without TensorFlow,
whose import takes far longer than any query.
"""

import os
import sys
from typing import Any

import numpy as np

from trainer.errors import InputError

_lost_threads = False


def like(products: Any) -> Any:
    """The module whose distributions suit these cells: `arrays` or `tensors`."""
    if isinstance(products, np.ndarray | np.generic):
        from trainer.model.distributions import arrays

        return arrays
    return with_tensorflow()


def with_tensorflow() -> Any:
    """The module `tensors`, unless TensorFlow would hang in this process."""
    if _lost_threads:
        raise InputError(
            "This needs TensorFlow, which cannot run in a process forked after it has started. "
            'Start workers with multiprocessing.get_context("spawn").'
        )
    from trainer.model.distributions import tensors

    return tensors


def _after_fork() -> None:
    """A child has none of the threads that TensorFlow starts with its first operation.

    TensorFlow has no public way to ask whether it has started. Its thread settings do refuse a
    change by then, but reading them initializes the GPUs, which every forked child would pay for.
    """
    global _lost_threads
    context = getattr(sys.modules.get("tensorflow.python.eager.context"), "_context", None)
    _lost_threads = getattr(context, "_initialized", False)


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_after_fork)
