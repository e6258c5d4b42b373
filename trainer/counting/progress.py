"""Shows on standard error how far a long pass over the data has come."""

import logging
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")

# Shorter work shows nothing.
_SECONDS_BEFORE_A_BAR = 2.0
_SECONDS_BETWEEN_LINES = 15.0

logger = logging.getLogger(__name__)


def shown(items: Iterable[Item], label: str, total: int) -> Iterator[Item]:
    """Yields the items, with a bar on a terminal and an occasional line anywhere else.

    Args:
        label: says what is being done, such as "Linking columns".
        total: about how many items there are.
    """
    if total <= 1:  # a short query need not wait for the import
        yield from items
        return
    from tqdm import tqdm

    bar = tqdm(items, label, total, disable=None, leave=False, delay=_SECONDS_BEFORE_A_BAR)
    last_line = time.monotonic()
    for done, item in enumerate(bar):
        if bar.disable and time.monotonic() - last_line > _SECONDS_BETWEEN_LINES:
            logger.info("%s: %d%%", label, min(99, 100 * done // total))
            last_line = time.monotonic()
        yield item
