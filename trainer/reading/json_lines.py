"""Reads JSON Lines. Numbers stay as they are written, since identifiers may be among them."""

import itertools
import json
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from trainer.errors import InputError
from trainer.reading.fields import Batch
from trainer.reading.lines import TextFile

# The columns are the keys of this many records.
_NAMING_RECORDS = 1000
_MAX_BATCH_ROWS = 1 << 16
_ONE_A_LINE = "Write one object a line, as pandas's to_json(orient='records', lines=True) does."
# Arrow's reader would round long numbers, and turn strings that look like dates into times.
_DECODER = json.JSONDecoder(
    parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False
)


def is_object(line: str) -> bool:
    """Whether a line is a whole JSON object with at least one key."""
    try:
        return line.lstrip().startswith("{") and bool(_DECODER.decode(line))
    except (ValueError, RecursionError):
        return False


def values_in(file: TextFile) -> Iterator[tuple[int, Any]]:
    """Yields the number and the value of each line that is not blank."""
    for number, line in enumerate(file.lines(), 1):
        if not line.isspace():
            try:
                yield number, _DECODER.decode(line)
            except (ValueError, RecursionError) as error:
                raise InputError(
                    f"{file.where(number)} is not a whole JSON value: {line.strip()[:40]!r}. "
                    f"{_ONE_A_LINE}"
                ) from error


def names_in(file: TextFile) -> list[str]:
    """Returns the keys of the first records, in order of appearance."""
    records = itertools.islice(_objects(file), _NAMING_RECORDS)
    names = dict.fromkeys(name for _, record in records for name in record)
    if not names:
        raise InputError(f"{file.name} is empty.")
    return list(names)


def read_batches(file: TextFile, names: list[str], batch_rows: int) -> Iterator[Batch]:
    """Yields the values of these keys. A record that lacks one gives a null."""
    picked = ((number, *map(record.get, names)) for number, record in _objects(file))
    while batch := list(itertools.islice(picked, min(batch_rows, _MAX_BATCH_ROWS))):
        numbers, *columns = zip(*batch, strict=True)
        arrays = [_as_array(file, name, cells) for name, cells in zip(names, columns, strict=True)]
        yield arrays, np.array(numbers)


def _objects(file: TextFile) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, value in values_in(file):
        if not isinstance(value, dict):
            raise InputError(f"{file.where(number)} is not a JSON object. {_ONE_A_LINE}")
        yield number, value


def _as_array(file: TextFile, name: str, cells: tuple[Any, ...]) -> pa.Array:
    try:
        return pa.array(cells)
    except UnicodeEncodeError:  # half an emoji, where a post was cut to length
        whole = json.dumps(cells, ensure_ascii=False).encode(errors="replace")
        return _as_array(file, name, json.loads(whole))
    except pa.ArrowException as error:
        raise InputError(
            f"{file.name}: {name!r} mixes plain values with lists, objects or true and false. "
            "Give it one kind of value."
        ) from error
