"""Cuts text at ASCII spaces into chunks, and finds the distinct ones.

The costly rules of tokenizing then run once for each distinct chunk, not for each occurrence.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from trainer.compiled import compiled
from trainer.counting.cells import Array

# Room for the distinct chunks of a piece of prose, in a table that stays in the cache.
_FIRST_DISTINCT = 2**17

# The text is cut in blocks of this many bytes, whose chunks' ends stay in the cache.
_BLOCK_BYTES = 2**12

# A chunk's key is two uint64. The head is its first 8 bytes. The tail is up to 7 more, with the
# length in its top byte, so that the key of a short chunk is no other chunk's. The tail of a longer
# chunk is a hash, with `_IS_LONG` in its top byte.
_SHORT_BYTES = 15
_KEY = np.dtype([("head", "<u8"), ("tail", "<u8")])
_LENGTH_SHIFT = np.uint64(56)
_IS_LONG = np.uint64(255 << 56)
# By a short chunk's length, the bits of its head, and of its tail, that hold its bytes.
_HEAD_MASKS = np.array([256 ** min(length, 8) - 1 for length in range(16)], np.uint64)
_TAIL_MASKS = np.array([256 ** max(length - 8, 0) - 1 for length in range(16)], np.uint64)
_HASH_BASE = np.uint64(257)
_SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)
_ONE = np.uint64(1)

_IS_SPACE = np.array([bytes([byte]).isspace() for byte in range(256)], np.uint8)
_NEWLINE = ord("\n")


class Chunks(NamedTuple):
    """A text as a sequence of chunks.

    Attributes:
        line_starts: `[lines + 1]`, where each line starts in `ids`.
        ids: each chunk's position in `distinct`.
        distinct: the strings, in the order of their first appearance.
        counts: `[distinct]`, how often each stands in `ids`.
    """

    line_starts: Array
    ids: Array
    distinct: pa.Array
    counts: Array


def chunks_of(text: str) -> Chunks:
    """Cuts a text at its ASCII spaces."""
    padded = np.frombuffer(text.encode() + b"\n" + bytes(_KEY.itemsize), np.uint8)
    data = padded[: -_KEY.itemsize]
    eight_bytes = np.ndarray(len(padded) - 7, "<u8", padded, strides=1)
    line_starts = np.zeros(np.count_nonzero(data == _NEWLINE) + 1, np.int32)
    ids = np.empty(len(data) // 2, np.int32)
    spellings = np.empty_like(data)
    capacity = _FIRST_DISTINCT
    while True:
        offsets = np.zeros(capacity + 1, np.int32)
        counts = np.zeros(capacity, np.int64)
        distinct = _number_chunks(data, eight_bytes, line_starts, ids, offsets, spellings, counts)
        if distinct < capacity:
            break
        capacity *= 4
    strings = pa.StringArray.from_buffers(distinct, pa.py_buffer(offsets), pa.py_buffer(spellings))
    return Chunks(line_starts, ids[: line_starts[-1]], strings, counts[:distinct])


@compiled
def _number_chunks(
    text: Array,
    eight_bytes: Array,
    line_starts: Array,
    ids: Array,
    offsets: Array,
    spellings: Array,
    counts: Array,
) -> int:
    """Numbers the chunks in the order of their first appearance. Gives up when `counts` is full.

    Args:
        text: bytes that end with a newline.
        eight_bytes: the uint64 that starts at each byte of `text`, and at 8 bytes after it.
        line_starts: receives where each line starts in `ids`.
        ids: receives each chunk's number.
        offsets: receives where each distinct chunk starts in `spellings`.
        spellings: receives the bytes of the distinct chunks.
        counts: `[2^n]` zeros, which receive how often each distinct chunk occurs.

    Returns:
        How many distinct chunks there are.
    """
    keys = np.empty(len(counts), _KEY)
    slots = np.full(2 * len(counts), -1, np.int32)  # an open-addressed table of chunks' numbers
    slot_mask = np.uint64(len(slots) - 1)
    ends = np.empty(_BLOCK_BYTES, np.int64)
    lines = size = distinct = start = 0
    for block in range(0, len(text), _BLOCK_BYTES):
        for end in ends[: _find_spaces(text[block : block + _BLOCK_BYTES], block, ends)]:
            length = end - start
            if length:
                head = eight_bytes[np.uint64(start)]
                if length <= _SHORT_BYTES:
                    head &= _HEAD_MASKS[np.uint64(length)]
                    tail = eight_bytes[np.uint64(start + 8)] & _TAIL_MASKS[np.uint64(length)]
                    tail |= np.uint64(length) << _LENGTH_SHIFT
                else:
                    tail = _hash_of(text, start, end) | _IS_LONG

                # Find the chunk's slot, or else an empty one.
                slot = _scrambled(_scrambled(head) ^ tail) & slot_mask
                while slots[slot] >= 0:
                    number = np.uint64(slots[slot])
                    if (keys[number]["head"] == head) & (keys[number]["tail"] == tail):
                        is_same = True
                        if length > _SHORT_BYTES:  # only its hash is known to agree
                            first = offsets[number]
                            is_same = offsets[number + _ONE] - first == length
                            for place in range(length * is_same):
                                is_same &= spellings[first + place] == text[start + place]
                        if is_same:
                            break
                    slot = (slot + _ONE) & slot_mask

                if slots[slot] < 0:  # a new chunk
                    slots[slot] = distinct
                    keys[distinct]["head"] = head
                    keys[distinct]["tail"] = tail
                    for place in range(length):
                        spellings[offsets[distinct] + place] = text[start + place]
                    offsets[distinct + 1] = offsets[distinct] + length
                    distinct += 1
                    if distinct == len(counts):
                        return distinct
                ids[np.uint64(size)] = slots[slot]
                counts[np.uint64(slots[slot])] += 1
                size += 1

            if text[np.uint64(end)] == _NEWLINE:
                lines += 1
                line_starts[lines] = size
            start = end + 1
    return distinct


@compiled
def _find_spaces(block: Array, offset: int, out: Array) -> int:
    """Writes the positions of a block's spaces, plus `offset`, and returns their number.

    A branch at each word's end would be mispredicted, and take longer than all the rest.
    """
    size = np.uint64(0)
    for position in range(len(block)):
        out[size] = offset + position
        size += _IS_SPACE[block[position]]
    return int(np.int64(size))


@compiled(inline="always")
def _scrambled(value: np.uint64) -> np.uint64:
    product = value * _SCRAMBLE
    return product ^ (product >> _HALF)


@compiled
def _hash_of(text: Array, start: int, end: int) -> np.uint64:
    hashed = _ONE
    for position in range(start, end):
        hashed = hashed * _HASH_BASE + text[np.uint64(position)]
    return hashed
