"""Refuses a job that cannot fit in memory, and makes room for one that is large."""

import contextlib
import gc
import os
import re
from collections.abc import Iterator
from pathlib import Path

from trainer.counting.counts import Counts
from trainer.counting.kinds import Kind
from trainer.errors import InputError
from trainer.process import release_memory

_GIB = 2**30
# What a job needs beside its tables.
_BASE_BYTES = 3 * _GIB // 2
# Each weight is a float32, and so is its sum in Adagrad. A text holds two more at export.
_BYTES_PER_WEIGHT = 2 * 4
_BYTES_PER_WEIGHT_OF_TEXT = 4 * 4
# With fewer keys, the room that can be made is not worth a second.
_MANY_KEYS = 500_000

_PROCESS = Path("/proc/self")
# A line of `mountinfo` that mounts cgroups: the mounted part of their tree, where, and the version.
_CGROUP_MOUNT = re.compile(r"^\S+ \S+ \S+ (\S+) (\S+) .* - (cgroup2?) ", re.MULTILINE)
# For each version of cgroups: the controller as a process's list names it, and the limit's file.
_CGROUPS = {"cgroup": ("memory", "memory.limit_in_bytes"), "cgroup2": ("", "memory.max")}


def check_memory(keys: int, width: int, kind: Kind) -> None:
    """Raises `InputError` if there is no room for `keys` rows and columns of `width` weights."""
    bytes_per_weight = _BYTES_PER_WEIGHT_OF_TEXT if kind.symmetric else _BYTES_PER_WEIGHT
    needed = _BASE_BYTES + bytes_per_weight * keys * width
    available = available_bytes()
    if needed > available:
        raise InputError(
            f"This needs about {needed / _GIB:.1f} GiB of memory, and there are "
            f"{available / _GIB:.1f}. Lower --dim or --max-vocab, or raise --min-count."
        )


def has_many_keys(counts: Counts) -> bool:
    """Whether these are the counts of a table whose weights take much of a job's memory."""
    return not counts.symmetric and sum(counts.shape) > _MANY_KEYS


def make_room(counts: Counts) -> None:
    """Frees what earlier stages have left, such as the trials' model, if there are many keys."""
    if has_many_keys(counts):
        gc.collect()
        release_memory()


def available_bytes() -> int:
    """The machine's memory, or the least limit of this process's cgroup and of those above it."""
    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    for path in _limit_files():
        with contextlib.suppress(OSError, ValueError):  # no limit is set there
            limits.append(int(path.read_text()))
    return min(limits)


def _limit_files() -> Iterator[Path]:
    """The files that may limit the memory of this process's cgroup, or of one above it."""
    try:
        memberships = os.fsdecode((_PROCESS / "cgroup").read_bytes())
        mounts = os.fsdecode((_PROCESS / "mountinfo").read_bytes())
    except OSError:
        return
    groups = {}
    for line in memberships.splitlines():
        _, controllers, path = line.split(":", 2)
        for controller in controllers.split(","):
            groups[controller] = Path(path)

    for root, mount_point, version in _CGROUP_MOUNT.findall(mounts):
        controller, file_name = _CGROUPS[version]
        group = groups.get(controller, Path(root))
        # A container may have only its own part of the tree mounted.
        relative = group.relative_to(root) if group.is_relative_to(root) else Path()
        for folder in (relative, *relative.parents):
            yield Path(mount_point, folder, file_name)
