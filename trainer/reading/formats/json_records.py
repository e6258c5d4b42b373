"""Reads JSON Lines and JSON arrays. Numbers stay as they are written, as they may be keys."""

import itertools
import json
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from trainer.errors import InputError
from trainer.reading.cells.fields import Batch
from trainer.reading.formats.columns import BATCH, MAX_NESTING, Records, too_deep
from trainer.reading.sources import lines

# The columns are the fields of this many records.
_NAMING_RECORDS = 1000
_MAX_BATCH_ROWS = 1 << 16
_BLOCK_CHARACTERS = 1 << 20
_ARRAY_START = re.compile(r"\s*\[(?=\s*([\[{]|\]\s*$))")
_OBJECT_START = re.compile(r'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:')
_SEPARATOR = re.compile(r"[\s,]*")
# Arrow's reader would round long numbers, and turn strings that look like dates into times.
_DECODER = json.JSONDecoder(
    parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False
)


def starts_as_json(file: lines.TextFile) -> bool:
    """Whether a file begins with an object, or with an array of them."""
    return bool(_OBJECT_START.match(_start(file)))


def values_in(file: lines.TextFile) -> Iterator[tuple[int, Any]]:
    """Yields the values of JSON Lines with their lines, or those of an array with their places."""
    opening = _ARRAY_START.match(_start(file))
    if opening:
        file.origins.unit = "record"
    text, number = "", 1
    for chunk in _blocks(file, opening.end()) if opening else file.chunks():
        text += chunk
        position = 0
        while True:
            start = _SEPARATOR.match(text, position).end()  # type: ignore[union-attr]
            try:
                value, end = _DECODER.raw_decode(text, start)
            except ValueError:  # the next chunk may complete it
                break
            except RecursionError:
                raise too_deep(file.origins.where(number)) from None
            number += 0 if opening else text.count("\n", position, start)
            yield number, value
            number += 1 if opening else text.count("\n", start, end)
            position = end
        number += 0 if opening else text.count("\n", position, start)
        text = text[start:]
        if len(text) > lines.LONGEST_LINE:
            break
    if text.strip() != ("]" if opening else ""):
        raise InputError(
            f"{file.origins.where(number)} is not a whole JSON value, within the limit of "
            f"{lines.LONGEST_LINE:,} characters: {text[:40]!r}. Write one object a line, or an "
            "array of objects."
        )


class JsonFile(Records):
    """Objects whose fields are the columns. A nested one is named by its dotted path."""

    def __init__(self, file: lines.TextFile) -> None:
        self._file = file
        is_plain: dict[tuple[str, ...], bool] = {}
        for number, record in itertools.islice(self._objects(), _NAMING_RECORDS):
            _note_paths(record, (), is_plain, file.origins.where(number))
        # A null stands for a plain value only if no record has an object in its place.
        parents = {path[:depth] for path in is_plain for depth in range(len(path))}
        self._paths = [
            path
            for path in is_plain
            if (is_plain[path] or path not in parents)
            and not any(is_plain.get(path[:depth]) for depth in range(len(path)))
        ]
        if not self._paths:
            raise InputError(f"{file.name} is empty.")
        names = (_whole(".".join(path)) for path in self._paths)
        super().__init__(file.name, names, file.origins)

    def read(self, positions: list[int], header: bool, batch_rows: int = BATCH) -> Iterator[Batch]:
        paths = [self._paths[position] for position in positions]
        keys = [path[0] for path in paths]
        picked = ((number, *map(record.get, keys)) for number, record in self._objects())
        while batch := list(itertools.islice(picked, min(batch_rows, _MAX_BATCH_ROWS))):
            numbers, *columns = zip(*batch, strict=True)
            yield list(map(self._as_array, columns, paths)), np.array(numbers)

    def _objects(self) -> Iterator[tuple[int, dict[str, Any]]]:
        for number, value in values_in(self._file):
            if not isinstance(value, dict):
                raise InputError(
                    f"{self._file.origins.where(number)} is not a JSON object. If it is a list, "
                    "give --input lists or --input baskets."
                )
            yield number, value

    def _as_array(self, cells: Any, path: tuple[str, ...]) -> pa.Array:
        try:
            for key in path[1:]:
                cells = _field(list(cells), key)
            try:
                return pa.array(cells)
            except UnicodeEncodeError:
                return pa.array(json.loads(_whole(json.dumps(cells, ensure_ascii=False))))
        except (pa.ArrowException, RecursionError) as error:
            raise InputError(
                f"{self.name}: {'.'.join(path)!r} mixes plain values with lists, objects or true "
                "and false. Give it one kind of value."
            ) from error


def _start(file: lines.TextFile) -> str:
    with file.open() as stream:
        return stream.read(1 << 12)


def _blocks(file: lines.TextFile, skipped: int) -> Iterator[str]:
    """The text after some characters, cut anywhere: a whole array often stands on one line."""
    with file.open() as stream:
        stream.read(skipped)
        yield from iter(lambda: stream.read(_BLOCK_CHARACTERS), "")


def _note_paths(
    value: Any,
    path: tuple[str, ...],
    is_plain: dict[tuple[str, ...], bool],
    where: str,
    depth: int = 0,
) -> None:
    """Adds the paths to a value's leaves, and whether each ever holds more than a null."""
    if depth > MAX_NESTING:
        raise too_deep(where)
    if isinstance(value, dict):
        for key, inner in value.items():
            _note_paths(inner, (*path, key), is_plain, where, depth + 1)
    elif isinstance(value, list):
        for inner in value[:_NAMING_RECORDS] or [None]:
            _note_paths(inner, path, is_plain, where, depth + 1)
    else:
        is_plain[path] = is_plain.get(path, False) or value is not None


def _field(value: Any, key: str) -> Any:
    if isinstance(value, list):
        return [_field(inner, key) for inner in value]
    return value.get(key) if isinstance(value, dict) else None


def _whole(text: str) -> str:
    """Replaces half an emoji, as is left where a post was cut to length."""
    return text.encode(errors="replace").decode()
