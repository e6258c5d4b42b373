"""Finds the inputs of one run that are the same file, or copies of each other."""

import collections
import hashlib
import logging
import os
from collections.abc import Callable, Hashable, Sequence

from trainer.reading.files import is_compressed, is_web, open_bytes

_HEAD_BYTES = 1 << 12

logger = logging.getLogger(__name__)


def find_copies(files: Sequence[str]) -> set[int]:
    """The positions of the files that hold the same bytes as an earlier one, once unpacked.

    What may be read only once, such as a pipe or a web address, is known by its name alone.
    """
    # Each test is dearer than the one before, and is put only to the files that are still alike.
    tests: list[Callable[[str], Hashable]] = [_head_digest, _digest]
    if all(os.path.isfile(file) and not is_compressed(file) for file in files):
        tests.insert(0, os.path.getsize)
    groups = [list(range(len(files)))] if len(files) > 1 else []
    for test in tests:
        alike = collections.defaultdict(list)
        for number, group in enumerate(groups):
            for position in group:
                file = files[position]
                alike[number, file if _is_stream(file) else test(file)].append(position)
        groups = [group for group in alike.values() if len(group) > 1]

    copies = {position for group in groups for position in group[1:]}
    if copies:
        original, copy, *_ = groups[0]
        logger.info(
            "%s of the files repeat another, and count once: %s is the same as %s.",
            f"{len(copies):,}",
            files[copy],
            files[original],
        )
    return copies


def _is_stream(file: str) -> bool:
    return file == "-" or is_web(file) or (os.path.exists(file) and not os.path.isfile(file))


def _head_digest(file: str) -> Hashable:
    with open_bytes(file) as stream:
        return hashlib.sha256(stream.read(_HEAD_BYTES)).digest()


def _digest(file: str) -> Hashable:
    digest = hashlib.sha256()
    with open_bytes(file) as stream:
        while block := stream.read(1 << 20):
            digest.update(block)
    return digest.digest()
