"""Named arrays and lists of strings, as the files of a folder."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from trainer import store
from trainer.counting.npy import write_array
from trainer.errors import InputError

Groups = dict[str, dict[str, Any]]
"""Files' contents. That of the name `rows.extras.size` is at `["rows"]["extras.size"]`."""


def write_files(folder: Path, contents: Mapping[str, np.ndarray | Sequence[str]]) -> dict[str, str]:
    """Writes each object once, under the first of its names.

    Returns:
        The layout, which maps each name to its file.
    """
    files_by_id: dict[int, str] = {}
    for name, content in contents.items():
        if id(content) in files_by_id:
            continue
        if isinstance(content, np.ndarray):
            files_by_id[id(content)] = f"{name}.npy"
            with (folder / f"{name}.npy").open("wb") as file:
                write_array(file, np.ascontiguousarray(content))
        else:
            files_by_id[id(content)] = f"{name}.json"
            store.write_keys(folder / f"{name}.json", content)
    return {name: files_by_id[id(content)] for name, content in contents.items()}


def read_groups(folder: Path, layout: Mapping[str, str]) -> Groups:
    """What `write_files` wrote, with the arrays memory-mapped."""
    contents = {file: _read_file(folder / file) for file in dict.fromkeys(layout.values())}
    groups: Groups = {}
    for name, file in layout.items():
        prefix, _, rest = name.partition(".")
        groups.setdefault(prefix, {})[rest] = contents[file]
    return groups


def _read_file(file: Path) -> Any:
    if file.suffix == ".json":
        return store.read_keys(file)
    try:
        return np.asarray(np.load(file, mmap_mode="r", allow_pickle=False))
    except ValueError as error:
        raise InputError(f"{file} is damaged. Copy or train the model again.") from error
