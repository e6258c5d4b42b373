"""Refuses a job that cannot fit in memory, before it starts."""

import os
from pathlib import Path

from trainer.errors import InputError

_BASE_BYTES = 3 * 2**29
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def available_bytes() -> int:
    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    for path in map(Path, _CONTAINER_LIMITS):
        if path.exists() and (text := path.read_text().strip()).isdigit():
            limits.append(int(text))
    return min(limits)


def check_memory(keys: int, width: int) -> None:
    """For `keys` rows and columns together: the weights, Adagrad's sums, and two at export."""
    needed, available = _BASE_BYTES + 4 * 4 * keys * width, available_bytes()
    if needed > available:
        raise InputError(
            f"This needs about {needed / 2**30:.1f} GiB of memory, and there are "
            f"{available / 2**30:.1f}. Lower --dim or --max-vocab, or raise --min-count."
        )
