"""Stores a vocabulary as a JSON list, which can hold any string."""

import json
from collections.abc import Iterable
from pathlib import Path

from trainer.errors import InputError
from trainer.store.paths import PathLike


def write_keys(path: PathLike, keys: Iterable[str]) -> None:
    """Writes the keys, in order, to a local file."""
    text = json.dumps(list(keys), ensure_ascii=False, separators=(",", ":"))
    Path(path).write_bytes(text.encode("utf-8", "surrogatepass"))


def read_keys(path: PathLike) -> list[str]:
    """Reads what `write_keys` wrote."""
    try:
        return json.loads(Path(path).read_bytes())
    except ValueError as error:
        raise InputError(f"{path} is damaged. Copy or make its folder again.") from error
