"""Lists the files that a path stands for."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from trainer.errors import InputError
from trainer.reading.files import is_web, kind_of_input
from trainer.store import PathLike
from trainer.store.failures import explaining
from trainer.store.systems import files_at, locate_file, type_of


def files_in(path: PathLike, skipped: str = r"[._]|~\$") -> list[str]:
    """The file itself or a folder's files, but for those with a part that starts as `skipped`.

    By default those are hidden files and folders, markers such as Spark's `_SUCCESS`, and the
    lock that Excel puts beside an open workbook.
    """
    path = os.fspath(path)
    if is_web(path):
        return [path]
    system, inner = locate_file(path)
    is_skipped = re.compile(f"/(?:{skipped})")
    with explaining("read", path):
        if type_of(system, inner) != "directory":
            return [path]
        if "file" in system.protocol:
            inside = [name[len(inner) :] for name in sorted(_walk(inner, is_skipped))]
        else:
            inside = [f"/{name}" for name in files_at(system, inner.rstrip("/"))]
    names = [path.rstrip("/") + name for name in inside if not is_skipped.search(name)]
    if not names:
        raise InputError(f"The folder {path} holds no files to read.")
    return names


def kinds_in(path: PathLike) -> set[str]:
    """What the suffixes say that a file holds, or a folder's files."""
    named = path == "-" or kind_of_input(path) != "text"
    return set(map(kind_of_input, [path] if named else files_in(path)))


def _walk(root: str, is_skipped: re.Pattern[str]) -> Iterator[str]:
    """Follows links, but enters no folder twice, and none that holds the root."""
    seen = set(Path(root).resolve().parents)
    waiting = [root]
    while waiting:
        folder = waiting.pop()
        if (real := Path(folder).resolve()) in seen:
            continue
        seen.add(real)
        for name in sorted(os.listdir(folder), reverse=True):
            if not os.path.isdir(inner := f"{folder}/{name}"):
                yield inner
            elif not is_skipped.match(f"/{name}"):
                waiting.append(inner)
