"""Lists the files that some paths stand for, and finds the copies among them."""

import collections
import functools
import hashlib
import itertools
import json
import logging
import math
import os
import re
from collections.abc import Callable, Hashable, Iterator, Sequence
from pathlib import Path
from typing import IO, Any
from urllib.parse import unquote

from trainer.errors import EmptyInputError, InputError
from trainer.reading.sources.files import is_compressed, is_web, kind_of_input, open_bytes
from trainer.store import PathLike
from trainer.store.failures import explaining
from trainer.store.paths import as_path, is_pattern, is_remote
from trainer.store.systems import files_at, locate_file, type_of

NO_TEXTS = r"\."
"""How the names of hidden files start."""
NO_TABLES = r"[._]|~\$"
"""The same, and markers such as Spark's `_SUCCESS`, and Excel's lock beside an open workbook."""

logger = logging.getLogger(__name__)


def files_in(path: PathLike, skipped: str = NO_TABLES) -> list[str]:
    """Returns a folder's files at any depth, in order, or else the path alone.

    Args:
        path: a local path or a URL. An object store's may be a pattern, such as `logs/*.csv`.
        skipped: a pattern for the start of the names of files and folders to leave out.
    """
    path = os.fspath(path)
    if is_web(path):
        return [path]
    system, inner = locate_file(path)
    skipped_part = re.compile(f"/(?:{skipped})")
    with explaining("read", path):
        found = type_of(system, inner)
        if found is None and is_pattern(path):
            return _matching_files(path, skipped)
        if found != "directory":
            return [path]
        if "file" in system.protocol:
            inside = [name[len(inner) :] for name in sorted(_walk(inner, skipped_part))]
        else:
            inside = [f"/{name}" for name in files_at(system, inner.rstrip("/"))]
        if system.exists(f"{inner}/_delta_log"):
            inside = [f"/{name}" for name in _delta_files(path.rstrip("/"))]
    names = [path.rstrip("/") + name for name in inside if not skipped_part.search(name)]
    if not names:
        raise EmptyInputError(f"The folder {path} holds no files to read.")
    return names


def kinds_in(path: PathLike) -> set[str]:
    """Returns what the suffixes say that a file holds, or a folder's files: see `kind_of_input`."""
    kind = kind_of_input(path)
    if path == "-" or kind != "text":
        return {kind}
    return {kind_of_input(file) for file in files_in(path)}


def parts_of(sources: list[Any]) -> list[Any]:
    """Returns the same sources, with each folder's files in its place and without copies."""
    parts: list[Any] = []
    for source in sources:
        parts += files_in(source) if isinstance(source, str | os.PathLike) else [source]
    # Spark writes an empty file for a task without rows.
    parts = [part for part in parts if not _is_empty_file(part)] or parts
    copies = find_copies(parts) if all(isinstance(part, str) for part in parts) else ()
    return [part for position, part in enumerate(parts) if position not in copies]


def _is_empty_file(part: Any) -> bool:
    return isinstance(part, str) and os.path.isfile(part) and not os.path.getsize(part)


def partitions_of(path: str) -> dict[str, str | None]:
    """Returns the values of the `column=value` folders just above a file, as Hive spells them."""
    folders = itertools.takewhile(lambda name: "=" in name, reversed(path.split("/")[:-1]))
    pairs = (map(unquote, folder.split("=", 1)) for folder in reversed(list(folders)))
    return {key: None if value == "__HIVE_DEFAULT_PARTITION__" else value for key, value in pairs}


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
    tests.insert(0, lambda file: tuple(partitions_of(file).items()))  # they are data too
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


def _delta_files(folder: str) -> list[str]:
    """The files that a Delta Lake table's log has added, and has not removed since."""
    commits = [
        name for name in files_in(f"{folder}/_delta_log") if re.search(r"/\d{20}\.json$", name)
    ]
    is_plain = bool(commits) and commits[-1].endswith(f"/{len(commits) - 1:020}.json")
    files: set[str] = set()
    for commit in commits:
        with open_bytes(commit) as stream:
            text = stream.read()
        is_plain &= not re.search(rb'"deletionVector": ?\{|columnMapping.mode": ?"(name|id)', text)
        try:
            actions = [json.loads(line) for line in text.splitlines() if line.strip()]
            files -= {unquote(each["remove"]["path"]) for each in actions if each.get("remove")}
            files |= {unquote(each["add"]["path"]) for each in actions if each.get("add")}
        except (ValueError, KeyError):
            is_plain = False
    if not is_plain:
        raise InputError(
            f"{folder} is a Delta Lake table with a shortened log, deleted rows or renamed "
            "columns. Export it as Parquet."
        )
    return sorted(files)


def _matching_files(pattern: str, skipped: str) -> list[str]:
    """The files that a store's pattern matches, and those of the folders that it matches."""
    system, inner = locate_file(pattern)
    system.invalidate_cache()
    start = re.split(r"[*?\[]", inner)[0].rfind("/") + 1  # of the first part that has wildcards
    files: list[str] = []
    for name, details in sorted(system.glob(inner, detail=True).items()):
        if not re.search(f"/(?:{skipped})", f"/{name[start:]}"):
            url = system.unstrip_protocol(name)
            files += files_in(url, skipped) if details["type"] == "directory" else [url]
    if not files:
        raise InputError(f"No file matches the pattern {pattern}.")
    return list(dict.fromkeys(files))  # `**` matches a folder and also its files


def _walk(root: str, skipped_part: re.Pattern[str]) -> Iterator[str]:
    """Follows links, but enters no folder twice, and none that holds the root."""
    seen = set(Path(root).resolve().parents)
    waiting = [root]
    while waiting:
        folder = waiting.pop()
        resolved = Path(folder).resolve()
        if resolved in seen:
            continue
        seen.add(resolved)
        for name in sorted(os.listdir(folder), reverse=True):
            path = f"{folder}/{name}"
            if not os.path.isdir(path):
                yield path
            elif not skipped_part.match(f"/{name}"):
                waiting.append(path)
