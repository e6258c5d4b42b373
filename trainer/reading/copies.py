"""Finds the inputs of one run that are the same file, or copies of each other."""

import collections
import functools
import hashlib
import logging
import math
import os
from collections.abc import Callable, Hashable, Sequence
from typing import IO

from trainer.reading.files import is_compressed, is_web, open_bytes
from trainer.store.paths import as_path, is_remote

logger = logging.getLogger(__name__)


def can_be_read_twice(file: str) -> bool:
    """Whether it is a local file or an object store's, and no pipe or web address."""
    return not is_web(file) if is_remote(file) else file != "-" and as_path(file).is_file()


def digest_of(stream: IO[bytes], salt: str = "", most_bytes: float = math.inf) -> tuple[int, bytes]:
    """Returns the number of bytes read, and the SHA-256 of the salt and those."""
    digest = hashlib.sha256(salt.encode())
    size = 0
    while block := stream.read(int(min(1 << 20, most_bytes - size))):
        digest.update(block)
        size += len(block)
    return size, digest.digest()


def find_copies(files: Sequence[str]) -> set[int]:
    """The positions of the files that hold the same bytes as an earlier one, once unpacked."""
    # Each test is dearer than the one before, and is put only to the files that are still alike.
    tests: list[Callable[[str], Hashable]] = [functools.partial(_digest, most=1 << 12), _digest]
    if all(os.path.isfile(file) and not is_compressed(file) for file in files):
        tests.insert(0, os.path.getsize)
    groups = [list(range(len(files)))] if len(files) > 1 else []
    for test in tests:
        alike = collections.defaultdict(list)
        for number, group in enumerate(groups):
            for position in group:
                alike[number, test(files[position])].append(position)
        groups = [group for group in alike.values() if len(group) > 1]

    copies = {position for group in groups for position in group[1:]}
    if copies:
        original, copy, *_ = groups[0]
        message = "%s of the files repeat another, and count once: %s is the same as %s."
        logger.info(message, f"{len(copies):,}", files[copy], files[original])
    return copies


def _digest(file: str, most: float = math.inf) -> Hashable:
    if not can_be_read_twice(file):  # it is known by its name alone
        return file
    with open_bytes(file) as stream:
        return digest_of(stream, most_bytes=most)
