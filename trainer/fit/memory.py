"""Refuses a job that cannot fit in memory, before it starts."""

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path

from trainer.errors import InputError

_BASE_BYTES = 3 * 2**29
_PROCESS = Path("/proc/self")
# For each version of cgroups: the controller as a process's list names it, and the limit's file.
_CGROUPS = {"cgroup": ("memory", "memory.limit_in_bytes"), "cgroup2": ("", "memory.max")}


def available_bytes() -> int:
    """The machine's memory, or the least limit of this process's cgroup and of those above it."""
    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    for path in _limit_files():
        with contextlib.suppress(OSError, ValueError):  # no limit is set there
            limits.append(int(path.read_text()))
    return min(limits)


def _limit_files() -> Iterator[Path]:
    try:
        groups, mounts = (os.fsdecode((_PROCESS / n).read_bytes()) for n in ("cgroup", "mountinfo"))
    except OSError:
        return
    entries = (line.split(":", 2) for line in groups.splitlines())
    places = {name: Path(place) for _, names, place in entries for name in names.split(",")}
    for root, folder, version in re.findall(
        r"(?m)^\S+ \S+ \S+ (\S+) (\S+) .* - (cgroup2?) ", mounts
    ):
        controller, name = _CGROUPS[version]
        # A container may have only its own part of the tree mounted.
        place = places.get(controller, Path(root))
        inner = place.relative_to(root) if place.is_relative_to(root) else Path()
        yield from (Path(folder, part, name) for part in (inner, *inner.parents))


def check_memory(keys: int, width: int) -> None:
    """For `keys` rows and columns together: the weights, Adagrad's sums, and two at export."""
    needed, available = _BASE_BYTES + 4 * 4 * keys * width, available_bytes()
    if needed > available:
        raise InputError(
            f"This needs about {needed / 2**30:.1f} GiB of memory, and there are "
            f"{available / 2**30:.1f}. Lower --dim or --max-vocab, or raise --min-count."
        )
