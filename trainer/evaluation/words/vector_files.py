"""Reads other tools' vectors: word2vec (text and binary), fastText's .vec, and GloVe."""

import array
import codecs
import itertools
import re
from collections.abc import Iterable, Iterator
from typing import BinaryIO

import numpy as np

from trainer.errors import InputError
from trainer.reading.files import open_bytes

_HEADER = re.compile(rb"\s*(\d+)\s+(\d+)\s*")
_LONGEST_LINE = 2**20


def is_vector_file(path: str) -> bool:
    """Whether a file starts with word2vec's header, or with one word and then only numbers."""
    with open_bytes(path, "utf-8") as stream:
        line = _first_line(stream)
    fields = line.split()
    return bool(_HEADER.fullmatch(line)) or (len(fields) > 2 and _numbers(fields[1:]) is not None)


def read_vectors(path: str, encoding: str, limit: int | None) -> tuple[list[str], np.ndarray]:
    """The first `limit` words of a file, and their `[words, dim]` float32 vectors."""
    keys, values = [], array.array("f")
    with open_bytes(path, encoding) as stream:
        declared, dim, records = _records(path, stream)
        for key, vector in itertools.islice(records, limit):
            keys.append(key.decode(encoding))
            values.frombytes(vector.tobytes())
    if (declared is not None and len(keys) != min(declared, limit or declared)) or not keys:
        raise InputError(
            f"{path} is cut off or damaged: it announces {declared} vectors and has {len(keys)}."
        )
    vectors = np.frombuffer(values, np.float32).reshape(len(keys), dim)
    return keys, vectors


def _first_line(stream: BinaryIO) -> bytes:
    while line := stream.readline(_LONGEST_LINE):
        if line := line.removeprefix(codecs.BOM_UTF8).rstrip():
            break
    return line


def _numbers(fields: list[bytes]) -> np.ndarray | None:
    try:
        return np.array(list(map(float, fields)), np.float32)
    except ValueError:
        return None


def _records(
    path: str, stream: BinaryIO
) -> tuple[int | None, int, Iterator[tuple[bytes, np.ndarray]]]:
    """The number of vectors that the header announces, their length, and the vectors."""
    first = _first_line(stream)
    if header := _HEADER.fullmatch(first):
        declared, dim = int(header[1]), int(header[2])
        start = stream.readline(_LONGEST_LINE)
        start += stream.read(256) + stream.readline(_LONGEST_LINE)
        # Floats' bytes soon include a control character, and never spell a line of numbers.
        fields = start.lstrip().partition(b"\n")[0].split()
        if (len(fields) >= max(dim, 2) and _numbers(fields[-dim:]) is not None) or not re.search(
            rb"[\0-\x08\x0e-\x1f\x80-\xff]", start.partition(b" ")[2]
        ):
            lines = itertools.chain(start.splitlines(), _lines(path, stream))
            return declared, dim, _text(path, lines, dim, 2)
        return declared, dim, _binary(start, stream, dim)
    fields = first.split()
    if len(fields) < 2 or _numbers(fields[1:]) is None:
        raise InputError(
            f"{path} is neither a model's folder nor a word2vec or GloVe file, "
            "whose lines are a word and its numbers."
        )
    dim = len(fields) - (not _is_of_a_space(first, len(fields)))
    return None, dim, _text(path, itertools.chain([first], _lines(path, stream)), dim, 1)


def _lines(path: str, stream: BinaryIO) -> Iterator[bytes]:
    while line := stream.readline(_LONGEST_LINE + 1):
        if len(line) > _LONGEST_LINE:
            raise InputError(f"{path} has a line of more than {_LONGEST_LINE:,} bytes, the limit.")
        yield line


def _is_of_a_space(line: bytes, dim: int) -> bool:
    """Whether a line's word is itself a space, as in converted Google News vectors."""
    return (
        line[:1].isspace() and len(fields := line.split()) == dim and _numbers(fields) is not None
    )


def _text(
    path: str, lines: Iterable[bytes], dim: int, start: int
) -> Iterator[tuple[bytes, np.ndarray]]:
    for number, line in enumerate(lines, start):
        # From the right, as some of GloVe's published words hold spaces.
        if fields := line.rsplit(None, dim):
            if _is_of_a_space(line, dim):
                fields.insert(0, b"")
            vector = _numbers(fields[1:])
            if vector is None or len(vector) != dim:
                raise InputError(f"{path}, line {number}: expected a word and {dim} numbers.")
            yield fields[0].strip() or b" ", vector


def _binary(start: bytes, stream: BinaryIO, dim: int) -> Iterator[tuple[bytes, np.ndarray]]:
    buffer, place = start, 0
    while True:
        space = buffer.find(b" ", place)
        if space >= 0 and buffer[place : space + 2].lstrip(b"\r\n") == b"  ":
            space += 1  # the word is a space
        if space >= 0 and space + 4 * dim < len(buffer):
            vector = np.frombuffer(buffer, "<f4", dim, space + 1)
            yield buffer[place:space].lstrip(b"\r\n"), vector
            place = space + 1 + 4 * dim
        elif len(buffer) - place < 4 * _LONGEST_LINE and (more := stream.read(_LONGEST_LINE)):
            buffer, place = buffer[place:] + more, 0
        else:
            return
