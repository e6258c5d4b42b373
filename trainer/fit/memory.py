"""Refuses a job that cannot fit in memory, and makes room for one that is large."""

import contextlib
import gc
import math
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import keras

from trainer.counting.counts import Counts
from trainer.counting.kinds import Kind
from trainer.counting.shards.devices import Device
from trainer.errors import InputError
from trainer.process import release_memory

_GIB = 2**30
# What a job needs beside its tables.
_BASE_BYTES = 3 * _GIB // 2
# Each weight is a float32, and so is its sum in Adagrad. A text holds two more at export.
_BYTES_PER_NUMBER = 4
_BYTES_PER_WEIGHT = 2 * _BYTES_PER_NUMBER
_BYTES_PER_WEIGHT_OF_TEXT = 4 * _BYTES_PER_NUMBER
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


def check_device_memory(device: Device, weights: int) -> None:
    """Raises `InputError` if an accelerator has no room for so many weights and their optimizer."""
    needed = _BYTES_PER_WEIGHT * weights
    if device.memory is not None and needed > device.memory:
        raise InputError(
            f"The weights need {needed / _GIB:.1f} GiB of the GPU's memory, and there are "
            f"{device.memory / _GIB:.1f}. Lower --dim or --max-vocab, or train on the CPU, with "
            "CUDA_VISIBLE_DEVICES=-1."
        )


def room_for_cells(device: Device, variables: Iterable[keras.Variable]) -> int:
    """The bytes of shards that may stay on a device which holds these variables."""
    if device.memory is None:
        return 0
    taken = sum(_BYTES_PER_NUMBER * math.prod(variable.shape) for variable in variables)
    # The steps get the other half. On their way, the shards are in the host's memory twice.
    return min((device.memory - taken) // 2, available_bytes() // 4)


def has_many_keys(counts: Counts) -> bool:
    """Whether these are the counts of a table whose weights take much of a job's memory."""
    return not counts.symmetric and sum(counts.shape) > _MANY_KEYS


def make_room(counts: Counts) -> None:
    """Frees what earlier stages have left, such as the trials' model, if there are many keys."""
    if has_many_keys(counts):
        gc.collect()
        release_memory()


class ReleaseAfterCompiling(keras.callbacks.Callback):
    """Gives back the memory that compiling the first step has freed."""

    _is_compiled = False

    def on_train_batch_end(self, batch: int, logs: object = None) -> None:
        """Only the first acts."""
        if not self._is_compiled:
            self._is_compiled = True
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
