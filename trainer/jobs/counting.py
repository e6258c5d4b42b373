"""Counts a job's input while TensorFlow, which takes seconds, is being imported."""

import contextlib
from collections.abc import Callable

from trainer import process
from trainer.counting.counts import Counts
from trainer.counting.writing import creating
from trainer.store import PathLike

_TRAINING_MODULES = ("trainer.jobs.run", "trainer.model.distributions.tensors")


def count_while_importing(
    count: Callable[[PathLike | None], Counts],
    is_stored: bool,
    is_capped: bool,
    out: PathLike | None = None,
) -> Counts:
    """Returns what `count` gives. The command counts in a child, which has a GIL of its own.

    Args:
        count: counts into the folder that it is given, or into a temporary one.
        is_stored: `count` only opens stored counts.
        is_capped: there is a cap on memory, so TensorFlow waits its turn.
        out: the folder for `count`.
    """
    modules = () if is_capped else _TRAINING_MODULES
    if is_stored or not process.can_fork():
        with process.importing(modules):
            return count(out)
    with (
        creating(out) as new,
        contextlib.ExitStack() as after_the_child,
        process.forked(lambda: count(new)) as wait,
    ):
        # An interrupted child need not wait for the import.
        after_the_child.enter_context(process.importing(modules))
        wait()
    return new.open()
