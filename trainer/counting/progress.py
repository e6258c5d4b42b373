"""Shows on standard error how far a long pass over the data has come."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")

# Shorter work shows nothing.
_SECONDS_BEFORE_A_BAR = 2.0
_SECONDS_BETWEEN_LINES = 15.0

logger = logging.getLogger(__name__)


class Progress:
    """Shows a job's passes: with a bar on a terminal, and an occasional line anywhere else.

    The time between lines runs on from pass to pass, so many short passes are no long silence.
    """

    def __init__(self) -> None:
        self._last_line = time.monotonic()

    def shown(self, items: Iterable[Item], label: str, total: int) -> Iterator[Item]:
        """Yields the items.

        Args:
            label: says what is being done, such as "Linking columns".
            total: about how many items there are.
        """
        if total <= 1:  # a short query need not wait for the import
            yield from items
            return
        from tqdm import tqdm

        bar = tqdm(items, label, total, disable=None, leave=False, delay=_SECONDS_BEFORE_A_BAR)
        for done, item in enumerate(bar):
            if bar.disable:
                self._say_if_due(f"{label}: {min(99, 100 * done // total)}%")
            yield item

    def counted(
        self, items: Iterable[Item], label: str, unit: str, size: Callable[[Item], int]
    ) -> Iterator[Item]:
        """As `shown`, where no total is known. Each item holds `size(item)` of the `unit`."""
        from tqdm import tqdm

        done = 0
        with tqdm(
            desc=label,
            unit=f" {unit}",
            unit_scale=True,
            disable=None,
            leave=False,
            delay=_SECONDS_BEFORE_A_BAR,
        ) as bar:
            for item in items:
                done += size(item)
                bar.update(size(item))
                if bar.disable:
                    self._say_if_due(f"{label}: {done:,} {unit}")
                yield item

    def _say_if_due(self, line: str) -> None:
        if time.monotonic() - self._last_line > _SECONDS_BETWEEN_LINES:
            logger.info("%s", line)
            self._last_line = time.monotonic()


def shown(items: Iterable[Item], label: str, total: int) -> Iterator[Item]:
    """`Progress.shown`, for a job of one pass."""
    return Progress().shown(items, label, total)
