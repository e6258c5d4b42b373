"""Reads other tools' vectors: word2vec (text and binary), fastText's .vec, and GloVe."""

import array
import codecs
import itertools
import logging
import re
from collections.abc import Iterable, Iterator
from typing import BinaryIO

import numpy as np

from trainer.errors import InputError
from trainer.reading.sources.files import open_bytes

# word2vec's first line: the number of vectors, and their length.
_HEADER = re.compile(rb"\s*(\d+)\s+(\d+)\s*")
_NOT_ASCII_TEXT = re.compile(rb"[\0-\x08\x0e-\x1f\x80-\xff]")
_LONGEST_LINE = 2**20
_FLOAT_BYTES = 4
# Tools cut at 50 or 100 bytes. A short word that ends so, such as café, is in another encoding.
_SHORTEST_CUT_WORD = 20

logger = logging.getLogger(__name__)

_Records = Iterator[tuple[bytes, np.ndarray]]
"""Each word, still encoded, and its `[dim]` float32 vector."""


def is_vector_file(path: str) -> bool:
    """Whether a file starts with word2vec's header, or with one word and then only numbers."""
    with open_bytes(path, "utf-8") as stream:
        line = _first_line(stream)
    if _HEADER.fullmatch(line):
        return True
    fields = line.split()
    return len(fields) > 2 and _parse_numbers(fields[1:]) is not None


def read_vectors(path: str, encoding: str, limit: int | None) -> tuple[list[str], np.ndarray]:
    """Reads a file of vectors, whose format is told from its content.

    Args:
        path: a local path or a URL.
        encoding: that of the words.
        limit: how many of the first words to read; `None` for all.

    Returns:
        The words, and their `[words, dim]` float32 vectors.
    """
    keys = []
    cut_words = []
    values = array.array("f")
    with open_bytes(path, encoding) as stream:
        announced, dim, records = _open_records(path, stream)
        for key, vector in itertools.islice(records, limit):
            # word2vec cuts a long word at a number of bytes, perhaps inside a character.
            decoder = codecs.getincrementaldecoder(encoding)()
            keys.append(decoder.decode(key, final=len(key) < _SHORTEST_CUT_WORD))
            if decoder.getstate()[0]:
                keys[-1] += "\ufffd"
                cut_words.append(keys[-1])
            values.frombytes(vector.tobytes())
    if cut_words:
        message = "%s has %d word(s) that end inside a character, such as %r."
        logger.warning(message, path, len(cut_words), cut_words[0])
    expected = len(keys) if announced is None else min(announced, limit or announced)
    if not keys or len(keys) != expected:
        raise InputError(
            f"{path} is cut off or damaged: it announces {announced} vectors and has {len(keys)}."
        )
    return keys, np.frombuffer(values, np.float32).reshape(len(keys), dim)


def _first_line(stream: BinaryIO) -> bytes:
    """The first line that is not blank."""
    while line := stream.readline(_LONGEST_LINE + 1):
        content = line.removeprefix(codecs.BOM_UTF8).rstrip()
        if content:
            return content
    return b""


def _parse_numbers(fields: list[bytes]) -> np.ndarray | None:
    try:
        return np.array(list(map(float, fields)), np.float32)
    except ValueError:
        return None


def _open_records(path: str, stream: BinaryIO) -> tuple[int | None, int, _Records]:
    """The number of vectors that any header announces, their length, and the records."""
    first_line = _checked(path, _first_line(stream))
    if header := _HEADER.fullmatch(first_line):
        announced = int(header[1])
        dim = int(header[2])
        # The first record and some of what follows, up to a line's end.
        start = stream.readline(_LONGEST_LINE) + stream.read(256) + stream.readline(_LONGEST_LINE)
        if _is_binary(start, dim):
            return announced, dim, _binary_records(start, stream, dim)
        lines = itertools.chain(
            (_checked(path, line) for line in start.splitlines()), _lines(path, stream)
        )
        return announced, dim, _text_records(path, lines, dim, first_line=2)

    fields = first_line.split()
    if len(fields) < 2 or _parse_numbers(fields[1:]) is None:
        raise InputError(
            f"{path} is neither a model's folder nor a word2vec or GloVe file, "
            "whose lines are a word and its numbers."
        )
    dim = len(fields) if _word_is_a_space(first_line, len(fields)) else len(fields) - 1
    lines = itertools.chain([first_line], _lines(path, stream))
    return None, dim, _text_records(path, lines, dim, first_line=1)


def _is_binary(start: bytes, dim: int) -> bool:
    """Floats' bytes soon include a control character, and never spell a line of numbers."""
    fields = start.lstrip().partition(b"\n")[0].split()
    if len(fields) >= max(dim, 2) and _parse_numbers(fields[-dim:]) is not None:
        return False
    _, _, after_first_word = start.partition(b" ")
    return _NOT_ASCII_TEXT.search(after_first_word) is not None


def _lines(path: str, stream: BinaryIO) -> Iterator[bytes]:
    while line := stream.readline(_LONGEST_LINE + 1):
        yield _checked(path, line)


def _checked(path: str, line: bytes) -> bytes:
    if len(line) >= _LONGEST_LINE:
        raise InputError(
            f"{path} has a line of {_LONGEST_LINE:,} bytes or more, which is past the limit."
        )
    return line


def _word_is_a_space(line: bytes, dim: int) -> bool:
    """Whether a line's word is itself a space, as in converted Google News vectors."""
    if not line[:1].isspace():
        return False
    fields = line.split()
    return len(fields) == dim and _parse_numbers(fields) is not None


def _text_records(path: str, lines: Iterable[bytes], dim: int, first_line: int) -> _Records:
    for number, line in enumerate(lines, first_line):
        fields = line.rsplit(None, dim)  # from the right, as some of GloVe's words hold spaces
        if not fields:
            continue
        if _word_is_a_space(line, dim):
            fields.insert(0, b"")
        vector = _parse_numbers(fields[1:])
        if vector is None or len(vector) != dim:
            raise InputError(f"{path}, line {number}: expected a word and {dim} numbers.")
        yield fields[0].strip() or b" ", vector


def _binary_records(start: bytes, stream: BinaryIO, dim: int) -> _Records:
    """A record is a word, a space and the floats. Some writers put a line's end after it."""
    buffer = start
    position = 0
    while True:
        space = buffer.find(b" ", position)
        if space >= 0 and buffer[position : space + 2].lstrip(b"\r\n") == b"  ":
            space += 1  # the word is a space
        end = space + 1 + _FLOAT_BYTES * dim
        if space >= 0 and end <= len(buffer):
            word = buffer[position:space].lstrip(b"\r\n")
            yield word, np.frombuffer(buffer, "<f4", dim, space + 1)
            position = end
            continue
        if len(buffer) - position >= _FLOAT_BYTES * _LONGEST_LINE:  # no record is so long
            return
        more = stream.read(_LONGEST_LINE)
        if not more:
            return
        buffer = buffer[position:] + more
        position = 0
